"""Makes the candidate a version: its change set goes to immutable Parquet, then one transaction records it.

Files that no version records are invisible, and the next attempt writes over them.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from waybill.core.errors import WaybillError
from waybill.core.files import move_into_place, sha256_of
from waybill.core.sqltext import file_to_read, literal
from waybill.transform import candidate
from waybill.transform.project import code_revision
from waybill.warehouse.engines.placement import mirror_of
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ExportedFile:
    name: str
    kind: str
    row_count: int
    sha256: str


def changes_something(writer: Writer) -> bool:
    """The member for blank carriers is always there, and makes no version by itself."""
    return bool(
        writer.warehouse.value(
            """
            with candidate as (select * from analytics.dim_carrier where carrier_id is not null),
            readable as (
                select * exclude (version) from published.dim_carrier where version = ? and carrier_id is not null
            )
            select exists (from analytics.changes)
                or exists (from candidate except from readable)
                or exists (from readable except from candidate)
            """,
            writer.published_version,
        )
    )


def add_version(writer: Writer) -> None:
    warehouse, version = writer.warehouse, writer.published_version + 1
    log.info("Publishing version %d", version)
    with _change_set(writer, version) as changes:
        files = [file for sign in (1, -1) if (file := _export(writer, changes, version, sign))]
    _compare_with_log(writer, version, files)
    with warehouse.transaction():
        warehouse.execute(
            """
            insert into published.versions
            select ?, ?, coalesce(sum(row_count), 0), coalesce(sum(revenue), 0), coalesce(sum(carrier_cost), 0), ?, ?
            from analytics.daily_revenue
            """,
            *(version, writer.now, code_revision(), writer.run_id),
        )
        for file in files:
            warehouse.execute(
                "insert into published.files values (?, ?, ?, null, ?, ?)",
                *(file.name, file.kind, version, file.row_count, file.sha256),
            )
        warehouse.execute("insert into published.changes by name from analytics.changes")
        warehouse.execute(
            f"insert into published.dim_carrier by name select {version} as version, * from analytics.dim_carrier"
        )
        warehouse.execute("delete from published.member_days")
        warehouse.execute("insert into published.member_days by name from analytics.int_member_days")
        _settle(writer)


def settle_unchanged(writer: Writer) -> None:
    with writer.warehouse.transaction():
        _settle(writer)


def _settle(writer: Writer) -> None:
    """What was pending is now part of the basis against which the next candidate is computed."""
    warehouse, settings, inputs = writer.warehouse, writer.settings, candidate.inputs(writer)
    warehouse.execute("delete from published.readings")
    warehouse.execute(
        "insert into published.readings select reading_id, delivery_id, is_live from raw.reading_states "
        "where feed in ('events', 'carriers')"
    )
    warehouse.execute("delete from published.basis")
    warehouse.execute(
        "insert into published.basis values (?, ?, ?, ?, ?, ?)",
        *(writer.run_id, writer.now, inputs),
        *(settings.timezone, sorted(settings.billable_events), settings.holdback_minutes),
    )
    warehouse.execute("update control.backfill_requests set is_settled = true where not is_settled")
    warehouse.execute("delete from control.builds where stage = ?", candidate.CANDIDATE.name)


@contextmanager
def _change_set(writer: Writer, version: int) -> Iterator[str]:
    """A query for the rows that the version adds to the log."""
    if mirror := mirror_of(writer):
        from waybill.warehouse.engines import in_engine

        with in_engine.change_set(mirror, version) as changes:
            yield changes
    else:
        _date_restatements(writer, version)
        yield "select * exclude (key_hash, is_replaced) from analytics.shipment_changes"


def _date_restatements(writer: Writer, version: int) -> None:
    """restated_at is the clock of the run that publishes, and an earlier run may have built the candidate."""
    with writer.warehouse.transaction():
        for table in ("shipment_changes", "fct_shipments"):
            writer.warehouse.execute(
                f"update analytics.{table} set restated_at = {literal(writer.now)} "
                f"where added_version = {version} and restated_at != {literal(writer.now)}"
            )


def _export(writer: Writer, changes: str, version: int, sign: int) -> _ExportedFile | None:
    kind = "added" if sign == 1 else "removed"
    name, draft = f"changes/{version:06}.{kind}.parquet", writer.home.scratch / f"{kind}.parquet"
    row_count = writer.warehouse.value(
        f"copy (from ({changes}) where sign = {sign}) to {literal(str(draft))} "
        "(format parquet, compression zstd, compression_level 1)"
    )
    if not row_count:
        return None
    move_into_place(draft, writer.home.published / name)
    return _ExportedFile(name, kind, row_count, sha256_of(writer.home.published / name))


def _compare_with_log(writer: Writer, version: int, files: list[_ExportedFile]) -> None:
    """The checks saw the candidate's tables. This shows that the files, as read back, say the same."""
    terms = ["select event_date, carrier_id, row_delta, revenue_delta, cost_delta from analytics.changes"]
    terms += (
        f"""
        select event_date, carrier_id, -sum(sign), -any_value(sign) * sum(revenue), -any_value(sign) * sum(carrier_cost)
        from read_parquet({file_to_read(writer.home.published / file.name)}, hive_partitioning = false)
        where version = {version} group by all
        """
        for file in files
    )
    day = writer.warehouse.value(
        f"""
        select event_date from ({" union all ".join(terms)})
        group by event_date, carrier_id
        having sum(row_delta) != 0 or sum(revenue_delta) != 0 or sum(cost_delta) != 0
        """
    )
    if day:
        writer.warehouse.execute("update control.builds set inputs = null")
        raise WaybillError(
            f"The files written for version {version} differ from its checked changes on {day}, so nothing was "
            "published. Check the disk, then run `waybill run`."
        )
