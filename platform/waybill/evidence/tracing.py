"""One shipment: every row that was delivered for it, the fate of each, and what was published of it."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.core.wording import listed
from waybill.evidence import workings
from waybill.evidence.access import narrow, read_version
from waybill.evidence.row_changes import RowChange, declared_values, paired
from waybill.warehouse import Warehouse, views

_READINGS_PUBLISHED = """
    select states.* replace (
        published.is_live as is_live,
        states.reading_id = max(states.reading_id) over (partition by states.delivery_id) as is_latest
    )
    from waybill.raw.reading_states as states
    inner join published.readings as published on states.reading_id = published.reading_id
"""
"""raw.reading_states as the published version took it into account."""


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
    currency: str | None
    updated_at: datetime | None
    is_void: bool | None
    reason: str | None
    """Why it is quarantined."""
    fate: str
    published_fate: str | None
    """Its fate in the version that readers see. None where that has not taken this reading of it into account."""
    declared: dict[str, object]


@dataclass(frozen=True)
class CostLine:
    path: str
    line: int
    event_date: date | None
    carrier_id: str | None
    invoice_id: str | None
    amount: Decimal | None
    """As the file states it."""
    currency: str | None
    reason: str | None
    fate: str


@dataclass(frozen=True)
class Trace:
    version: int
    rows: list[DeliveredRow]
    cost_lines: list[CostLine]
    changes: list[RowChange]
    prices: list[workings.Price]
    conversions: list[workings.Conversion]


def trace(home: Home, shipment_id: str) -> Trace:
    shipment_id = shipment_id.strip()
    of_shipment = f"shipment_id = {literal(shipment_id)}"
    with read_version(home) as reader:
        version = reader.value("select coalesce(max(version), 0) from versions")
        narrow(reader, home, version, of_shipment)
        stated = "original_amount" if "original_amount" in reader.column("describe cost_line_fates") else "amount"
        cost_lines = reader.rows(
            f"select path, line, event_date, carrier_id, invoice_id, {stated}, currency, reason, fate "
            "from cost_line_fates order by delivery_id, line"
        )
        workings.find_standing_rows(reader, of_shipment)
        costs = reader.column(
            "select carrier_cost from raw.events semi join (from published.readings where is_live) using (reading_id) "
            "semi join standing using (event_type) where reason is null and carrier_cost is not null"
        )
        prices, conversions = workings.prices(reader, home, set(costs)), workings.conversions(reader)
        changes = paired(reader, f"from published.change_log where {of_shipment}")
        readings = "select delivery_id, reading_id, delivery_order as _order from raw.reading_states where is_latest"
        fates = f"from event_fates inner join ({readings}) using (delivery_id)"
        reader.execute(f"create temporary table latest as {fates}")
        reader.execute(f"create or replace view raw.reading_states as {_READINGS_PUBLISHED}")
        rows = reader.rows(
            f"""
            select
                latest.delivery_id, latest.path, latest.line, latest.landed_at, latest.event_type,
                latest.event_timestamp, latest.carrier_id, latest.hub_id, latest.revenue, latest.carrier_cost,
                latest.currency, latest.updated_at, latest.is_void, latest.reason, latest.fate, seen.fate,
                {declared_values(reader, "latest.")}
            from latest left join ({fates}) as seen using (reading_id, line)
            order by min(latest.event_timestamp) over (partition by latest.event_type), latest.event_type,
                latest._order, latest.line
            """
        )
        if not (rows or cost_lines or changes):
            raise WaybillError(
                f'No file that loaded has the shipment "{shipment_id}". {_hint(reader, home, shipment_id)}'
            )
    delivered, lines = [DeliveredRow(*row) for row in rows], [CostLine(*row) for row in cost_lines]
    return Trace(version, delivered, lines, changes, prices, conversions)


def _hint(warehouse: Warehouse, home: Home, shipment_id: str) -> str:
    """Ids keep their case, and a source may put a prefix before them."""
    prefixes = warehouse.column("select distinct options ->> '$.source.id_prefix' from raw.readings")
    spellings = ", ".join(f"lower({literal(prefix + shipment_id)})" for prefix in {"", *prefixes})
    events = views.over_files(warehouse, home)["raw.events"]
    if similar := warehouse.column(
        f"select distinct shipment_id from ({events}) where lower(shipment_id) in ({spellings}) order by all"
    ):
        return f"Did you mean {listed(similar)}?"
    return (
        "It may be in a refused file, or on a line too broken to give an id: see the tables deliveries and quarantine."
    )
