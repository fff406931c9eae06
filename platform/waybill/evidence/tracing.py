"""One shipment: every row that was delivered for it, the fate of each, and what was published of it."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.core.wording import listed
from waybill.evidence.access import change_log, read_private, read_version
from waybill.evidence.fates import READINGS_PUBLISHED, cost_lines_with_fates, rows_with_fates
from waybill.evidence.row_changes import RowChange, paired
from waybill.warehouse import Warehouse


@dataclass(frozen=True)
class DeliveredRow:
    delivery_id: int
    path: str
    line: int
    landed_at: datetime
    event_type: str | None
    event_timestamp: datetime | None
    carrier_id: str | None
    hub_id: str | None
    revenue: Decimal | None
    carrier_cost: Decimal | None
    updated_at: datetime | None
    is_void: bool | None
    reason: str | None
    """Why it is quarantined."""
    fate: str
    published_fate: str | None
    """Its fate in the version that readers see. None where that has not taken this reading of it into account."""


@dataclass(frozen=True)
class CostLine:
    path: str
    line: int
    event_date: date | None
    carrier_id: str | None
    invoice_id: str | None
    amount: Decimal | None
    reason: str | None
    fate: str


@dataclass(frozen=True)
class Trace:
    version: int
    rows: list[DeliveredRow]
    cost_lines: list[CostLine]
    changes: list[RowChange]


def trace(home: Home, shipment_id: str) -> Trace:
    shipment_id = shipment_id.strip()
    of_shipment = f"shipment_id = {literal(shipment_id)}"
    with read_private(home) as warehouse:
        warehouse.execute(f"create temporary table traced as from raw.events where {of_shipment}")
        rows = warehouse.rows(
            f"""
            select
                latest.delivery_id, latest.path, latest.line, latest.landed_at, latest.event_type,
                latest.event_timestamp, latest.carrier_id, latest.hub_id, latest.revenue, latest.carrier_cost,
                latest.updated_at, latest.is_void, latest.reason, latest.fate, seen.fate
            from ({rows_with_fates("traced")}) as latest
            left join ({rows_with_fates("traced", READINGS_PUBLISHED)}) as seen using (reading_id, line)
            order by min(latest.event_timestamp) over (partition by latest.event_type), latest.event_type,
                latest.delivery_order, latest.line
            """
        )
        warehouse.execute(f"create temporary table billed as from raw.costs where {of_shipment}")
        cost_lines = warehouse.rows(
            f"""
            select path, line, event_date, carrier_id, invoice_id, amount, reason, fate
            from ({cost_lines_with_fates("billed")}) order by delivery_order, line
            """
        )
        with read_version(home) as reader:
            version = reader.value("select coalesce(max(version), 0) from versions")
            changes = paired(reader, f"from {change_log(reader, home, 1, version)} where {of_shipment}")
        if not (rows or cost_lines or changes):
            raise WaybillError(f'No file that loaded has the shipment "{shipment_id}". {_hint(warehouse, shipment_id)}')
    return Trace(version, [DeliveredRow(*row) for row in rows], [CostLine(*row) for row in cost_lines], changes)


def _hint(warehouse: Warehouse, shipment_id: str) -> str:
    """Ids keep their case, and a source may put a prefix before them."""
    prefixes = warehouse.column("select distinct options ->> '$.source.id_prefix' from raw.readings")
    spellings = ", ".join(f"lower({literal(prefix + shipment_id)})" for prefix in {"", *prefixes})
    if similar := warehouse.column(
        f"select distinct shipment_id from raw.events where lower(shipment_id) in ({spellings}) order by all"
    ):
        return f"Did you mean {listed(similar)}?"
    return (
        "It may be in a refused file, or on a line too broken to give an id: see the tables deliveries and quarantine."
    )
