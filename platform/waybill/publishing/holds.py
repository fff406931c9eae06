"""Reasons not to publish a sound candidate yet: a pause, or a monitor that is set to hold."""

from waybill.core.errors import WaybillError
from waybill.core.wording import date_ranges, listed
from waybill.transform import checks
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer


def pause(writer: Writer, reason: str, by: str | None = None) -> None:
    with writer.warehouse.transaction():
        log_action(writer, "pause", by=by, reason=reason)
        writer.warehouse.execute("delete from control.pause")
        writer.warehouse.execute("insert into control.pause values (?, ?)", " ".join(reason.split()), writer.run_id)


def resume(writer: Writer, reason: str | None = None, by: str | None = None) -> bool:
    """Returns whether publication was paused."""
    with writer.warehouse.transaction():
        if was_paused := bool(writer.warehouse.value("delete from control.pause")):
            log_action(writer, "resume", by=by, reason=reason)
    return was_paused


def accept(writer: Writer, by: str, reason: str) -> list[checks.CheckResult]:
    """Waive the failures that hold the candidate, as they were last measured, and return them."""
    if blocking := checks.failed(writer, "block"):
        raise WaybillError(
            "".join(f"{result}.\n" for result in blocking)
            + "A blocking check is never waived. Run `waybill status` for the way to mend it."
        )
    if holding := checks.failed(writer, "hold"):
        with writer.warehouse.transaction():
            log_action(writer, "accept", "; ".join(map(subject_of, holding)), by=by, reason=reason)
            for result in holding:
                writer.warehouse.execute(
                    """
                    insert into control.waivers
                    select ?, check_name, event_date, carrier_id, delivery_id, value, detail
                    from control.failures
                    where build_id = (select max(build_id) from control.check_results where check_name = ?)
                        and not is_waived
                    """,
                    *(writer.run_id, result.name),
                )
    return holding


def subject_of(result: checks.CheckResult) -> str:
    """Such as `amount_variance on 2026-03-08 for ACME`."""
    dates = f" on {date_ranges(result.dates)}" if result.dates else ""
    carriers = f" for {listed(result.carriers)}" if result.carriers else ""
    return f"{result.name}{dates}{carriers}" if dates or carriers else f"{result.name}: {result.failures[0].detail}"


def reasons_to_hold(writer: Writer) -> list[str]:
    paused = [f"publication is paused: {why}" for why in writer.warehouse.column("select reason from control.pause")]
    return paused + [str(result) for result in checks.failed(writer, "hold")]
