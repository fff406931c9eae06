"""Compares large tables by a count and a checksum of each group, which takes one scan and next to no memory.

DuckDB's hash() may change between its releases, so a digest is never kept beyond one `verify`.
"""

from collections.abc import Iterable
from typing import Any

from waybill.warehouse import Warehouse

FACT_VALUES = (
    *("shipment_id", "event_type", "event_timestamp", "event_date", "carrier_id", "carrier_key", "hub_id"),
    *("revenue", "carrier_cost"),
)
FACT_ORIGIN = ("added_version", "reading_id", "line")
LOGGED_FACTS = f"""(
    from (from published.change_log where sign = 1)
    anti join (from published.change_log where sign = -1) using (event_date, {", ".join(FACT_ORIGIN)})
)"""
"""A removed row is matched by its origin, since its declared columns are as the settings gave them at the time."""


def as_stated(reader: Warehouse, relation: str) -> list[str]:
    """Each amount before its conversion, spelled so that the log and the views agree. Earlier releases had none."""
    if "original_revenue" not in reader.column(f"describe {relation}"):
        return []
    return [
        f"case when coalesce(original_{name}, {name}) is distinct from {name} then (original_{name}, {currency}) end"
        for name, currency in (("revenue", "currency"), ("carrier_cost", "cost_currency"))
    ]


def digest(relation: str, group: str, columns: Iterable[str]) -> str:
    """A query. The second hash() keeps a change in one row from cancelling the same change, reversed, in another."""
    return f"""
        select {group}, count(*) as row_count,
            sum(cast(hash(hash({", ".join(columns)})) >> 2 as bigint)) as checksum
        from {relation} group by {group}
    """


def day_totals(facts: str) -> str:
    """A query for what published.member_days should have."""
    return f"""
        select event_date, carrier_id, carrier_key, count(*), coalesce(sum(revenue), 0), coalesce(sum(carrier_cost), 0)
        from {facts} group by all
    """


def differing(warehouse: Warehouse, one: str, other: str, columns: str) -> list[tuple[Any, ...]]:
    """These columns of the rows that two queries don't have equally often."""
    return warehouse.rows(
        f"""
        with one as materialized ({one}), other as materialized ({other})
        select distinct {columns}
        from ((from one except all from other) union all (from other except all from one))
        order by all
        """
    )
