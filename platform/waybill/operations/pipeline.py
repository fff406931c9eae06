"""The steps of a load, in order. The command line, Dagster and the tests all run the same ones.

`load` calls them in turn, and Dagster calls each in a step of its own.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Final

from waybill import finance, questions
from waybill.core.columns import FEEDS
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.progress import stage
from waybill.landing import deliveries, readings
from waybill.operations import alerts, exports, stopping, upgrading
from waybill.operations.backfills import request_backfill as request_backfill
from waybill.publishing import announcing, gate, own_models
from waybill.publishing.reports import keys, versions
from waybill.transform import builds, candidate, definitions
from waybill.transform.project import load_project
from waybill.warehouse import catalog, disk
from waybill.warehouse.writer import Writer, open_writer

log = logging.getLogger(__name__)

REPORTS: Final = "reports"


@dataclass(frozen=True)
class Selection:
    """The parts of a load to run. Each is safe alone and in any order, since it finds its own unfinished work."""

    feeds: Collection[str] = (*FEEDS, REPORTS)
    reports: Collection[str] | None = None
    """The reports to land, where not all."""
    nodes: Collection[str] | None = None
    """The dbt nodes that may be built, where not all. One that is up to date never is."""
    writes_report_keys: bool = True
    publishes: bool = True

    def among(self, nodes: Collection[str]) -> list[str]:
        return [name for name in nodes if self.nodes is None or name in self.nodes]


EVERYTHING = Selection()


@dataclass
class Progress:
    """What a load has done so far, which stays true when a later step fails."""

    landed: dict[str, deliveries.Landing] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    """For each dbt node that was built."""
    report_keys: keys.Written | None = None
    is_raw_in_line: bool = False

    def note(self, build: builds.Build) -> None:
        self.seconds |= build.seconds
        build.raise_for_errors()


def load(
    writer: Writer, selection: Selection = EVERYTHING, progress: Progress | None = None, *, land: bool = True
) -> gate.Publication:
    """Reports and shipments don't depend on each other, so an error in one is raised once the other is done."""
    selection, progress = selection if land else replace(selection, feeds=()), progress or Progress()
    errors: list[Exception] = []

    def succeeds(part: Callable[[Writer, Selection, Progress], None]) -> bool:
        try:
            with step(writer):
                part(writer, selection, progress)
        except Exception as error:
            errors.append(error)
            return False
        return True

    has_landed = succeeds(land_files)
    succeeds(capture_reports)
    is_built = has_landed and succeeds(build_facts)
    with step(writer):
        publication = gate.Publication("unchanged", writer.published_version)
        if is_built and selection.publishes:
            publication = publish(writer)
        if errors:
            raise errors[0]
    return publication


def land_files(writer: Writer, selection: Selection, progress: Progress) -> None:
    if selection.feeds:
        stage("Reading the new files")
    for feed in sorted(FEEDS):
        if feed in selection.feeds:
            progress.landed[feed] = deliveries.land(writer, feed)
    if "events" in selection.feeds:
        questions.note_money_left_out(writer)


def capture_reports(writer: Writer, selection: Selection, progress: Progress) -> None:
    if REPORTS in selection.feeds:
        progress.landed[REPORTS] = deliveries.land(writer, REPORTS, selection.reports)
    if nodes := selection.among([node.name for node in load_project(writer.home).stage(versions.REPORTS.name)]):
        progress.note(versions.snapshot(writer, nodes))
    if selection.writes_report_keys:
        progress.report_keys = keys.write_missing(writer)


def _bring_raw_in_line(writer: Writer, progress: Progress) -> None:
    """With the settings, before anything is judged to be up to date."""
    if not progress.is_raw_in_line:
        stage("Working out and checking what changed")
        upgrading.read_old_files_again(writer)
        readings.follow_business_timezone(writer)
        readings.follow_currency(writer)
        questions.reconsider(writer)
        progress.is_raw_in_line = True


def build_carriers(writer: Writer, selection: Selection, progress: Progress) -> None:
    """The first part of `build_facts`, which does it too where it has not been done."""
    _bring_raw_in_line(writer, progress)
    carriers = {candidate.RANGES, *load_project(writer.home).ancestors([candidate.RANGES])}
    progress.note(candidate.build(writer, [name for name in candidate.nodes_to_build(writer) if name in carriers]))


def build_facts(writer: Writer, selection: Selection, progress: Progress) -> None:
    _bring_raw_in_line(writer, progress)
    is_due = True
    while is_due:
        progress.note(build_candidate(writer, selection.among(candidate.nodes_to_build(writer))))
        # Building the candidate is what finds its doubts. It is then built again, without the files that wait.
        if is_due := candidate.is_built(writer) and questions.ask(writer, questions.OF_FACTS):
            candidate.forget_checks(writer)
    if (selection.nodes is None or selection.publishes) and candidate.is_sound(writer):
        upgrading.check_the_restatement(writer)
        progress.note(own_models.build(writer))


def build_candidate(writer: Writer, nodes: Collection[str]) -> builds.Build:
    build = candidate.build(writer, nodes)
    if nodes and (failed := candidate.failed_checks(writer)):
        writer.record_outcome("blocked", "\n".join(map(str, failed)))
    return build


def publish(writer: Writer) -> gate.Publication:
    stage("Publishing")
    return gate.publish(writer)


def finish(writer: Writer, progress: Progress | None = None) -> None:
    """Ends every run, once, however it went. Each of these runs even if one before it fails."""
    writer.is_finished = True
    with ExitStack() as later:
        later.callback(alerts.send_new_findings, writer)
        later.callback(announcing.run_after_publish, writer)
        later.callback(catalog.write, writer)
        later.callback(lambda: writer.record_size(disk.stored_bytes(writer.home)))
        if outcome_of(writer)[1] != stopping.STOPPED:
            with step(writer):
                stage("Updating the books")
                (progress or Progress()).note(finance.refresh(writer))
                own_models.follow_the_books(writer)


@contextmanager
def session(
    home: Home, command: str, now: datetime | None = None, *, on_wait: Callable[[str], None] = log.warning
) -> Iterator[Writer]:
    """A writer whose run is finished on the way out, unless the caller has done that."""
    opening = open_writer(home, command, now, on_wait=on_wait)
    with ExitStack() as unlocked, alerts.reporting_refusal(home, opening) as writer:
        try:
            definitions.refresh_if_possible(writer)
            finance.follow_settings(writer)
            yield writer
        except BaseException as error:
            # Whatever stopped the run may stop this too, and the first error is the one to show.
            with suppress(Exception):
                if isinstance(error, WaybillError) and not outcome_of(writer)[0]:
                    writer.record_refusal(str(error))
                elif not writer.is_finished:
                    finish(writer)
            raise
        else:
            if not writer.is_finished:
                finish(writer)
        finally:
            exports.follow(writer, unlocked)


@contextmanager
def step(writer: Writer) -> Iterator[None]:
    """Records an error, or a signal to stop, as the run's outcome."""
    try:
        with stopping.on_signals():
            yield
    except BaseException as error:
        with suppress(Exception):
            cause = (str(error) or type(error).__name__) if isinstance(error, Exception) else stopping.STOPPED
            writer.record_outcome("failed", cause)
        raise


def outcome_of(writer: Writer) -> tuple[str | None, str]:
    """The run's outcome so far, if it has one, and the reasons, one to a line."""
    [(outcome, detail)] = writer.warehouse.rows(
        "select outcome, coalesce(detail, '') from control.runs where run_id = ?", writer.run_id
    )
    return outcome, detail
