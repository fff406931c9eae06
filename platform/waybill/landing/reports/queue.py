"""The readings of reports, and the queue of those that wait for the snapshot."""

from waybill.landing import store
from waybill.landing.reports.content import Content
from waybill.landing.reports.sources import name_of
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer


def latest_readings(record: Warehouse) -> dict[str, tuple[str, int]]:
    """For each path, the digest and row count of its last delivery that loaded."""
    rows = record.rows(
        "select path, arg_max(digest, reading_id), arg_max(rows_read, reading_id) "
        "from raw.report_readings inner join raw.deliveries using (delivery_id) group by path"
    )
    return {path: (digest, rows_read) for path, digest, rows_read in rows}


def record(writer: Writer, delivery_id: int, path: str, content: Content) -> None:
    writer.warehouse.execute(
        "insert into raw.report_readings "
        "select coalesce(max(reading_id), 0) + 1, ?, ?, ?, ?, ? from raw.report_readings",
        *(delivery_id, name_of(path), content.header, len(content.rows), content.digest),
    )
    queue_changes(writer)


def queue_changes(writer: Writer) -> None:
    writer.warehouse.execute(
        """
        insert into control.report_captures
        select ? + row_number() over (order by reading_id), report_name, reading_id, ?, true
        from control.report_changes
        """,
        *(last_capture_id(writer), writer.now),
    )


def mark_captured(writer: Writer, capture_id: int) -> None:
    writer.warehouse.execute("update control.report_captures set is_waiting = false where capture_id = ?", capture_id)


def last_capture_id(writer: Writer) -> int:
    return int(writer.warehouse.value("select coalesce(max(capture_id), 0) from control.report_captures"))


def lay_out_next(writer: Writer) -> None:
    """Show dbt, as raw.reports, the oldest waiting content of each report. Its rows come from the stored bytes."""
    warehouse, copy = writer.warehouse, writer.home.scratch / "report"
    warehouse.execute("create schema if not exists analytics")
    warehouse.execute(
        "create or replace table analytics.waiting_reports "
        "(report_name varchar, capture_id bigint, header varchar, line bigint, cells varchar)"
    )
    warehouse.execute("create or replace view raw.reports as from analytics.waiting_reports")
    for name, capture_id, sha256, path in warehouse.rows(
        "select captures.report_name, capture_id, sha256, path from control.next_report_captures as captures "
        "inner join raw.report_readings using (reading_id) inner join raw.deliveries using (delivery_id)"
    ):
        store.fetch(writer.home, sha256, path, copy)
        content = Content.read(copy)
        warehouse.execute(
            "insert into analytics.waiting_reports select ?, ?, ?, line, cells "
            "from unnest(string_split(?, chr(10))) with ordinality as given (cells, line)",
            *(name, capture_id, content.header, "\n".join(content.rows)),
        )
