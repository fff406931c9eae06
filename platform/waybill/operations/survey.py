"""Finds all that is wrong with a home. `status` shows it, and alerts send the part that is new.

It reads the record, which a writer's connection and a reader's have under the same names.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import duckdb
from filelock import FileLock

from waybill.core import clock
from waybill.core.checks import declarations
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.wording import counted, date_ranges, listed, money, size
from waybill.finance import claims
from waybill.operations.findings import (
    MOST_CARRIERS,
    Finding,
    Step,
    file_names,
    of_check,
    of_error,
    of_exports,
    of_question,
)
from waybill.operations.stopping import STOPPED
from waybill.publishing.holds import standing_pause
from waybill.questions import open_questions
from waybill.transform import checks, standing
from waybill.warehouse import Warehouse, disk
from waybill.warehouse.reader import read_record
from waybill.warehouse.record import damaged_files, problem_with_private

A_DAY = timedelta(days=1)
_SOUND = "outcome in ('published', 'unchanged', 'held')"
_WARNINGS = "select path, message from raw.warnings order by run_id desc"
_LOADED = f"{_SOUND} and (command = 'run' or starts_with(command, 'dagster nightly_load '))"


@dataclass
class Survey:
    home: Home
    settings: Settings
    now: datetime
    record: Warehouse | None
    """None before the first run, and where the catalog can't be read."""
    unreadable: str | None = None
    wants: Callable[..., bool] = lambda *identity: True
    """Is asked about each finding, with what makes it the same as one before. With nothing, it is not for alerts."""

    def rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.record.rows(query, *parameters) if self.record else []

    def value(self, query: str, *parameters: object) -> Any:
        return self.record.value(query, *parameters) if self.record else None

    @property
    def today(self) -> date:
        return clock.business_date(self.now, self.settings.timezone)

    @cached_property
    def last_run(self) -> tuple[str | None, str | None]:
        """The outcome and detail of the last that tried to publish."""
        last = self.rows(
            "select outcome, detail from control.runs where outcome is not null order by run_id desc limit 1"
        )
        return last[0] if last else (None, None)

    @cached_property
    def last_load_at(self) -> datetime | None:
        """The clock of the last load that got as far as a sound candidate, held or not."""
        at: datetime | None = self.value(f"select max(clock) from control.runs where {_LOADED}")
        return at

    @cached_property
    def is_running(self) -> bool:
        """The lock is tried only when there are signs of a writer. If that one is dead, it is held for an instant."""
        try:
            if self.home.scratch.exists():
                with FileLock(self.home.writer_lock, timeout=0):
                    pass
        except OSError:
            # A timeout is one. So is a lock that this user may not open, whose run is better taken to be alive.
            return True
        return False

    @cached_property
    def was_killed(self) -> bool:
        # A writer removes its scratch folder on every way out but a kill. The catalog's last run had not finished.
        return not self.is_running and bool(
            self.home.scratch.exists()
            or self.value(
                """
                select count(*) from control.runs
                where finished_at is null and clock is not null and run_id < (select max(run_id) from control.runs)
                    and run_id > (select coalesce(max(run_id), 0) from control.runs where outcome is not null)
                """
            )
        )

    def findings(self) -> Iterator[Finding]:
        yield from self._of_storage()
        failures = self._failures()
        yield from self._of_last_run(failures)
        if self.record:
            yield from self._of_checks(self.record, failures)
            yield from self._of_waiting(self.record, failures)
            for question in open_questions(self.record):
                if self.wants("question", question.question_id):
                    yield of_question(self.record, question)
            yield from self._of_deliveries(self.record)
            yield from self._of_breaks()
            yield from self._of_deadlines(self.record)
            yield from self._of_unconverted_lines()
        yield from of_exports(self.home, self.settings, self.wants)

    def obstacle(self) -> Finding | None:
        """Why no command could write, which none of them can then record."""
        if self.is_running:
            return None
        if problem := problem_with_private(self.home):
            step = Step("Readers are not affected, and nothing is lost:", ("recover",))
            return Finding("private/", "block", "Nothing can load until private/ is rebuilt.", [step], [problem])
        if (last := self.value("select max(clock) from control.runs")) and last - clock.real_now() > clock.MOST_DRIFT:
            headline = f"The last run is dated {last:%Y-%m-%d %H:%M} UTC, far ahead of the clock, so nothing can load."
            step = Step("If this machine's clock is wrong, set it. If that run's was:", ("recover", "--clock"))
            return Finding("clock", "block", headline, [step])
        if _is_open_elsewhere(self.home):
            headline = f"Another program has {self.home.warehouse} open, so nothing can load."
            step = Step("Close it there, since readers should open published/current.duckdb. Then:", ("run",))
            return Finding("warehouse in use", "fail", headline, [step])
        return None

    def once_a_day(self, finding: Finding | None) -> list[Finding]:
        """For what stops every load for as long as it lasts."""
        return [finding] if finding and self.wants(finding.topic, self.today) else []

    def overdue(self) -> Finding | None:
        """From the deadline until a load of that business day has finished."""
        zone, deadline, last = self.settings.timezone, self.settings.alerts.load_deadline, self.last_load_at
        today = self.today
        is_early = self.now.replace(tzinfo=UTC) < datetime.combine(today, deadline, ZoneInfo(zone))
        if is_early or self.unreadable or (last and last >= clock.start_of_day(today, zone)):
            return None
        cause, step = "No run is in progress.", Step("Start it. It catches up on every missed night:", ("run",))
        if self.is_running:
            cause = "A run is still in progress."
            step = Step("If it is stuck, end its process, which is safe at any moment. Then:", ("run",))
        elif self.was_killed:
            cause = "The last run was killed."
        elif self.last_run[0] in ("blocked", "failed"):
            cause, step = "The last run failed or was blocked.", Step("See why:", ("status",))
        detail = f"{cause} The last load ran at {last:%Y-%m-%d %H:%M} UTC." if last else cause
        headline = f"No load has finished by {deadline:%H:%M} on {today} ({zone})."
        return Finding("overdue load", "fail", headline, [step], [detail])

    def _of_storage(self) -> Iterator[Finding]:
        if (free := shutil.disk_usage(self.home.root).free) < disk.RESERVE_BYTES:
            step = Step("Add room, or remove files that have loaded from the inbox. Then:", ("run",))
            headline = f"The disk is full: {size(free)} is free, and nothing can load."
            yield from self.once_a_day(Finding("full disk", "fail", headline, [step]))
        if self.unreadable and self.wants("catalog", self.unreadable):
            step = Step("A run writes it again:", ("run",))
            yield Finding("catalog", "unsafe", f"{self.home.catalog} can't be read.", [step], [self.unreadable])
        damaged = damaged_files(self.home, self.record) if self.record else []
        # The same file may be lost again after it has been put back, so each day that it is lost has an alert.
        if damaged := [words for words in damaged if self.wants("damaged", words, self.today)]:
            steps = [
                Step("Make again those that can be, which are compacted from the others:", ("recover",)),
                Step("Copy any others back from a backup of the home, then:", ("verify",)),
            ]
            headline = f"{counted(len(damaged), 'published file is', 'published files are')} missing or changed."
            yield Finding("damaged file", "unsafe", headline, steps, damaged)
        yield from self.once_a_day(self.obstacle())

    def _of_last_run(self, failures: list[dict[str, Any]]) -> Iterator[Finding]:
        outcome, detail = self.last_run
        detail = detail or STOPPED
        is_unexplained = outcome == "failed" or (
            outcome == "blocked" and all(row["severity"] != "block" for row in failures)
        )
        # An error is one finding until a run has gone well.
        last_sound = self.value(f"select max(run_id) from control.runs where {_SOUND}")
        if self.was_killed and self.wants():
            step = Step("The next run finishes the job:", ("run",))
            yield Finding("killed run", "fail", "The last run was killed before it finished.", [step])
        elif is_unexplained and self.wants("error", detail, last_sound):
            if detail == STOPPED:
                step = Step("The next run finishes the job:", ("run",))
                yield Finding("stopped run", "fail", "The run was stopped before it finished.", [step])
            else:
                yield of_error(
                    "failed run", "The run failed." if outcome == "failed" else "The run was blocked.", detail
                )

    def _failures(self) -> list[dict[str, Any]]:
        """Whatever stops the present candidate, each check's last warnings, and those that a killed run published."""
        columns = f"{checks.FAILURE_COLUMNS}, against_version, run_id, checked_at"
        rows = self.rows(
            f"""
            select {columns} from control.failures
            where not is_waived
                and (severity = 'warn' and list_contains(?, check_name)
                    or build_id in (select build_id from control.builds))
                and build_id in (
                    select max(build_id) from control.check_results group by check_name
                    union all
                    select max(build_id) from control.check_results
                    where run_id > (select max(run_id) from control.runs where finished_at is not null and {_SOUND})
                    group by check_name, against_version
                )
            order by {checks.FAILURE_ORDER}
            """,
            list(declarations()),
        )
        return [dict(zip(columns.split(", "), row, strict=True)) for row in rows]

    def _of_checks(self, record: Warehouse, failures: list[dict[str, Any]]) -> Iterator[Finding]:
        last_accept = self.value("select max(run_id) from control.waivers")
        last_pass = dict(
            self.rows("select check_name, max(build_id) from control.check_results where passed group by 1")
        )

        def identity(row: dict[str, Any]) -> list[object]:
            name, declared = row["check_name"], declarations().get(row["check_name"])
            # A user's test has only a count, and is one finding until it has passed again.
            subject = [row[column] for column in declared.same_finding] if declared else last_pass.get(name)
            # Whatever stops publication again, once it had been let through, needs someone to act again.
            again = [] if row["severity"] == "warn" else [row["against_version"], last_accept]
            return [name, row["severity"], subject, *again]

        wanted = (row for row in failures if self.wants(*identity(row)))
        results = checks.from_rows(tuple(map(row.get, checks.FAILURE_COLUMNS.split(", "))) for row in wanted)
        if self.wants():
            # Each had its alert when it was found, and is shown for as long as it stands.
            lasting = standing.lasting()
            results = [each for each in results if each.severity != "warn" or each.name not in lasting]
            results += (each for each in standing.warnings(record, self.settings) if each.name in lasting)
        for result in results:
            yield of_check(record, result)

    def _of_waiting(self, record: Warehouse, failures: list[dict[str, Any]]) -> Iterator[Finding]:
        """A pause is someone's own doing, and a hold has had its alert. After a day either may be forgotten."""
        for run_id, since in self.rows("select run_id, clock from control.pause join control.runs using (run_id)"):
            is_wanted = self.wants("pause", run_id) if self.now - since > A_DAY else self.wants()
            if is_wanted and (headline := standing_pause(record)):
                yield Finding("pause", "hold", headline, [Step("To publish what loads have brought:", ("resume",))])
        if holding := sorted({row["check_name"] for row in failures if row["severity"] == "hold"}):
            since = self.value(
                """
                select min(checked_at) from control.failures
                where severity = 'hold' and not is_waived and list_contains(?, check_name) and run_id > (
                    select coalesce(max(run_id), 0) from control.runs where outcome in ('published', 'unchanged')
                )
                """,
                holding,
            )
            if since and self.now - since > A_DAY and self.wants("hold", since):
                headline = f"Publication has been held since {since:%Y-%m-%d %H:%M} UTC, by {listed(holding)}."
                step = Step("Readers get nothing new until you withdraw or accept. See what holds it:", ("status",))
                yield Finding("long hold", "hold", headline, [step])

    def _of_deliveries(self, record: Warehouse) -> Iterator[Finding]:
        refused = self.rows(
            "select delivery_id, path || ': ' || cause from raw.unloaded where kind = 'file' order by path"
        )
        if causes := {key: cause for key, cause in refused if self.wants("refusal", key)}:
            withdraw = (("withdraw", name, "--reason", "refused") for name in file_names(record, list(causes)))
            steps = [
                Step("Mend the settings or the file, then:", ("run",)),
                Step("If it should never load, withdraw it:", *withdraw),
            ]
            headline = f"{counted(len(causes), 'file was', 'files were')} refused, and left out of the numbers."
            yield Finding("refused file", "warn", headline, steps, list(causes.values()))

        # A link that is down for an hour loses nothing, since a report's last version stays.
        if causes_of_places := [
            f"{path}, since {since:%Y-%m-%d %H:%M} UTC: {cause}"
            for path, kind, since, cause in self.rows(
                "select path, kind, first_seen, cause from raw.unloaded where kind != 'file' order by path"
            )
            if (self.wants("outage", path, since) if kind != "link" or self.now - since > A_DAY else self.wants())
        ]:
            headline = f"{counted(len(causes_of_places), 'source')} can't be read, so nothing new comes from there."
            step = Step("Mend the access or the setting. What has waited loads with no backfill:", ("run",))
            yield Finding("unreadable source", "warn", headline, [step], causes_of_places)

        warnings = self.rows(
            f"""
            select warnings.run_id, warnings.path, message
            from raw.warnings left join raw.deliveries using (delivery_id)
            where is_withdrawn is not true and warnings.run_id > coalesce(
                (select run_id from control.runs where {_LOADED} order by run_id desc limit 1 offset 1), 0
            )
            order by all
            """
        )
        if messages := [row[-1] for row in warnings if self.wants("warning", *row)]:
            steps = [
                Step("If a setting mends it, change that and reread. To see them all:", ("sql", _WARNINGS)),
                Step("If a file should not count, withdraw it:", ("withdraw", "FILE", "--reason", "WHY")),
            ]
            headline = f"The last load gave {counted(len(messages), 'warning')} about its files."
            yield Finding("file warning", "warn", headline, steps, messages)

    def _of_deadlines(self, record: Warehouse) -> Iterator[Finding]:
        if rows := [row for row in claims.falling_due(record, self.today) if self.wants("claim", *row[:2])]:
            details, carriers = [], list(dict.fromkeys(row[0] for row in rows))
            for carrier in carriers:
                _, days, counts, amounts = zip(*(row for row in rows if row[0] == carrier), strict=True)
                details.append(
                    f"{carrier}: {counted(sum(counts), 'dispute')} for {money(sum(amounts))}, the first by {min(days)}"
                )
            send = (("claims", "--carrier", each, "--out", "claim.xlsx", "--by", "WHO") for each in carriers)
            step = Step("Make the claim and send it, or launch the job `claim` in Dagster:", *send)
            headline = f"The time to claim from {listed(carriers, MOST_CARRIERS)} is running out."
            yield Finding("claim", "warn", headline, [step], details)

    def _of_breaks(self) -> Iterator[Finding]:
        rows = self.rows(
            "select break_id, opened_run_id, event_date, coalesce(carrier_id, 'no carrier'), kind, difference, owner, "
            "opened_at from finance.breaks where status = 'open' order by opened_at, break_id"
        )
        # A break that reopens is a new finding.
        if rows := [row for row in rows if self.wants("break", *row[:2])]:
            ids, _, days, carriers, *_ = zip(*rows, strict=True)
            details = [
                f"Break {key}: {carrier} on {day}, {kind} {money(difference, signed=True)} "
                f"(owner {owner}, open {counted(max((self.now - since).days, 0), 'day')})"
                for key, _, day, carrier, kind, difference, owner, since in rows
            ]
            resolve = ("resolve", ids[0], "--by", "WHO", "--reason", "WHY")
            steps = [
                Step("See what made the day, and withdraw any file that is wrong:", ("explain", days[0])),
                Step("If the difference is to stand, the break's owner resolves it:", resolve),
            ]
            subject = f"on {date_ranges(days)} for {listed(sorted(set(carriers)), MOST_CARRIERS)}"
            yield Finding("break", "warn", f"{counted(len(rows), 'open break')} {subject}.", steps, details)

    def _of_unconverted_lines(self) -> Iterator[Finding]:
        rows = self.rows(
            "select currency, event_date, coalesce(carrier_id, 'no carrier'), line_count, original_amount "
            "from finance.unconverted_lines order by all"
        )
        if rows := [row for row in rows if self.wants("missing rate", *row[:3])]:
            currencies, days, _, counts, _ = zip(*rows, strict=True)
            details = [
                f"{carrier} on {day}: {counted(count, 'line')} of {money(amount)} {currency}"
                for currency, day, carrier, count, amount in rows
            ]
            headline = (
                f"No exchange rate covers {counted(sum(counts), 'invoice line')} in {listed(sorted(set(currencies)))} "
                f"on {date_ranges(days)}. They are kept, and are booked and audited once it comes."
            )
            step = Step("Put a rate of that day, or of the seven before it, in inbox/exchange_rates/. Then:", ("run",))
            yield Finding("missing rate", "warn", headline, [step], details)


@contextmanager
def as_reader(home: Home, settings: Settings, now: datetime) -> Iterator[Survey]:
    """It never waits for a run, since a stuck one is among the things that it looks for."""
    with ExitStack() as stack:
        survey = Survey(home, settings, now, None)
        try:
            if home.catalog.exists():
                survey.record = stack.enter_context(read_record(home))
        except (WaybillError, duckdb.Error) as error:
            survey.unreadable = str(error)
        yield survey


def _is_open_elsewhere(home: Home) -> bool:
    """Asks for DuckDB's own lock on the file, for an instant in which no writer of ours can want it."""
    if os.name == "nt" or not home.warehouse.exists():
        return False
    import fcntl

    with suppress(OSError), FileLock(home.writer_lock, timeout=0), home.warehouse.open("r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False
