"""Takes a delivery out of the warehouse, or puts it back. Its bytes and rows stay in raw."""

from contextlib import suppress
from pathlib import Path

from waybill.core.columns import feed_in
from waybill.core.errors import WaybillError
from waybill.landing import calendar, readings, rereading
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer


def find_delivery(writer: Writer, file: str) -> tuple[int, str, bool]:
    """The id and path of the delivery that a path under inbox/, or an id, names, and whether it is withdrawn."""
    spellings = [file, file.removeprefix("./").removeprefix("inbox/")]
    with suppress(ValueError):
        spellings.append(Path(file).absolute().relative_to(writer.home.inbox).as_posix())
    rows = writer.warehouse.rows(
        "select delivery_id, path, is_withdrawn, landed_at from raw.deliveries "
        "where list_contains(?, path) or cast(delivery_id as varchar) = ? order by delivery_id",
        *(spellings, file),
    )
    if not rows:
        raise WaybillError(
            f"No file has the path or id {file}. Give its path under inbox/, such as events/acme/0314.csv; "
            'waybill sql "select * from deliveries" lists them.'
        )
    if len(rows) > 1:
        choices = "".join(f"\n  {row[0]}: landed {row[3]}{', withdrawn' if row[2] else ''}" for row in rows)
        raise WaybillError(f"{file} has landed {len(rows)} times. Give the id of one in its place:{choices}")
    return rows[0][:3]


def set_withdrawn(
    writer: Writer, file: str, is_withdrawn: bool, reason: str | None = None, by: str | None = None
) -> bool:
    """Returns whether that changed anything. Only then is it logged."""
    delivery_id, path, was_withdrawn = find_delivery(writer, file)
    if was_withdrawn == is_withdrawn:
        return False
    warehouse, action = writer.warehouse, "withdraw" if is_withdrawn else "restore"
    newer = {} if is_withdrawn else rereading.catch_up(writer, delivery_id)
    with warehouse.transaction():
        readings.record(writer, newer)
        log_action(writer, action, f"{path} (delivery {delivery_id})", by=by, reason=reason)
        warehouse.execute("update raw.deliveries set is_withdrawn = ? where delivery_id = ?", is_withdrawn, delivery_id)
        warehouse.execute("insert into raw.withdrawals values (?, ?, ?)", writer.run_id, delivery_id, is_withdrawn)
        if feed_in(path) == "calendar":
            calendar.require_sound(writer, f"{path} can't be {'withdrawn' if is_withdrawn else 'restored'}")
    return True
