"""How a run ends in Dagster: its outcome as a tag and, if readers were left behind, a failure with what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import shorten

import dagster as dg

from waybill.core.errors import WaybillError
from waybill.core.wording import listed
from waybill.operations import pipeline
from waybill.operations.findings import file_names
from waybill.operations.stopping import STOPPED
from waybill.questions import open_questions
from waybill.transform import checks
from waybill.warehouse.writer import Writer

OUTCOME_TAG, REASON_TAG = "waybill/outcome", "waybill/reason"

Context = dg.AssetExecutionContext | dg.OpExecutionContext

_VERDICTS = {"held": "Publication is held", "blocked": "Publication was blocked", "failed": "The run failed"}


@dataclass(frozen=True)
class Ending:
    outcome: str | None
    """None for a run that did not try to publish."""
    reason: str = ""
    advice: str = ""


def ending_of(writer: Writer) -> Ending:
    outcome, reason = pipeline.outcome_of(writer)
    advice = []
    if outcome == "failed":
        advice.append("Remove the cause, then launch the job `nightly_load`, which finishes the work.")
    if outcome == "blocked":
        advice.append(
            "A blocking check is never waived. Launch the job `rebuild` for its dates, `withdraw` for a wrong file, "
            "or `nightly_load` once the cause is mended."
        )
    if outcome == "held" and writer.warehouse.value("select count(*) from control.pause"):
        advice.append("To publish, launch the job `resume`.")
    if outcome == "held" and (holding := checks.failed(writer, "hold")):
        paths = file_names(writer.warehouse, [each for result in holding for each in result.delivery_ids])
        advice.append(
            f"If the data is wrong, launch the job `withdraw` for {listed(paths) or 'its file'}. "
            "If it is right, launch `accept`."
        )
    advice += (f"{question.headline} Launch the job `answer`." for question in open_questions(writer.warehouse))
    version = writer.published_version
    advice.append(f"Readers are on version {version}." if version else "Nothing is published yet.")
    return Ending(outcome, reason, " ".join(advice))


def tag(context: Context, ending: Ending) -> None:
    tags = {OUTCOME_TAG: ending.outcome, REASON_TAG: shorten(ending.reason, 200, placeholder=" ...")}
    context.instance.add_run_tags(context.run.run_id, {name: text for name, text in tags.items() if text})


def raise_unless_well(ending: Ending, error: BaseException | None = None) -> None:
    if ending.reason == STOPPED:
        raise dg.DagsterExecutionInterruptedError
    if ending.outcome in _VERDICTS:
        cause = f"{_VERDICTS[ending.outcome]}: {ending.reason.rstrip('.')}.\n{ending.advice}"
        # Only a fault of Waybill's own needs its traceback.
        raise dg.Failure(cause, allow_retries=False) from None if isinstance(error, WaybillError) else error
    if error:
        raise error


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
