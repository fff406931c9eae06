"""What the engineer on call can do, from the command line or as a job. Each returns what to tell them.

All but `pause` are followed by a load of what has landed, which publishes the effect.
"""

from waybill import questions
from waybill.landing.withdrawals import set_withdrawn
from waybill.publishing import holds
from waybill.warehouse.writer import Writer


def pause(writer: Writer, reason: str, by: str | None = None) -> str:
    holds.pause(writer, reason, by)
    version = writer.published_version
    readers = f"Readers stay on version {version}" if version else "Nothing will be published"
    return f"Publication is paused. {readers} until `waybill resume`."


def resume(writer: Writer, reason: str | None = None, by: str | None = None) -> str:
    return "The pause is lifted." if holds.resume(writer, reason, by) else "Publication was not paused."


def accept(writer: Writer, by: str, reason: str, check: str | None = None) -> str:
    accepted = [f"Accepted {holds.subject_of(result)}." for result in holds.accept(writer, by, reason, check)]
    return "\n".join(accepted) or "No check holds or warns, so there is nothing to accept."


def answer(writer: Writer, question_id: int, name: str, by: str | None = None, all_sources: bool = False) -> str:
    return questions.answer(writer, question_id, name, by, all_sources)


def withdraw(writer: Writer, file: str, reason: str | None = None, by: str | None = None) -> str:
    return f"Withdrew {file}." if set_withdrawn(writer, file, True, reason, by) else f"{file} was already withdrawn."


def restore(writer: Writer, file: str, reason: str | None = None, by: str | None = None) -> str:
    return f"Restored {file}." if set_withdrawn(writer, file, False, reason, by) else f"{file} was not withdrawn."
