"""Draws the event rows of a random history, over so few keys that they keep colliding."""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from waybill.trials.synthetic.histories.calendar import SECOND, Calendar
from waybill.trials.synthetic.histories.carrier_rows import CarrierRows
from waybill.trials.synthetic.histories.files import EventRow

_EVENT_TYPES = ("picked_up", "in_transit", "delivered")
_AMOUNTS = (None, None, None, *map(Decimal, ("10", "12.49", "12.4900", "7.0001", "9.99985", "0.00", "-3.50", "25.75")))
_WEIGHTS = (None, *map(Decimal, ("1.5", "1.50", "2", "0.000000001")))
_DAY = timedelta(1)


class EventRows:
    """Files stay far below the 100 priced rows at which `amount_variance` could hold publication."""

    def __init__(self, random: Random, calendar: Calendar, carriers: CarrierRows, id_reuse_days: int | None) -> None:
        self._id_reuse_days = id_reuse_days
        self._random = random
        self._calendar = calendar
        self._carriers = carriers
        self._shipments = ["007", "7", "s1"]
        self._sent: list[EventRow] = []
        self._night = 0
        self._sequels: list[list[EventRow]] = []

    def start_night(self) -> None:
        self._night += 1
        self._shipments += [f"S{2 * self._night - 1}", f"S{2 * self._night}"]

    def parcels(self, now: datetime, count: int) -> tuple[EventRow, ...]:
        """New parcels that raise no question: each has one carrier, and money only on its delivery."""
        rows = []
        for _ in range(count):
            last = replace(self._first(f"P{len(self._sent)}", now), event_type="delivered")
            last = replace(last, event_timestamp=now - timedelta(minutes=self._random.randrange(2000)))
            scan = replace(last, event_type="in_transit", revenue=None, carrier_cost=None)
            hours = self._random.sample(range(1, 30), self._random.choice([0, 0, 1, 2]))
            parcel = [*(replace(scan, event_timestamp=last.event_timestamp - timedelta(hours=h)) for h in hours), last]
            self._sent += parcel
            rows += parcel
        return tuple(rows)

    def draw(self, now: datetime, repeats: float) -> tuple[EventRow, ...]:
        """One file's rows, of which about the share `repeats` were sent before. Some of them are always usable."""
        random = self._random
        rows = list(self.parcels(now, 1))
        for _ in range(random.randint(1, 6)):
            if random.random() < repeats:
                row = random.choice(self._sent[-120:])
            elif random.random() < 0.7:
                row = self._revision(random.choice(self._sent[-random.choice([4, 20, 1000]) :]), now)
            else:
                row = self._first(random.choice(self._shipments[-4:] if self._night > 1 else self._shipments), now)
            self._sent.append(row)
            rows.append(row)
        for _ in range(random.choice([0, 0, 1])):
            rows.insert(random.randrange(len(rows)), self._unusable(random.choice(self._sent), now))
        return tuple(rows)

    def set_pieces(self, now: datetime) -> tuple[EventRow, ...]:
        """Short stories on keys of their own, told one row a night, which chance alone would seldom finish."""
        random = self._random
        lone = replace(self._first(f"LONE{self._night}", now), carrier_id=f"ONCE{self._night}")
        voided = replace(self._first(f"VOID{self._night}", now), updated_at=now - _DAY)
        priced = replace(self._first(f"AGAIN{self._night}", now), revenue=Decimal(20), updated_at=None)
        self._sequels += [
            [lone, random.choice([replace(lone, is_void=True), replace(lone, carrier_id="ACME")])],
            [
                voided,
                replace(voided, is_void=True, updated_at=now),
                *random.sample([replace(voided, updated_at=now - SECOND), replace(voided, updated_at=None)], 2),
            ],
            [replace(self._first(f"ODD{self._night}", now), carrier_id=self._carriers.stranger())],
            [priced, replace(priced, revenue=Decimal(2)), priced],
        ]
        if self._id_reuse_days:
            # Two parcels of one id, and a row between them that makes them one for as long as it is not withdrawn.
            parcel, gap = self._first(f"TWICE{self._night}", now), self._id_reuse_days * _DAY
            times = [now - gap * share for share in (0, 0.75, 1.5)]
            self._sequels.append([replace(parcel, event_timestamp=time) for time in random.sample(times, 3)])
        rows = tuple(story.pop(0) for story in self._sequels)
        self._sequels = [story for story in self._sequels if story]
        return rows

    def _first(self, shipment_id: str, now: datetime) -> EventRow:
        random = self._random
        carrier_id, moment = self._carrier_and_moment(now)
        return EventRow(
            shipment_id,
            random.choice(_EVENT_TYPES),
            moment,
            self._carriers.spelled(carrier_id),
            random.choice(["H1", "H2", None]),
            random.choice(_AMOUNTS),
            random.choice(_AMOUNTS),
            updated_at=random.choice([None, now - timedelta(hours=random.randint(1, 3))]),
            weight_kg=random.choice(_WEIGHTS),
        )

    def _carrier_and_moment(self, now: datetime) -> tuple[str | None, datetime]:
        random = self._random
        bounds = [bound for bound in self._carriers.bounds if bound[1] <= now]
        if bounds and random.random() < 0.25:
            carrier_id, bound = random.choice(bounds)
            return carrier_id, random.choice([bound, bound, bound - SECOND])
        edge = random.choice(self._calendar.edges(now))
        age = now - self._calendar.midnight(self._calendar.start_date)
        moments = {
            now - timedelta(minutes=random.randrange(1500)): 9,
            now - SECOND * random.randrange(age // SECOND): 6,
            edge: 2,
            edge - SECOND: 2,
            now + _DAY: 1,
        }
        return random.choice([*self._carriers.ids(), None]), random.choices(list(moments), list(moments.values()))[0]

    def _revision(self, row: EventRow, now: datetime) -> EventRow:
        """Another row for the same key, stamped after, with or before the one that it follows."""
        random = self._random
        other = self._first("", now)
        stamp = row.updated_at or now - _DAY
        row = replace(row, is_void=False)
        revised = random.choice(
            [
                row,
                replace(row, is_void=True),
                replace(row, is_void=True),
                replace(row, revenue=other.revenue),
                replace(row, carrier_cost=other.carrier_cost),
                replace(row, hub_id=other.hub_id),
                replace(row, event_timestamp=other.event_timestamp),
                replace(row, carrier_id=other.carrier_id),
                replace(row, event_timestamp=other.event_timestamp, carrier_id=other.carrier_id),
                replace(row, event_type=f" {(row.event_type or '').strip().upper()}", revenue=other.revenue),
                replace(row, weight_kg=other.weight_kg),
                replace(row, hub_id=other.hub_id, revenue=None, carrier_cost=None),
                replace(row, revenue=None, carrier_cost=other.carrier_cost),
                replace(row, carrier_id=self._carriers.spelled(row.carrier_id)),
                replace(row, event_type=other.event_type),
                *(replace(row, event_timestamp=row.event_timestamp + shift) for shift in self._shifts()),
            ]
        )
        stamps = [None, None, None, now, now, now - timedelta(hours=1), stamp, stamp, stamp - SECOND, now + _DAY]
        return replace(revised, updated_at=random.choice(stamps))

    def _shifts(self) -> list[timedelta]:
        """Steps in time that just keep a row in its stretch, and that just don't."""
        shifts = [SECOND]
        if days := self._id_reuse_days:
            shifts += [-days * _DAY, -days * _DAY - SECOND, days * _DAY]
        return shifts

    def _unusable(self, row: EventRow, now: datetime) -> EventRow:
        """A row to quarantine, which would win its key if it were let in."""
        row = replace(row, updated_at=now)
        return self._random.choice(
            [
                replace(row, shipment_id=None),
                replace(row, event_type=None),
                replace(row, event_timestamp=self._calendar.midnight(self._calendar.start_date) - SECOND),
                replace(row, event_timestamp=now + _DAY + SECOND),
                replace(row, updated_at=now + _DAY + SECOND),
                replace(row, currency="QQQ"),
            ]
        )
