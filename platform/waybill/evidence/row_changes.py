"""A fact row before and after one version, from the two halves that the log keeps of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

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
    carrier_version: str
    """The row of dim_carrier that it joined, in words."""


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


CAUSING_FILES = "(select distinct delivery_id, path, feed from history.readings)"
IS_CAUSING_FILE = "log.delivery_id = files.delivery_id and (log.cause = 'carrier_change') = (files.feed = 'carriers')"
"""The status file of a row that was only re-keyed caused nothing."""


def paired(reader: Warehouse, halves: str, parameters: Sequence[object] = ()) -> list[RowChange]:
    """`halves` selects a few rows of the change log."""
    rows = reader.rows(
        f"""
        with log as materialized ({halves})
        select
            log.version, log.cause, log.shipment_id, log.event_type, files.path, log.sign,
            readings.path, log.line, log.event_date, log.event_timestamp, log.carrier_id, log.carrier_key, log.hub_id,
            log.revenue, log.carrier_cost,
            concat_ws(
                ', ', if(members.is_inferred, 'inferred', members.carrier_name), members.service_level,
                if(members.is_deleted, 'deleted', null),
                if(year(members.effective_start) > 1900, 'from ' || members.effective_start, null)
            )
        from log
        left join history.readings as readings on log.reading_id = readings.reading_id
        left join {CAUSING_FILES} as files on {IS_CAUSING_FILE}
        left join history.dim_carrier as members
            on log.carrier_key = members.carrier_key and members.version = log.version - if(log.sign = 1, 0, 1)
        order by log.version, log.event_timestamp, log.shipment_id, log.event_type
        """,
        *parameters,
    )
    sides: dict[tuple[int, str, str, str, str | None], dict[int, Side]] = defaultdict(dict)
    for version, cause, shipment_id, event_type, caused_by, sign, *values in rows:
        sides[version, cause, shipment_id, event_type, caused_by][sign] = Side(*values)
    return [RowChange(*key, before=by_sign.get(-1), after=by_sign.get(1)) for key, by_sign in sides.items()]
