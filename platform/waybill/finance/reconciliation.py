"""Keeps reconciliation and breaks up to date with the published version, the cost feed, the settings and the clock.

dbt computes their next state from the settled one, and one transaction settles it, so a run may die at any point.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from waybill.transform import builds
from waybill.warehouse import Warehouse, catalog
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import Writer

_VERDICTS = ("reconciliation", "breaks")
_BILLING = ("stg_cost_lines", "billed_days", "replaced_costs")
_COST_READINGS = "select reading_id, is_live from raw.reading_states where feed = 'costs'"


def _inputs(writer: Writer) -> str:
    readings = writer.warehouse.rows(f"{_COST_READINGS} order by reading_id")
    return builds.fingerprint(writer.published_version, readings, writer.settings.reconciliation.model_dump())


FINANCE = builds.Stage("finance", _inputs)


def refresh(writer: Writer, also: Collection[str] = ()) -> builds.Build:
    """Build what is out of date, and `also` these nodes. With nothing to build, dbt is not called."""
    nodes = {*_out_of_date(writer), *also}
    if not nodes:
        return builds.Build({}, {})
    writer.warehouse.execute("update finance.basis set inputs = null")
    build = builds.build(writer, FINANCE, nodes.union(_VERDICTS))
    build.raise_for_errors()
    _settle(writer)
    return build


@contextmanager
def published_now(writer: Writer) -> Iterator[Warehouse]:
    """The published tables, brought up to date first: people approve what readers see."""
    refresh(writer)
    catalog.write(writer)
    with read_published(writer.home) as reader:
        yield reader


def _out_of_date(writer: Writer) -> tuple[str, ...]:
    warehouse = writer.warehouse
    has_new_costs = warehouse.value(f"select exists ({_COST_READINGS} except from finance.readings)")
    basis = warehouse.rows("select version, inputs from finance.basis")
    if has_new_costs or (basis and basis[0][1] is None):
        return _BILLING + _VERDICTS
    if not basis:
        return _VERDICTS if writer.published_version else ()
    [(version, inputs)] = basis
    if version != writer.published_version and warehouse.value(
        "select exists (from finance.billed_days where names_shipments)"
    ):
        return _BILLING + _VERDICTS
    # The clock matters only when it passes a day's billing lag.
    has_fallen_due = warehouse.value(
        "select exists (from finance.reconciliation where status = 'unbilled' and due_date < ?)", writer.today
    )
    return _VERDICTS if has_fallen_due or inputs != _inputs(writer) else ()


def _settle(writer: Writer) -> None:
    warehouse = writer.warehouse
    with warehouse.transaction():
        for table in ("billed_days", *_VERDICTS):
            warehouse.execute(f"delete from finance.{table}")
            warehouse.execute(f"insert into finance.{table} by name from analytics.{table}")
        warehouse.execute("delete from finance.readings")
        warehouse.execute(f"insert into finance.readings {_COST_READINGS}")
        warehouse.execute("delete from finance.basis")
        warehouse.execute("insert into finance.basis values (?, ?)", writer.published_version, _inputs(writer))
        # A warning about replaced costs belongs to the run that replaced them.
        warehouse.execute("delete from control.builds where stage = ?", FINANCE.name)
