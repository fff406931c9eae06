"""The queue of report contents that wait for the snapshot."""

from waybill.warehouse.writer import Writer


def queue_changes(writer: Writer) -> None:
    writer.warehouse.execute(
        """
        insert into control.report_captures
        select ? + row_number() over (order by reading_id), report_name, reading_id, ?, true
        from control.report_changes
        """,
        *(last_capture_id(writer), writer.now),
    )


def last_capture_id(writer: Writer) -> int:
    return int(writer.warehouse.value("select coalesce(max(capture_id), 0) from control.report_captures"))
