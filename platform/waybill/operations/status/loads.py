"""How the loads are going: the last one that finished, one in progress, and one that was killed or failed."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from filelock import FileLock

from waybill.core import clock
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.operations.alerts.notices import Notice, Step
from waybill.operations.status.records import read_records


@dataclass(frozen=True)
class Loads:
    is_running: bool
    was_killed: bool
    last_finished_at: datetime | None = None
    """The clock of the last load that got as far as a sound candidate, held or not."""
    last_outcome: str | None = None
    """That of the last run that tried to publish."""
    last_detail: str | None = None


def read(home: Home) -> Loads:
    # A writer removes its scratch folder on every way out but a kill.
    is_running = home.scratch.exists() and _is_locked(home)
    was_killed = not is_running and home.scratch.exists()
    if not home.catalog.exists():
        return Loads(is_running, was_killed)
    with read_records(home) as reader:
        last_finished_at = reader.value(
            """
            select max(clock) from history.runs
            where outcome in ('published', 'unchanged', 'held')
                and (command = 'run' or starts_with(command, 'dagster nightly_load '))
            """
        )
        [(last_run_id, outcome, detail)] = reader.rows(
            "select max(run_id), arg_max(outcome, run_id), arg_max_null(detail, run_id) "
            "from history.runs where outcome is not null"
        )
        # The run that wrote the catalog had not finished either.
        killed_earlier = reader.value(
            """
            select count(*) from history.runs
            where finished_at is null and clock is not null
                and run_id > ? and run_id < (select max(run_id) from history.runs)
            """,
            last_run_id or 0,
        )
    was_killed = was_killed or (killed_earlier > 0 and not is_running)
    return Loads(is_running, was_killed, last_finished_at, outcome, detail)


def _is_locked(home: Home) -> bool:
    """Asked only when there are signs of a writer. If that one is dead, its lock is held for an instant."""
    try:
        with FileLock(home.private / "writer.lock", timeout=0):
            return False
    except OSError:
        # A timeout is one. So is a lock that this user may not open, whose run is better taken to be alive.
        return True


def overdue(loads: Loads, settings: Settings, now: datetime) -> Notice | None:
    """From the deadline until a load of that business day has finished."""
    zone, deadline = settings.timezone, settings.alerts.load_deadline
    today = clock.business_date(now, zone)
    if now.replace(tzinfo=UTC) < datetime.combine(today, deadline, ZoneInfo(zone)):
        return None
    if loads.last_finished_at and loads.last_finished_at >= clock.start_of_day(today, zone):
        return None
    last = f"The last one ran at {loads.last_finished_at:%Y-%m-%d %H:%M} UTC." if loads.last_finished_at else ""
    if loads.is_running:
        cause = "A run is still in progress."
        step = Step("If it is stuck, end its process, which is safe at any moment. Then:", (("run",),))
    elif loads.last_outcome in ("blocked", "failed") and not loads.was_killed:
        cause = "The last run was blocked." if loads.last_outcome == "blocked" else "The last run failed."
        step = Step("See why:", (("status",),))
    else:
        cause = "The last run was killed." if loads.was_killed else "No run is in progress."
        step = Step("Start it. It catches up on every missed night, with no backfill:", (("run",),))
    headline = f"No load has finished by {deadline:%H:%M} on {today} ({zone})."
    return Notice("overdue load", "fail", headline, [f"{cause} {last}".strip()], [step])
