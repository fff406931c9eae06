"""Tells the engineer on call of each finding, once. A problem with alerts never fails a load."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import datetime

import duckdb

from waybill.core import clock
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.wording import listed, printable
from waybill.operations.alerts.outbox import Outbox
from waybill.operations.alerts.sending import Severity
from waybill.operations.findings import Finding, by_urgency, of_error
from waybill.operations.survey import Survey, as_reader
from waybill.warehouse import disk
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

_TITLES = {
    "unsafe": "readers are not safe",
    "block": "publication is blocked",
    "fail": "the load needs attention",
    "hold": "publication is held",
}


def send_new_findings(writer: Writer) -> None:
    """As a run ends: one alert for all that is new, after any that could not be sent before."""
    try:
        problems = _alert(Survey(writer.home, writer.settings, writer.now, writer.warehouse), Survey.findings)
    except duckdb.Error as error:
        # The warehouse takes no more statements, as on a full disk.
        problems = report(writer.home, writer.settings, of_error("failed run", "The run failed.", str(error)))
    for problem in problems:
        log.warning("%s", problem)


@contextmanager
def reporting_refusal(home: Home, opening: AbstractContextManager[Writer]) -> Iterator[Writer]:
    """Enters `opening`, and alerts if it gives no writer. A mistake on the command line is only its typist's affair."""
    with ExitStack() as stack:
        try:
            writer = stack.enter_context(opening)
        except (WaybillError, OSError, duckdb.Error) as error:
            if not isinstance(error, UsageError):
                with suppress(WaybillError, OSError, duckdb.Error):
                    _report_refusal(home, error)
            if not isinstance(error, WaybillError) and home.private.is_dir():
                # DuckDB's own words for a full disk give no remedy.
                disk.require_room(home)
            raise
        yield writer


def _report_refusal(home: Home, error: Exception) -> None:
    """By the daemon's name for the cause, where it has one, so that the two send one alert between them."""
    settings = home.settings()
    with as_reader(home, settings, clock.real_now()) as survey:
        cause = survey.obstacle() or of_error("refused run", "The run could not start.", str(error))
        for problem in _alert(survey, lambda _: survey.once_a_day(cause)):
            log.warning("%s", problem)


def watch(home: Home, settings: Settings, now: datetime) -> list[str]:
    """The daemon's look between runs, for what time alone brings and what no run could report. Returns the problems."""
    with as_reader(home, settings, now) as survey:
        overdue = survey.overdue()
        # A run in progress will send its own findings, in one alert.
        problems = _alert(
            survey, lambda _: [*([] if survey.is_running else survey.findings()), *survey.once_a_day(overdue)]
        )
    return [overdue.headline, *problems] if overdue else problems


def report(home: Home, settings: Settings, finding: Finding) -> list[str]:
    """Something that the record can't show, at most once a day. Returns the problems."""
    return _alert(Survey(home, settings, clock.real_now(), None), lambda survey: survey.once_a_day(finding))


def send(home: Home, settings: Settings, now: datetime, find: Callable[[Survey], Iterable[Finding]]) -> None:
    """What is new of some findings that came about after a run had ended."""
    with as_reader(home, settings, now) as survey:
        for problem in _alert(survey, find):
            log.warning("%s", problem)


def _alert(survey: Survey, find: Callable[[Survey], Iterable[Finding]]) -> list[str]:
    if not survey.settings.alerts.urls:
        return []
    with Outbox(survey.home).locked() as outbox:
        runs = [str(started_at) for (started_at,) in survey.rows("select started_at from control.runs")]
        named = outbox.named(set(runs)) | {key for (key,) in survey.rows("select fingerprint from control.findings")}
        new: set[str] = set()

        def is_new(*identity: object) -> bool:
            key = hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:32]
            if is_wanted := bool(identity) and key not in named:
                new.add(key)
            return is_wanted

        survey.wants = is_new
        if findings := by_urgency(find(survey)):
            severity: Severity = "warning" if findings[0].level == "warn" else "failure"
            outbox.post(*_compose(survey, findings), new, severity, max(runs, default=""))
        return outbox.send(survey.settings.alerts.urls)


def _compose(survey: Survey, findings: list[Finding]) -> tuple[str, list[str]]:
    """The title, and texts from the whole to the shortest. Each has the command to type."""
    suffix, topics = ("--home", survey.home.root), listed(dict.fromkeys(finding.topic for finding in findings))
    paragraphs = ["\n".join(finding.lines(suffix)) for finding in findings]
    if (version := survey.value("select coalesce(max(version), 0) from published.versions")) is not None:
        paragraphs.append(f"Readers are on version {version}." if version else "Nothing is published yet.")
    first, more = findings[0], "`waybill status` says more."
    texts = (
        "\n\n".join(paragraphs),
        "\n".join([*(f"{finding.headline}\n  {finding.action(suffix)}" for finding in findings), more]),
        f"{first.action(suffix)}\n{first.headline[:200]}\n{more}",
    )
    state = _TITLES.get(first.level)
    return f"Waybill: {state} ({topics})" if state else f"Waybill warns: {topics}", list(map(printable, texts))
