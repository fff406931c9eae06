"""Rows of each feed, and the files that carry them. Times are UTC, without a zone."""

import csv
import io
from dataclasses import dataclass, fields
from datetime import date, datetime
from decimal import Decimal

from waybill.core.columns import FeedName, feed_of, source_of

_ALWAYS_WRITTEN = 10
"""Of a row of events. The columns after these are declared ones, which a file has only if one of its rows does."""


@dataclass(frozen=True)
class EventRow:
    shipment_id: str | None = "S1"
    event_type: str | None = "delivered"
    event_timestamp: datetime = datetime(2026, 3, 1, 12)
    carrier_id: str | None = "ACME"
    hub_id: str | None = None
    revenue: Decimal | None = None
    carrier_cost: Decimal | None = None
    currency: str | None = None
    updated_at: datetime | None = None
    is_void: bool = False
    weight_kg: Decimal | None = None
    volume_cm3: Decimal | None = None
    service: str | None = None
    from_postcode: str | None = None
    to_postcode: str | None = None
    zone: str | None = None
    is_residential: bool | None = None


@dataclass(frozen=True)
class CarrierRow:
    carrier_id: str | None = "ACME"
    carrier_name: str = "Acme"
    service_level: str | None = None
    effective_start: datetime | None = None
    _fivetran_synced: datetime | None = None
    _fivetran_deleted: bool = False


@dataclass(frozen=True)
class CostRow:
    carrier_id: str
    event_date: date
    amount: Decimal
    shipment_id: str | None
    invoice_id: str
    charge_code: str
    currency: str | None = None
    billed_kg: Decimal | None = None
    billed_zone: str | None = None


@dataclass(frozen=True)
class PriceRow:
    carrier_id: str
    valid_from: date | None = None
    service: str | None = None
    zone: str | None = None
    up_to_weight: Decimal = Decimal(1)
    price: Decimal = Decimal(1)
    step_weight: Decimal | None = None
    step_price: Decimal | None = None
    volume_divisor: Decimal | None = None
    currency: str | None = None


@dataclass(frozen=True)
class ZoneRow:
    carrier_id: str
    valid_from: date | None = None
    origin_from: str | None = None
    origin_to: str | None = None
    destination_from: str | None = None
    destination_to: str | None = None
    zone: str = "1"


@dataclass(frozen=True)
class ChargeRow:
    carrier_id: str
    valid_from: date | None
    position: int
    charge_code: str
    kind: str
    value: Decimal
    service: str | None = None
    only_if: str | None = None


@dataclass(frozen=True)
class RateRow:
    date: date
    currency: str
    rate: Decimal


@dataclass(frozen=True)
class PeriodRow:
    period: str
    start_date: date
    end_date: date


Row = EventRow | CarrierRow | CostRow | PriceRow | ZoneRow | ChargeRow | RateRow | PeriodRow


@dataclass(frozen=True)
class File:
    path: str
    """Under inbox/, such as `events/acme/0301.csv`."""
    rows: tuple[Row, ...]

    @property
    def feed(self) -> FeedName:
        return feed_of(self.source)

    @property
    def source(self) -> str:
        """The NAME of its `[sources.NAME]`."""
        return source_of(self.path)

    def to_csv(self) -> bytes:
        """A header on line 1, then a line for each row."""
        kind = type(self.rows[0]) if self.rows else EventRow if self.feed == "events" else CarrierRow
        names = [
            field.name
            for place, field in enumerate(fields(kind))
            if place < _ALWAYS_WRITTEN or any(getattr(row, field.name) is not None for row in self.rows)
        ]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(names)
        writer.writerows([_cell(getattr(row, name)) for name in names] for row in self.rows)
        return text.getvalue().encode()


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return f"{value.isoformat()}Z"
    if isinstance(value, Decimal):
        return f"{value:f}"
    return str(value)
