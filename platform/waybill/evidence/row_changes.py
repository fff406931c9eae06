"""A fact row before and after one version, from the two halves that the log keeps of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import zip_longest

from waybill.core.columns import AS_STATED
from waybill.warehouse import Warehouse


@dataclass(frozen=True)
class Side:
    """A fact row, and the line that it came from."""

    path: str
    line: int
    event_date: date
    event_timestamp: datetime
    carrier_id: str | None
    carrier_key: int
    hub_id: str | None
    revenue: Decimal | None
    carrier_cost: Decimal | None
    currency: str | None
    original_revenue: Decimal | None
    cost_currency: str | None
    original_carrier_cost: Decimal | None
    """These four are None for an amount in the home's currency."""
    carrier_version: str
    """The row of dim_carrier that it joined, in words."""
    declared: dict[str, object]


@dataclass(frozen=True)
class RowChange:
    version: int
    cause: str
    shipment_id: str
    event_type: str
    caused_by: str | None
    """The path of the delivery to which the log puts it down."""
    before: Side | None
    after: Side | None


CAUSING_FILES = "(select distinct delivery_id, path, feed from raw.reading_states)"
IS_CAUSING_FILE = "log.delivery_id = files.delivery_id and (log.cause = 'carrier_change') = (files.feed = 'carriers')"
"""The status file of a row that was only re-keyed caused nothing."""


def declared_names(reader: Warehouse) -> list[str]:
    names = reader.column("describe fct_shipments")
    return [name for name in names[names.index("restated_at") + 1 :] if name not in AS_STATED]


def declared_values(reader: Warehouse, prefix: str) -> str:
    """An expression for a row's declared columns, as one mapping."""
    values = ", ".join(f"'{name}': {prefix}{name}" for name in declared_names(reader))
    return f"{{{values}}}" if values else "map {}"


def paired(reader: Warehouse, halves: str, parameters: Sequence[object] = ()) -> list[RowChange]:
    """`halves` selects a few rows of the change log."""
    rows = reader.rows(
        f"""
        with log as materialized ({halves})
        select
            log.version, log.cause, log.shipment_id, log.event_type, files.path, log.sign,
            readings.path, log.line, log.event_date, log.event_timestamp, log.carrier_id, log.carrier_key, log.hub_id,
            log.revenue, log.carrier_cost, log.{", log.".join(AS_STATED)},
            concat_ws(
                ', ', if(members.is_inferred, 'inferred', members.carrier_name), members.service_level,
                if(members.is_deleted, 'deleted', null),
                if(year(members.effective_start) > 1900, 'from ' || members.effective_start, null)
            ),
            {declared_values(reader, "log.declared_")}
        from log
        left join raw.reading_states as readings on log.reading_id = readings.reading_id
        left join {CAUSING_FILES} as files on {IS_CAUSING_FILE}
        left join published.dim_carrier as members
            on log.carrier_key = members.carrier_key and members.version = log.version - if(log.sign = 1, 0, 1)
        order by log.version, log.event_timestamp, log.shipment_id, log.event_type
        """,
        *parameters,
    )
    sides: dict[tuple[int, str, str, str, str | None], dict[int, list[Side]]] = defaultdict(lambda: {1: [], -1: []})
    for version, cause, shipment_id, event_type, caused_by, sign, *values in rows:
        sides[version, cause, shipment_id, event_type, caused_by][sign].append(Side(*values))
    # An event that repeats has several rows on either side, which are paired in order of time.
    return [RowChange(*key, *pair) for key, by_sign in sides.items() for pair in zip_longest(by_sign[-1], by_sign[1])]
