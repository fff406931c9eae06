"""Rows of the event and carrier feeds, and the files that carry them. Times are UTC, without a zone."""

import csv
import io
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal

from waybill.core.columns import FeedName, source_of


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
    """A declared column. A file has it only if one of its rows does."""


@dataclass(frozen=True)
class CarrierRow:
    carrier_id: str | None = "ACME"
    carrier_name: str = "Acme"
    service_level: str | None = None
    effective_start: datetime | None = None
    _fivetran_synced: datetime | None = None
    _fivetran_deleted: bool = False


@dataclass(frozen=True)
class File:
    path: str
    """Under inbox/, such as `events/acme/0301.csv`."""
    rows: tuple[EventRow | CarrierRow, ...]

    @property
    def feed(self) -> FeedName:
        return "carriers" if self.path.startswith("carriers/") else "events"

    @property
    def source(self) -> str:
        """The NAME of its `[sources.NAME]`."""
        return source_of(self.path)

    def to_csv(self) -> bytes:
        """A header on line 1, then a line for each row."""
        names = [field.name for field in fields(EventRow if self.feed == "events" else CarrierRow)]
        if all(getattr(row, "weight_kg", None) is None for row in self.rows):
            names = [name for name in names if name != "weight_kg"]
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
