"""Reasons not to publish a sound candidate yet: a pause, or a monitor that is set to hold."""

from dataclasses import asdict

from waybill.core.errors import WaybillError
from waybill.core.wording import date_ranges, listed
from waybill.transform import checks, standing
from waybill.warehouse import Warehouse
from waybill.warehouse.audit import log_action
from waybill.warehouse.records import insert
from waybill.warehouse.writer import Writer


def pause(writer: Writer, reason: str, by: str | None = None) -> None:
    with writer.warehouse.transaction():
        log_action(writer, "pause", by=by, reason=reason)
        writer.warehouse.execute("delete from control.pause")
        writer.warehouse.execute("insert into control.pause values (?, ?)", " ".join(reason.split()), writer.run_id)


def standing_pause(record: Warehouse) -> str | None:
    """Such as `Publication is paused, by ana since 2026-03-08 09:00 UTC: month end`."""
    for reason, by, since in record.rows(
        """
        select pause.reason, coalesce(done_by, runs.system_user), clock
        from control.pause join control.runs using (run_id) join control.actions using (run_id)
        where action = 'pause'
        """
    ):
        return f"Publication is paused, by {by} since {since:%Y-%m-%d %H:%M} UTC: {reason}"
    return None


def resume(writer: Writer, reason: str | None = None, by: str | None = None) -> bool:
    """Returns whether publication was paused."""
    with writer.warehouse.transaction():
        if was_paused := bool(writer.warehouse.value("delete from control.pause")):
            log_action(writer, "resume", by=by, reason=reason)
    return was_paused


def accept(writer: Writer, by: str, reason: str, check: str | None = None) -> list[checks.CheckResult]:
    """Waive the failures that hold the candidate, as they were last measured, and return them.

    Where nothing holds, it acknowledges the warnings that stand. So to let a night through hides no other finding.
    """
    if blocking := checks.failed(writer, "block"):
        raise WaybillError(
            "".join(f"{result}.\n" for result in blocking)
            + "A blocking check is never waived. Run `waybill status` for the way to mend it."
        )
    holding, warning = checks.failed(writer, "hold"), standing.warnings(writer.warehouse, writer.settings)
    accepted = [result for result in holding + warning if result.name == check] if check else holding or warning
    if check and not accepted:
        failing = listed((result.name for result in holding + warning), most=20) or "none"
        raise WaybillError(f"No check called {check} holds or warns. Those that do: {failing}.")
    if accepted:
        with writer.warehouse.transaction():
            log_action(writer, "accept", "; ".join(map(subject_of, accepted)), by=by, reason=reason)
            waivers = [
                {"run_id": writer.run_id, "check_name": result.name}
                | {name: value for name, value in asdict(failure).items() if name != "is_waived"}
                for result in accepted
                for failure in result.failures
            ]
            insert(writer.warehouse, "control.waivers", waivers)
    return accepted


def subject_of(result: checks.CheckResult) -> str:
    """Such as `amount_variance on 2026-03-08 for ACME`."""
    dates = f" on {date_ranges(result.dates)}" if result.dates else ""
    carriers = f" for {listed(result.carriers)}" if result.carriers else ""
    return f"{result.name}{dates}{carriers}" if dates or carriers else f"{result.name}: {result.failures[0].detail}"


def reasons_to_hold(writer: Writer) -> list[str]:
    paused = [f"publication is paused: {why}" for why in writer.warehouse.column("select reason from control.pause")]
    return paused + [str(result) for result in checks.failed(writer, "hold")]
