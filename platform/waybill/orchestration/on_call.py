"""What the engineer on call does. Each becomes a job, whose run configuration is the command's arguments."""

from typing import Any

import dagster as dg
from pydantic import Field

from waybill.operations import on_call
from waybill.warehouse.writer import Writer

_BY, _REASON = "Who decided, for the log.", "Why, for the log."
_FILE = "Its path under inbox/, such as events/acme/0314.csv, or its id in quotes where a path has several."


class Resume(dg.Config):
    reason: str | None = Field(default=None, description=_REASON)
    by: str | None = Field(default=None, description=_BY)


class Pause(Resume):
    reason: str = Field(description=_REASON)


class Restore(Resume):
    file: str = Field(description=_FILE)


class Withdraw(Restore):
    reason: str = Field(description=_REASON)


class Decision(dg.Config):
    by: str = Field(description=_BY)
    reason: str = Field(description=_REASON)


class Accept(Decision):
    check: str | None = Field(default=None, description="Accept only this check, such as row_count_variance.")


class Answer(dg.Config):
    question_id: int = Field(description="From the failed check `files_loaded`, or the table `questions`.")
    answer: Any = Field(description="One of those that the question offers, such as delivered or true.")
    by: str | None = Field(default=None, description=_BY)
    all_sources: bool = Field(default=False, description="Give an answer about one source for every source.")


def pause(writer: Writer, config: Pause) -> str:
    """Holds publication until `resume`. Loads go on landing and checking, and readers keep their version."""
    return on_call.pause(writer, config.reason, config.by)


def resume(writer: Writer, config: Resume) -> str:
    """Lifts a pause, and publishes what has landed since."""
    return on_call.resume(writer, config.reason, config.by)


def accept(writer: Writer, config: Accept) -> str:
    """Waives the checks that hold publication, and publishes. Where none holds, it acknowledges the warnings."""
    return on_call.accept(writer, config.by, config.reason, config.check)


def answer(writer: Writer, config: Answer) -> str:
    """Answers a question: writes its setting into waybill.toml, and publishes the files that waited."""
    return on_call.answer(writer, config.question_id, str(config.answer), config.by, config.all_sources)


def withdraw(writer: Writer, config: Withdraw) -> str:
    """Takes a file out, as if it had never come, and publishes. `restore` undoes it."""
    return on_call.withdraw(writer, config.file, config.reason, config.by)


def restore(writer: Writer, config: Restore) -> str:
    """Puts a withdrawn file back in its old place, and publishes."""
    return on_call.restore(writer, config.file, config.reason, config.by)
