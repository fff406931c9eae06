"""Draws the tariffs and exchange rates of a random history, and parcels and invoices that fall on their edges."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from waybill.trials.synthetic.histories.calendar import Calendar
from waybill.trials.synthetic.histories.files import (
    CarrierRow,
    ChargeRow,
    CostRow,
    EventRow,
    File,
    PriceRow,
    RateRow,
    Row,
    ZoneRow,
)

_OTHERS = {"ACME": "EUR", "BOLT": None}
"""Carriers of the history's other events, which have a weight and no postcode, and their currencies."""
SETTINGS: dict[str, Any] = {
    "columns": {
        "events": {
            **dict.fromkeys(("weight_kg", "volume_cm3"), "number"),
            **dict.fromkeys(("service", "from_postcode", "to_postcode", "zone"), "text"),
            "is_residential": "boolean",
        },
        "costs": {"billed_kg": "number", "billed_zone": "text"},
    },
    "rating": {
        "event": "delivered",
        "weight": "weight_kg",
        "service": "service",
        "origin": "from_postcode",
        "destination": "to_postcode",
        "zone": "zone",
        "volume": "volume_cm3",
        "billed_weight": "billed_kg",
        "billed_zone": "billed_zone",
        "cost_from": dict.fromkeys(_OTHERS, "both"),
    },
}

_CURRENCIES = {"POST": None, "EURO": "EUR", "YEN": "JPY"}
_UNITS = {None: 1, "USD": 1, "EUR": 1, "JPY": 100}
"""About how many of each make a dollar."""
_RATES = {"EUR": ("1.1476", "1.1498", "1.25", "1.123456789"), "JPY": ("0.0067", "0.006789", "0.00712345")}
_BANDS = tuple(map(Decimal, ("0.5", "1", "2")))
_WEIGHTS = (*_BANDS * 2, *map(Decimal, ("0.1", "0.500000001", "1.2", "2.5", "2.500000001", "7", "0", "-1")), None)
_VOLUMES = (*[None] * 5, *map(Decimal, ("5000", "5001", "6000", "12500")))
_POSTCODES = ("01234", "19999", "20000", "20999", "21000", "49999", "50000", "69999", "70000", None)
_ZONES = ("1", "2", "3")

_Range = tuple[str | None, str | None, str, str]


class Contracts:
    def __init__(self, random: Random, calendar: Calendar) -> None:
        self._random = random
        self._calendar = calendar
        self._night = 0
        self._edges: list[date] = []
        """Days on which an edition starts, or a rate is last good."""
        self._rates: list[RateRow] = []
        self._parcels: dict[str | None, EventRow] = {}
        self._billed: list[CostRow] = []

    def files(self, now: datetime) -> list[File]:
        """The first night's tariffs have always stood. Later ones fill a gap, correct an edition or start another."""
        self._night += 1
        random, today = self._random, self._calendar.day(now)
        rows: dict[str, list[Row]] = {"tariffs/prices": [], "tariffs/zones": [], "tariffs/charges": []}
        self._edges += [today - timedelta(random.randrange(9))]
        draws: list[Callable[[str, date | None], Sequence[Row]]] = [self._prices, self._zones, self._charges]
        for carrier_id in _CURRENCIES:
            for folder, draw in zip(rows, draws, strict=True):
                if random.random() < (0.9 if self._night == 1 else 0.5):
                    valid_from = None if self._night == 1 else random.choice([None, *self._edges[-3:]])
                    rows[folder] += draw(self._spelled(carrier_id), valid_from)
        for carrier_id, currency in _OTHERS.items():
            start, price = random.choice([None, self._edges[-1]]), self._amount(currency, 400, 900)
            rows["tariffs/prices"].append(
                PriceRow(carrier_id, start, None, None, Decimal("1.5"), price, currency=currency)
            )
        rows["exchange_rates"] = [*self._new_rates(today)]
        rows["events/own"] = [*self._events(now)]
        rows["costs"] = [*self._invoices(today)]
        files = [File(f"{folder}/{self._night}.csv", tuple(own)) for folder, own in rows.items() if own]
        records = tuple(CarrierRow(carrier_id, carrier_id.title()) for carrier_id in _CURRENCIES)
        return [*files, File("carriers/contracts.csv", records)] if self._night == 1 else files

    def _spelled(self, carrier_id: str) -> str:
        return self._random.choice([carrier_id, carrier_id, carrier_id.lower()])

    def _amount(self, currency: str | None, lowest_cents: int, highest_cents: int) -> Decimal:
        return Decimal(self._random.randint(lowest_cents, highest_cents) * _UNITS[currency]) / 100

    def _prices(self, carrier_id: str, valid_from: date | None) -> list[PriceRow]:
        random, currency, rows = self._random, _CURRENCIES[carrier_id.upper()], []
        services: list[list[str | None]] = [[None, "express"], [None, "express"], [None], ["express"]]
        for service in random.choice(services[: self._night + 1]):
            divisor = random.choice([None, Decimal(5000), Decimal(6000)])
            zones: list[Sequence[str | None]] = [_ZONES, _ZONES, _ZONES[:2], (None, "2"), (None,)]
            for zone in random.choice(zones):
                for band, weight in enumerate(_BANDS):
                    price = self._amount(currency, 400 + 200 * band, 599 + 200 * band)
                    rows.append(
                        PriceRow(carrier_id, valid_from, service, zone, weight, price, None, None, divisor, currency)
                    )
                if random.random() < 0.8:
                    rows[-1] = replace(rows[-1], step_weight=_BANDS[0], step_price=self._amount(currency, 20, 90))
        return rows

    def _zones(self, carrier_id: str, valid_from: date | None) -> list[ZoneRow]:
        """No zone is given for the last postcodes, and one origin has zones of its own for some."""
        anywhere: list[_Range] = [
            (None, None, *ends) for ends in (("0", "1"), ("2", "4"), ("200", "209"), ("50", "69"))
        ]
        nearby: list[_Range] = [("10", "14", "0", "4")]
        ranges = self._random.choice([anywhere + nearby, anywhere + nearby, anywhere[:2], nearby][: self._night * 2])
        return [ZoneRow(carrier_id, valid_from, *ends, self._random.choice(_ZONES)) for ends in ranges]

    def _charges(self, carrier_id: str, valid_from: date | None) -> list[ChargeRow]:
        random, currency = self._random, _CURRENCIES[carrier_id.upper()]
        fuel = ChargeRow(carrier_id, valid_from, 20, "FUEL", "percent", Decimal(random.choice(["12.5", "17.25", "50"])))
        others = [
            replace(fuel, position=5, charge_code="DISCOUNT", value=Decimal(-10)),
            replace(fuel, position=7, charge_code="FLOOR", kind="minimum", value=self._amount(currency, 500, 600)),
            ChargeRow(
                carrier_id, valid_from, 10, "HOME", "add", self._amount(currency, 99, 199), None, "is_residential"
            ),
            replace(fuel, value=fuel.value + 3, service="express"),
        ]
        return [fuel, *random.sample(others, 3 if self._night == 1 else 1)]

    def _new_rates(self, today: date) -> list[RateRow]:
        """A few recent days, with gaps that a later file may fill, and corrections."""
        random = self._random
        days = [(today - timedelta(age), currency) for currency in _RATES for age in random.sample(range(24), 4)]
        days += [(row.date, row.currency) for row in random.sample(self._rates, min(len(self._rates), 3))]
        rows = [RateRow(day, code, Decimal(random.choice(_RATES[code]))) for day, code in dict.fromkeys(days)]
        self._rates += rows
        return rows

    def _events(self, now: datetime) -> list[EventRow]:
        """Each has a stamp, and so raises no question."""
        random, rows = self._random, []
        for row in random.sample(list(self._parcels.values()), min(len(self._parcels), 6)):
            other = self._parcel(now)
            blank = replace(row, revenue=None, carrier_cost=None, is_void=False, updated_at=now)
            revisions = [
                replace(row, updated_at=now),
                replace(row, updated_at=now, currency=other.currency),
                replace(blank, is_void=True),
                replace(blank, weight_kg=other.weight_kg, to_postcode=other.to_postcode),
                replace(blank, event_timestamp=row.event_timestamp - timedelta(hours=20)),
                replace(blank, carrier_cost=self._amount(other.currency, 500, 900), currency=other.currency),
            ]
            rows.append(random.choice(revisions))
        for _ in range(14):
            row = self._parcel(now)
            self._parcels[row.shipment_id] = row
            began = row.event_timestamp - timedelta(minutes=random.randrange(1, 1400))
            rows += [EventRow(row.shipment_id, "picked_up", began, row.carrier_id, updated_at=now), row]
        self._parcels |= {row.shipment_id: row for row in rows if row.event_type == "delivered"}
        return rows

    def _parcel(self, now: datetime) -> EventRow:
        random, today = self._random, self._calendar.day(now)
        carrier_id = random.choice([*_CURRENCIES, "EURO"])
        edges = [*self._edges[-3:], *(rate.date + timedelta(8) for rate in self._rates[-6:])]
        days = [*(day for day in edges if day <= today), *(today - timedelta(age) for age in range(12))]
        currency = random.choice([_CURRENCIES[carrier_id], _CURRENCIES[carrier_id], "USD", "EUR"])
        return EventRow(
            f"C{len(self._parcels)}",
            "delivered",
            self._calendar.midnight(random.choice(days)) - timedelta(seconds=random.choice([0, 1])),
            carrier_id,
            revenue=random.choice([None, self._amount(currency, 900, 2000)]),
            carrier_cost=random.choice([None, None, None, self._amount(currency, 500, 900)]),
            currency=currency,
            updated_at=now,
            weight_kg=random.choice(_WEIGHTS),
            volume_cm3=random.choice(_VOLUMES),
            service=random.choice([None, "ground", "express"]),
            from_postcode=random.choice(["10115", "14999", "15000", None]),
            to_postcode=random.choice(_POSTCODES),
            zone=random.choice([None, None, None, "2"]),
            is_residential=random.choice([None, True, False]),
        )

    def _invoices(self, today: date) -> list[CostRow]:
        """Bills for parcels that have none, some of them only a part or in another currency or spelling.

        Some have a tax, a fee or a line twice. Earlier lines come again, or are credited.
        """
        random, rows = self._random, []
        billed = {str(line.shipment_id).replace("c-", "C") for line in self._billed}
        for row in random.sample([row for row in self._parcels.values() if row.shipment_id not in billed], 8):
            carrier_id = str(row.carrier_id)
            usual = row.currency if row.carrier_cost else _CURRENCIES[carrier_id]
            currency = random.choice([usual] * 5 + ["USD", "EUR"])
            total = random.choice([row.carrier_cost if currency == usual else None] * 3 + [None])
            fuel = self._amount(currency, 50, 150)
            freight = CostRow(
                self._spelled(carrier_id),
                today - timedelta(random.randrange(6)),
                (total or self._amount(currency, 500, 1400)) - fuel,
                random.choice([row.shipment_id] * 3 + [f"c-{str(row.shipment_id)[1:]}"]),
                f"{carrier_id}-{self._night}",
                "FRT",
                currency,
                random.choice([None, row.weight_kg, *_BANDS, Decimal(3)]),
                random.choice([None, None, *_ZONES]),
            )
            rows += [replace(freight, charge_code="FUEL", amount=fuel), freight][: random.choice([1, 2, 2, 2, 2])]
            extras = [[replace(freight, charge_code=code, amount=fuel)] for code in ("VAT", "DUTY", "FUEL")]
            rows += random.choice([*extras, *[[]] * 6])
        for line in random.sample(self._billed, len(self._billed) // 3):
            again = replace(line, invoice_id=f"{line.carrier_id.upper()}-{self._night}", event_date=today)
            rows.append(random.choice([again, *[replace(again, amount=-line.amount)] * 2]))
        self._billed += [line for line in rows if line.amount > 0]
        return rows
