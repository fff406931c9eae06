"""The lines of `waybill status`: what is published, what is wrong, whether readers are safe, and what to type next."""

import shutil
from datetime import datetime

import duckdb

from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.wording import command, counted, listed, money, size
from waybill.operations.alerts import notices
from waybill.operations.alerts.notices import Notice, Step, Words
from waybill.operations.alerts.outbox import Outbox
from waybill.operations.status import loads
from waybill.operations.status.records import read_records
from waybill.transform import checks
from waybill.warehouse import Warehouse, disk

FEW_DAYS_OF_DISK = 14


def describe(home: Home, now: datetime, suffix: Words = ()) -> list[str]:
    """`suffix` ends each command that it suggests."""
    settings, state = home.require().settings(), loads.read(home)
    published, readers, found = "nothing yet", "safe: there is nothing to read yet", []
    if home.catalog.exists():
        with read_records(home) as reader:
            found = _in_catalog(home, reader)
            if version := _version(reader):
                published, readers = version, _readers(found, state)
    free_bytes, days = _room(home)
    unsent = len(Outbox(home).unsent())
    found = notices.by_urgency([*_about_runs(state, found), *found, *_about_the_machine(days, unsent)])
    # A late load comes last: whatever else is wrong says more about why.
    if state.last_finished_at and not state.was_killed and (overdue := loads.overdue(state, settings, now)):
        found += [] if state.last_outcome in ("blocked", "failed") else [overdue]

    lines = [
        f"Published  {published}",
        f"Readers    {readers}",
        f"Last load  {_last_load(state)}",
        f"Alerts     {_alerts(settings, unsent)}",
        f"Disk       {size(free_bytes)} free, " + _days_left(days),
    ]
    for notice in found:
        lines += ["", *notice.lines(suffix)]
    return [*lines, *([] if found else ["", "Nothing is wrong."]), "", f"Next: {_next(state, found, suffix)}"]


def _room(home: Home) -> tuple[int, int | None]:
    try:
        return disk.days_left(home)
    except duckdb.IOException:
        # A published file is missing, which has a notice of its own.
        return shutil.disk_usage(home.root).free, None


def _version(reader: Warehouse) -> str | None:
    for version, published_at, rows, revenue in reader.rows(
        "select version, published_at, row_count, revenue from history.versions order by version desc limit 1"
    ):
        last_day = reader.value(
            "select event_date from history.changes group by all having sum(row_delta) > 0 order by all desc limit 1"
        )
        return (
            f"version {version} at {published_at:%Y-%m-%d %H:%M} UTC: {counted(rows, 'row')}, revenue {money(revenue)}"
            + (f", events to {last_day}" if last_day else "")
        )
    return None


def _in_catalog(home: Home, reader: Warehouse) -> list[Notice]:
    file_names = dict(reader.rows(notices.FILE_NAMES.format(deliveries="deliveries")))
    failures = reader.rows(f"select {checks.FAILURE_COLUMNS} from history.failures order by {checks.FAILURE_ORDER}")
    found = [
        *_missing_files(home, reader),
        *(notices.of_check(each, file_names) for each in checks.from_rows(failures)),
    ]
    for reason, by, since in reader.rows("select reason, paused_by, paused_at from history.pause"):
        headline = f"Publication is paused, by {by} since {since:%Y-%m-%d %H:%M} UTC: {reason}"
        step = Step("Loads go on. To publish what they have brought:", (("resume",),))
        found.append(Notice("pause", "hold", headline, [], [step]))
    if refusals := reader.rows("select delivery_id, path, refusal from history.refusals order by path"):
        found.append(notices.of_refusals(refusals, file_names))
    if breaks := reader.rows(
        "select break_id, event_date, carrier_id, kind, difference, owner, age_days "
        "from breaks where status = 'open' order by opened_at, break_id"
    ):
        described = [
            (
                *(break_id, day, carrier),
                f"Break {break_id}: {carrier} on {day}, {kind} {money(difference, signed=True)} "
                f"(owner {owner}, open {counted(age, 'day')})",
            )
            for break_id, day, carrier, kind, difference, owner, age in breaks
        ]
        found.append(notices.of_breaks(described, "open"))
    return found


def _missing_files(home: Home, reader: Warehouse) -> list[Notice]:
    names = reader.column("select name from history.files order by name")
    if missing := [name for name in names if not (home.published / name).is_file()]:
        step = Step("Restore the files from a backup of the home, then:", (("verify",),))
        return [Notice("missing file", "block", f"published/ has lost {listed(missing)}.", [], [step])]
    return []


def _about_runs(state: loads.Loads, found: list[Notice]) -> list[Notice]:
    again = Step("The next run finishes the job:", (("run",),))
    if state.was_killed:
        return [Notice("killed run", "fail", "The last run was killed before it finished.", [], [again])]
    if state.last_outcome == "failed":
        return [notices.of_failed_run(state.last_detail or "it was stopped")]
    if state.last_outcome == "blocked" and not any(notice.level == "block" for notice in found):
        return [Notice("blocked run", "block", f"Publication was blocked: {state.last_detail}", [], [again])]
    return []


def _about_the_machine(days: int | None, unsent: int) -> list[Notice]:
    found = []
    if days is not None and days < FEW_DAYS_OF_DISK:
        step = Step("Add room, or remove loaded files from the inbox. Then:", (("status",),))
        found.append(Notice("disk", "warn", f"The disk will be full in about {counted(days, 'day')}.", [], [step]))
    if unsent:
        step = Step("Each run tries again, and so does the daemon. To see which URL fails:", (("test-alert",),))
        found.append(
            Notice("alerts", "warn", f"{counted(unsent, 'alert has', 'alerts have')} not been sent.", [], [step])
        )
    return found


def _readers(found: list[Notice], state: loads.Loads) -> str:
    if any(notice.topic == "missing file" for notice in found):
        return "NOT safe: files of that version are missing, and queries that need them fail"
    safe = "safe: they see one whole version that passed every blocking check"
    if state.last_outcome in ("held", "blocked"):
        return f"{safe}, and none of what is {state.last_outcome}"
    return safe


def _last_load(state: loads.Loads) -> str:
    last = f"{state.last_finished_at:%Y-%m-%d %H:%M} UTC" if state.last_finished_at else "none has finished"
    return f"{last}; a run is in progress now" if state.is_running else last


def _alerts(settings: Settings, unsent: int) -> str:
    if not settings.alerts.urls:
        return "off: waybill.toml has no urls under [alerts]"
    return f"to {counted(len(settings.alerts.urls), 'URL')}, {unsent or 'none'} unsent"


def _days_left(days: int | None) -> str:
    if days is None:
        return "days left not known until the home has grown over two nights"
    return f"about {counted(days, 'day')} left at the present growth"


def _next(state: loads.Loads, found: list[Notice], suffix: Words) -> str:
    if state.is_running:
        return f"wait for the run to end, then {command('status', *suffix)}"
    if found:
        return command(*found[0].first_command, *suffix)
    if state.last_outcome in (None, "held"):
        return command("run", *suffix)
    return f"nothing until the next load, {command('run', *suffix)}"
