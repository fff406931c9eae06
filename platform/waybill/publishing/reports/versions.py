"""Takes each queued content through the dbt snapshot, and publishes the versions that the snapshot made."""

import json
from collections import Counter
from collections.abc import Collection

from waybill.core.sqltext import literal
from waybill.landing.reports.queue import lay_out_next, mark_captured, queue_changes
from waybill.publishing.reports.published import Version, location
from waybill.transform import builds
from waybill.transform.project import load_project
from waybill.warehouse import files
from waybill.warehouse.writer import Writer

SNAPSHOT = "snap_reports"


def _next_captures(writer: Writer) -> list[int]:
    return writer.warehouse.column("select capture_id from control.next_report_captures order by capture_id")


REPORTS = builds.Stage("reports", lambda writer: builds.fingerprint(_next_captures(writer)))


def is_waiting(writer: Writer) -> bool:
    return bool(_next_captures(writer) or writer.warehouse.value("select count(*) from control.report_changes"))


def snapshot(writer: Writer, nodes: Collection[str] | None = None) -> builds.Build:
    """Build the stage, or these nodes of it, until nothing waits. With nothing waiting, dbt is not called.

    A capture leaves the queue only after the snapshot. If a crash comes between the two, the snapshot is given the same
    content again and makes no second version of it.
    """
    _remove_unrecorded(writer)
    queue_changes(writer)
    seconds: Counter[str] = Counter()
    while captures := _next_captures(writer):
        names = [node.name for node in load_project(writer.home).stage(REPORTS.name)] if nodes is None else nodes
        lay_out_next(writer)
        build = builds.build(writer, REPORTS, names)
        seconds.update(build.seconds)
        if build.errors or SNAPSHOT not in build.seconds:
            return builds.Build(dict(seconds), build.errors)
        for capture_id in captures:
            _publish(writer, capture_id)
    return builds.Build(dict(seconds), {})


def _remove_unrecorded(writer: Writer) -> None:
    """A backup that is copied over a home leaves later versions' downstream files, whose numbers are used again."""
    known = {location(writer.home, version.report_name, version.number) for version in recorded(writer)}
    for file in set(writer.home.published.glob("reports/*/*.csv")) - known:
        if file.stem.isdecimal():
            file.unlink()


def _publish(writer: Writer, capture_id: int) -> None:
    """Each version's rows go into a file of their own, and its number follows the last one published.

    So readers need no snapshot, and history does not either: one that was lost with private/ just starts again.
    """
    warehouse, rows = writer.warehouse, f"analytics.{SNAPSHOT} where capture_id = {capture_id}"
    name, draft = f"report_versions/{capture_id:08}", writer.home.scratch / "report.parquet"
    cells = f"select line, cast(cast(cells as json) as varchar[]) as cells from {rows} order by line"
    row_count = warehouse.value(f"copy ({cells}) to {literal(str(draft))} (format parquet, compression zstd)")
    with warehouse.transaction():
        if row_count:
            entry = files.store(warehouse, writer.home, draft, name, "report")
            files.record(warehouse, entry)
            name = str(entry["name"])
        warehouse.execute(
            f"""
            insert into published.report_versions
            select report_name, earlier + 1, fingerprint, row_count, header, capture_id, ?, ?
            from (
                select report_name, fingerprint, count(*) as row_count, header, capture_id from {rows} group by all
            ) as new,
            lateral (select count(*) as earlier from published.report_versions where report_name = new.report_name)
            """,
            *(name, writer.run_id),
        )
        mark_captured(writer, capture_id)


def recorded(writer: Writer, only_this_run: bool = False) -> list[Version]:
    """By report, oldest first."""
    rows = writer.warehouse.rows(
        "select report_name, report_version, row_count, header, rows_file from published.report_versions "
        "where run_id = ? or not ? order by report_name, report_version",
        *(writer.run_id, only_this_run),
    )
    return [Version(name, number, count, json.loads(header), file) for name, number, count, header, file in rows]
