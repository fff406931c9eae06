"""The lines of `waybill status`: what is published, what is wrong, whether readers are safe, and what to type next."""

from datetime import datetime

from waybill.core.home import Home
from waybill.core.wording import command, counted, money, size
from waybill.exporting import last_outcome
from waybill.finance import calendar
from waybill.operations.alerts.outbox import Outbox
from waybill.operations.findings import Finding, Step, Words, by_urgency
from waybill.operations.survey import Survey, as_reader
from waybill.warehouse import Warehouse, completeness, disk

FEW_DAYS_OF_DISK = 14
MOST_FILLING_DAYS = 3


def describe(home: Home, now: datetime, suffix: Words = ()) -> list[str]:
    """`suffix` ends each command that it suggests."""
    settings = home.require().settings()
    free, days = disk.days_left(home)
    with as_reader(home, settings, now) as survey:
        found, published, loaded_at = list(survey.findings()), _published(survey), survey.last_load_at
        outcome, is_running = survey.last_run[0], survey.is_running
        # A late load comes last, and only where nothing else says why.
        is_explained = any(finding.level in ("block", "fail") for finding in found)
        overdue = survey.overdue() if loaded_at and not is_explained else None
        filling = _filling(survey.record) if survey.record and published else []
        calendar_ends = calendar.running_out(survey.record, survey.today) if survey.record else None

    # Whatever else is wrong may follow from a full disk, so that comes before everything.
    full = [finding for finding in found if finding.topic == "full disk"]
    if days is not None and days < FEW_DAYS_OF_DISK and not full:
        step = Step("Add room, or remove files that have loaded from the inbox. Then:", ("status",))
        found.append(Finding("disk", "warn", f"The disk will be full in about {counted(days, 'day')}.", [step]))
    if unsent := Outbox(home).describe_unsent():
        step = Step("Each run tries again, and so does the daemon. To try each URL now:", ("test-alert",))
        headline = f"{counted(len(unsent), 'alert has', 'alerts have')} not been sent."
        found.append(Finding("alerts", "warn", headline, [step], unsent))
    found = [*by_urgency(finding for finding in found if finding not in full), *filter(None, [overdue])]

    readers = "safe: they see one whole version that passed every blocking check"
    if any(finding.level == "unsafe" for finding in found):
        readers = "NOT safe: published files are missing or damaged, and queries that need them fail"
    elif not published:
        readers = "safe: there is nothing to read yet"
    elif outcome in ("held", "blocked"):
        readers += f", and none of what is {outcome}"
    loaded = f"{loaded_at:%Y-%m-%d %H:%M} UTC" if loaded_at else "none has finished"
    urls = f"to {counted(len(settings.alerts.urls), 'URL')}, {len(unsent) or 'none'} unsent"
    left = f"about {counted(days or 0, 'day')} left at the present growth"
    lines = [
        *(line for finding in full for line in (*finding.lines(suffix), "")),
        f"Published  {published or ('not known' if survey.unreadable else 'nothing yet')}",
        *(f"{'' if place else 'Complete':11}{line}" for place, line in enumerate(filling)),
        f"Readers    {readers}",
        f"Last load  {loaded}{'; a run is in progress now' if is_running else ''}",
        f"Alerts     {urls if settings.alerts.urls else 'off: waybill.toml has no urls under [alerts]'}",
        *(f"Export     {name}: {last_outcome(home, name)}" for name in settings.exports),
        *([f"Calendar   {calendar_ends}"] if calendar_ends else []),
        f"Disk       {size(free)} free, "
        + ("days left not known until the home has grown over two nights" if days is None else left),
        *(line for finding in found for line in ("", *finding.lines(suffix))),
    ]
    if is_running:
        action = f"wait for the run to end, then {command('status', *suffix)}"
    elif full or found:
        action = (full or found)[0].action(suffix)
    else:
        action = ("" if outcome in (None, "held") else "nothing until the next load, ") + command("run", *suffix)
    return [*lines, *([] if full or found else ["", "Nothing is wrong."]), "", f"Next: {action}"]


def _published(survey: Survey) -> str | None:
    for version, published_at, rows, revenue in survey.rows(
        "select version, published_at, row_count, revenue from published.versions order by version desc limit 1"
    ):
        last_day = survey.value(
            "select event_date from published.changes group by all having sum(row_delta) > 0 order by all desc limit 1"
        )
        return (
            f"version {version} at {published_at:%Y-%m-%d %H:%M} UTC: {counted(rows, 'row')}, revenue {money(revenue)}"
            + (f", events to {last_day}" if last_day else "")
        )
    return None


def _filling(record: Warehouse) -> list[str]:
    """Which days are final, to within a hundredth."""
    found = completeness.estimates(record)
    if not found.days:
        return ["not known until seven days have been seen filling up"]
    unfinished = [
        day
        for day in found.days
        if day.share < 0.99 or 100 * abs(day.expected_revenue - day.revenue) > abs(day.expected_revenue)
    ]
    lines = [
        f"{day.event_date} has {day.share:.0%} of about {counted(day.expected_rows, 'row')}, and revenue "
        f"{money(day.revenue)} of about {day.expected_revenue:,.0f}"
        + ("" if day.revenue_low is None else f" ({day.revenue_low:,.0f} to {day.revenue_high:,.0f})")
        for day in unfinished[:MOST_FILLING_DAYS]
    ]
    if earlier := len(unfinished) - len(lines):
        last = f"{counted(earlier, 'earlier day is', 'earlier days are')} filling up too: see the table completeness"
    else:
        last = f"every {'other ' if lines else ''}day before {found.as_of} is within 1% of what is expected"
    without = f"; no estimate yet for {counted(found.carriers_without, 'carrier')}" if found.carriers_without else ""
    return [*lines, last + without]
