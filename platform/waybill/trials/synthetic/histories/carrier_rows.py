"""Draws the carrier rows of a random history, from so few values that they keep colliding."""

from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

from waybill.trials.synthetic.histories.calendar import SECOND, Calendar
from waybill.trials.synthetic.histories.files import CarrierRow

_FLIPPING = "FLIP"
ALIAS = ("Bolt Ground", "BOLT")
"""Two carriers, unless a setting joins them."""


class CarrierRows:
    def __init__(self, random: Random, calendar: Calendar) -> None:
        self._random = random
        self._calendar = calendar
        self._sent: list[CarrierRow] = []
        self._with_records = ["ACME", "BOLT", "007"]
        self._strangers: list[str] = []
        self._flips = 0
        self._flip_stamp = random.choice([None, calendar.midnight(calendar.start_date)])
        self.bounds: list[tuple[str | None, datetime]] = []
        """Carriers, and moments at which one of their ranges may start."""

    def ids(self) -> list[str]:
        return [*self._with_records, *self._strangers, _FLIPPING, ALIAS[0]]

    def spelled(self, carrier_id: str | None) -> str | None:
        """Now and then in another letter case."""
        return carrier_id and self._random.choice([carrier_id] * 4 + [carrier_id.lower(), carrier_id.title()])

    def stranger(self) -> str:
        """A carrier for events to name. It gets records in a later sync."""
        self._strangers.append(f"NEW{len(self._with_records) + len(self._strangers)}")
        return self._strangers[-1]

    def flip(self) -> tuple[CarrierRow, ...]:
        """A file that goes A, B, A under one stamp, and now and then stays as it was."""
        self._flips += self._random.random() < 0.85
        return (CarrierRow(_FLIPPING, "Flip", ("ground", "air")[self._flips % 2], None, self._flip_stamp),)

    def sync(self, now: datetime) -> tuple[CarrierRow, ...]:
        rows = []
        if self._strangers and self._random.random() < 0.6:
            self._with_records.append(self._strangers.pop(0))
            rows.append(self._keep(self._record(self._with_records[-1], now), now))
        rows += [self._keep(self._row(now), now) for _ in range(self._random.randint(3, 7))]
        if self._random.random() < 0.2:
            rows.append(replace(rows[0], carrier_id=None))
        self._random.shuffle(rows)
        return tuple(rows)

    def _keep(self, row: CarrierRow, now: datetime) -> CarrierRow:
        self._sent.append(row)
        self.bounds.append((row.carrier_id, row.effective_start or row._fivetran_synced or now))
        return row

    def _row(self, now: datetime) -> CarrierRow:
        random = self._random
        if not self._sent or random.random() < 0.5:
            return self._record(random.choice([*self._with_records * 2, ALIAS[0]]), now)
        earlier = random.choice(self._sent)
        other = self._record(earlier.carrier_id, now)
        return random.choice(
            [
                earlier,
                replace(earlier, _fivetran_deleted=not earlier._fivetran_deleted),
                replace(other, effective_start=earlier.effective_start, _fivetran_synced=earlier._fivetran_synced),
                replace(other, effective_start=earlier.effective_start or earlier._fivetran_synced),
                replace(earlier, effective_start=other.effective_start, _fivetran_synced=other._fivetran_synced),
            ]
        )

    def _record(self, carrier_id: str | None, now: datetime) -> CarrierRow:
        random = self._random
        edge = now - self._calendar.holdback
        back_dated = now.replace(minute=0, second=0) - timedelta(hours=random.randrange(24 * 30))
        long_ago = edge - timedelta(hours=random.randint(1, 200))
        return CarrierRow(
            self.spelled(carrier_id),
            f"{carrier_id} {random.choice(['Freight', 'Freight', 'Cargo, Inc.'])}",
            random.choice(["ground", "ground", "air", None]),
            random.choice([None, None, None, back_dated, back_dated, now - timedelta(hours=9), now + timedelta(2)]),
            random.choice([None, now, edge + SECOND, edge, edge - SECOND, long_ago, long_ago, long_ago]),
            random.random() < 0.12,
        )
