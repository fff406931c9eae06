"""Reasons not to publish a sound candidate yet: a pause, or a monitor that is set to hold."""

from waybill.transform import checks
from waybill.writer import Writer


def pause(writer: Writer, reason: str) -> None:
    with writer.warehouse.transaction():
        resume(writer)
        writer.warehouse.execute("insert into control.pause values (?, ?)", reason, writer.run_id)


def resume(writer: Writer) -> None:
    writer.warehouse.execute("delete from control.pause")


def reasons_to_hold(writer: Writer) -> list[str]:
    paused = [f"publication is paused: {why}" for why in writer.warehouse.column("select reason from control.pause")]
    return paused + [str(result) for result in checks.failed(writer, "hold")]
