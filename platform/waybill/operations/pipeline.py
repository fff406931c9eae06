"""The steps of a load, in order. Dagster's assets call these, and know nothing that they don't."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime

import duckdb

from waybill import finance
from waybill.core.columns import FEEDS
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.landing import deliveries, readings
from waybill.operations import alerts
from waybill.publishing import announcing, gate, reports
from waybill.transform import builds, candidate, checks
from waybill.warehouse import catalog, disk, repair
from waybill.warehouse.engines import placement
from waybill.warehouse.writer import Connect, Writer, open_writer

log = logging.getLogger(__name__)


@contextmanager
def session(
    home: Home,
    command: str,
    now: datetime | None = None,
    *,
    on_wait: Callable[[str], None] = log.warning,
    open_connection: Connect | None = None,
) -> Iterator[Writer]:
    """A writer, and the work that ends every run however it went."""
    with open_writer(home, command, now, on_wait=on_wait, open_connection=open_connection) as writer:
        try:
            yield writer
        except Exception as error:
            # Whatever stopped the run may stop this too, and the first error is the one to show.
            with suppress(Exception):
                if not (isinstance(error, WaybillError) and _forget_if_traceless(writer)):
                    _finish(writer)
            raise
        _finish(writer)


def _forget_if_traceless(writer: Writer) -> bool:
    """A command that was refused before it did anything is no run, and must not move the recorded clock."""
    warehouse, this_run = writer.warehouse, f"run_id = {writer.run_id}"
    try:
        tables = warehouse.column(
            "select schema_name || '.' || table_name from duckdb_columns() where column_name = 'run_id' "
            "and database_name = 'warehouse' and not starts_with(schema_name, 'analytics') and table_name != 'runs'"
        )
        if any(warehouse.value(f"select count(*) from {table} where {this_run}") for table in tables):
            return False
        return bool(warehouse.value(f"delete from control.runs where {this_run} and outcome is null"))
    except duckdb.Error:
        return False


def _finish(writer: Writer) -> None:
    """Each of these runs even if one before it fails."""
    with ExitStack() as later:
        later.callback(alerts.send_new_findings, writer)
        later.callback(announcing.run_after_publish, writer)
        later.callback(catalog.write, writer)
        later.callback(_record_size, writer)
        with step(writer):
            finance.refresh(writer)


def _record_size(writer: Writer) -> None:
    writer.warehouse.execute(
        "update control.runs set stored_bytes = ? where run_id = ?", disk.stored_bytes(writer.home), writer.run_id
    )


@contextmanager
def step(writer: Writer) -> Iterator[None]:
    """Records an error as the run's outcome."""
    try:
        yield
    except Exception as error:
        with suppress(Exception):
            writer.record_outcome("failed", str(error) or type(error).__name__)
        raise


def request_backfill(writer: Writer, first: date, last: date) -> None:
    candidate.request_backfill(writer, first, last)
    repair.reload_dates(writer, first, last)


def follow_settings(writer: Writer) -> None:
    """Bring the engine and raw in line with the settings, before anything is judged to be up to date."""
    placement.mirror_of(writer)
    readings.follow_business_timezone(writer)


def build_candidate(writer: Writer, nodes: Collection[str]) -> builds.Build:
    build = builds.build(writer, candidate.CANDIDATE, nodes)
    if failed := checks.failed(writer, "block"):
        writer.record_outcome("blocked", "\n".join(map(str, failed)))
    return build


def load(writer: Writer, land: bool = True) -> gate.Publication:
    """All the steps, without Dagster."""
    with step(writer):
        for feed in sorted(FEEDS) if land else ():
            deliveries.land(writer, feed)
        if land:
            reports.capture_all(writer)
        else:
            reports.catch_up(writer)
        follow_settings(writer)
        build_candidate(writer, candidate.nodes_to_build(writer)).raise_for_errors()
        return gate.publish(writer)
