"""What later stages find out about a file that has landed."""

from collections.abc import Collection

from waybill.warehouse.records import insert
from waybill.warehouse.writer import Writer


def set_waiting(writer: Writer, reading_ids: Collection[int], is_waiting: bool) -> None:
    writer.warehouse.execute(
        "update raw.readings set is_waiting = ? where list_contains(?::bigint[], reading_id)",
        *(is_waiting, list(reading_ids)),
    )


def add_warning(writer: Writer, reading_id: int, subject: str, text: str) -> str:
    """`text` follows the file's path. Returns the whole message."""
    [(feed, source, path, delivery_id)] = writer.warehouse.rows(
        "select feed, source, path, delivery_id from raw.reading_states where reading_id = ?", reading_id
    )
    about, message = {"feed": feed, "source": source, "path": path, "delivery_id": delivery_id}, f"{path} {text}"
    insert(
        writer.warehouse, "raw.warnings", [{"run_id": writer.run_id, **about, "subject": subject, "message": message}]
    )
    return message
