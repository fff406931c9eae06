"""How a run ends in Dagster: its outcome as a tag and, if anything was left behind, a failure with what to do."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import shorten

import dagster as dg

from waybill.core.errors import WaybillError
from waybill.operations.findings import MOST_DETAILS
from waybill.operations.stopping import STOPPED
from waybill.orchestration.checks import advice
from waybill.orchestration.names import Names
from waybill.publishing.holds import standing_pause
from waybill.questions import open_questions
from waybill.transform import checks
from waybill.warehouse.writer import Writer

OUTCOME_TAG, REASON_TAG = "waybill/outcome", "waybill/reason"
PARTIAL = "partial"

Context = dg.AssetExecutionContext | dg.AssetCheckExecutionContext | dg.OpExecutionContext

_VERDICTS = {
    "held": "Publication is held",
    "blocked": "Publication was blocked",
    "failed": "The run failed",
    PARTIAL: "The load is partial",
}


@dataclass(frozen=True)
class Ending:
    outcome: str | None
    """None for a run that did not try to publish."""
    reason: str = ""
    advice: str = ""


def ending_of(writer: Writer, run_id: str, landed: Collection[str] = (), may_be_partial: bool = True) -> Ending:
    """`run_id` is Dagster's, whose steps have several writers where each has a process. `landed` names feeds."""
    record, todo = writer.warehouse, []
    [(outcome, reason)] = record.rows(
        "select outcome, coalesce(detail, '') from control.runs "
        "where outcome is not null and (run_id = ? or ends_with(command, ?)) order by run_id desc limit 1",
        *(writer.run_id, run_id),
    ) or [(None, "")]
    questions = open_questions(record)
    if outcome in ("published", "unchanged") and may_be_partial:
        # A report's dead link only warns.
        unloaded = record.column(
            "select path || if(kind = 'file', ' was refused: ', ' cannot be read: ') || rtrim(cause, '.') || '.' "
            "from raw.unloaded where kind != 'link' and list_contains(?::varchar[], feed) order by path",
            list(landed),
        )
        if left_out := [*unloaded, *(question.headline for question in questions)]:
            more = [f"And {len(left_out) - MOST_DETAILS:,} more."] if len(left_out) > MOST_DETAILS else []
            outcome, reason = PARTIAL, "\n".join([*left_out[:MOST_DETAILS], *more])
            todo.append("All else is published.")
        if unloaded:
            todo.append("Mend that and launch the job `nightly_load`, or launch `withdraw` for a file.")
    if outcome == "failed":
        todo.append("Remove the cause, then launch the job `nightly_load`, which finishes the work.")
    if outcome == "blocked":
        todo += [
            "A blocking check is never waived.",
            *(advice(record, each) for each in checks.failed(writer, "block")),
        ]
    if outcome == "held":
        todo += (advice(record, each) for each in checks.failed(writer, "hold"))
    if outcome and (pause := standing_pause(record)):
        todo.append(f"{pause.rstrip('.')}. To publish, launch the job `resume`.")
        reason = reason or pause
    if questions:
        asked = "" if outcome == PARTIAL else " ".join(question.headline for question in questions)
        todo.append(f"{asked} The check files_loaded has each question. Launch the job `answer`.".strip())
    version = writer.published_version
    todo.append(f"Readers are on version {version}." if version else "Nothing is published yet.")
    return Ending(outcome, reason, " ".join(todo))


def tag(context: Context, ending: Ending) -> None:
    tags = {OUTCOME_TAG: ending.outcome, REASON_TAG: shorten(ending.reason, 200, placeholder=" ...")}
    context.instance.add_run_tags(context.run.run_id, {name: text for name, text in tags.items() if text})


def forget_inherited(context: Context) -> None:
    """A re-execution starts with its parent's tags. Dagster can blank a tag, but not remove it."""
    if inherited := {OUTCOME_TAG, REASON_TAG} & context.run.tags.keys():
        context.instance.add_run_tags(context.run.run_id, dict.fromkeys(inherited, ""))


def raise_unless_well(ending: Ending, names: Names, error: BaseException | None = None) -> None:
    if ending.reason == STOPPED:
        raise dg.DagsterExecutionInterruptedError
    if ending.outcome in _VERDICTS:
        cause = f"{_VERDICTS[ending.outcome]}: {ending.reason.rstrip('.')}.\n{names.say(ending.advice)}"
        # Only a fault of Waybill's own needs its traceback.
        raise dg.Failure(cause, allow_retries=False) from None if isinstance(error, WaybillError) else error
    if error:
        raise error


def causes_of(result: dg.ExecuteInProcessResult) -> str:
    """Why a run's steps failed, a line for each. That a load was partial is not among them."""
    errors = ((event.step_key, event.step_failure_data.error) for event in result.get_step_failure_events())
    return "\n".join(
        f"{step} failed: {(error.cause or error).message.strip()}"
        for step, error in errors
        if error and _VERDICTS[PARTIAL] not in error.message
    )


@contextmanager
def explaining(context: Context) -> Iterator[None]:
    """For what goes wrong outside a load's steps, such as a refused command or a home that can't be opened."""
    try:
        yield
    except Exception as error:
        tag(context, Ending("failed", str(error)))
        if isinstance(error, WaybillError):
            raise dg.Failure(str(error), allow_retries=False) from None
        raise
