"""control.builds, which says what each dbt node was last built from. Nothing else writes it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from waybill.warehouse.connection import Warehouse


class Entry(NamedTuple):
    node: str
    stage: str
    is_check: bool
    inputs: str | None = None
    """None until it has been built, and once it is out of date whatever its inputs."""
    build_id: int | None = None


def note(warehouse: Warehouse, entries: Sequence[Entry]) -> None:
    """In place of what was known of these nodes. Call it in a transaction."""
    if entries:
        columns = [list(column) for column in zip(*entries, strict=True)]
        warehouse.execute("delete from control.builds where list_contains(?, node)", columns[0])
        warehouse.execute(f"insert into control.builds select {', '.join(['unnest(?)'] * len(columns))}", *columns)


def outdate(warehouse: Warehouse, nodes: Collection[str] | None = None) -> None:
    """These nodes, or all, must be built again. The results of their checks stand until then."""
    if nodes is None:
        warehouse.execute("update control.builds set inputs = null")
    else:
        warehouse.execute("update control.builds set inputs = null where list_contains(?, node)", list(nodes))


def end(warehouse: Warehouse, stage: str) -> None:
    """A stage's work has been settled or given up, and the results of its checks no longer stand."""
    warehouse.execute("delete from control.builds where stage = ?", stage)


def forget_tables(warehouse: Warehouse) -> None:
    """The working tables are gone."""
    warehouse.execute("delete from control.builds where not is_check")
    outdate(warehouse)


def next_id(warehouse: Warehouse) -> int:
    used = "select build_id from control.builds union all select build_id from control.check_results"
    return int(warehouse.value(f"select coalesce(max(build_id), 0) + 1 from ({used})"))
