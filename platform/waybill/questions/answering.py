"""An answer is a setting. This writes it into waybill.toml, and the load that follows does the rest."""

import re
import stat
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from waybill.core.errors import UsageError
from waybill.core.files import write_atomically
from waybill.core.settings import EVERY_SOURCE, parse_settings
from waybill.core.settings.sources import ANSWER_KEYS
from waybill.core.wording import command, listed
from waybill.questions import asking
from waybill.questions.kinds import KINDS
from waybill.questions.listing import open_questions
from waybill.questions.model import Answer
from waybill.warehouse.audit import log_action
from waybill.warehouse.writer import Writer

_OF_ONE_SOURCE = ("priority", "reissued_invoices", "lone_totals")


def answer(writer: Writer, question_id: int, name: str, by: str | None = None, all_sources: bool = False) -> str:
    """Returns what was written, in words."""
    chosen = _chosen(writer, question_id, name)
    section = chosen.source and writer.settings.section_of(chosen.source)
    if all_sources and section:
        if set(chosen.settings) - set(ANSWER_KEYS).difference(_OF_ONE_SOURCE):
            raise UsageError(f'The answer "{chosen.name}" fits only {chosen.source}, so give it for that source alone.')
        section = EVERY_SOURCE

    # Behind a link, the file that it points to.
    file = writer.home.settings_file.resolve()
    text = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    text = with_settings(text, {"sources": {section: chosen.settings}} if section else chosen.settings)
    settings = parse_settings(text, file)
    written = ", ".join(f"{key} = {_inline(value)}" for key, value in chosen.settings.items())
    written += f" under [sources.{tomlkit.key(section).as_string()}]" if section else ""
    with writer.warehouse.transaction():
        log_action(writer, "answer", f"question {question_id}: {written}", by=by)
        mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o600
        write_atomically(file, text.encode(), mode)
    writer.settings = settings
    return f"Wrote {written} in waybill.toml."


def _chosen(writer: Writer, question_id: int, name: str) -> Answer:
    keys = writer.warehouse.rows(
        "select kind, source, subject from control.questions "
        "where status = 'open' and cast(question_id as varchar) = ?",
        str(question_id),
    )
    if not keys:
        numbers = [str(question.question_id) for question in open_questions(writer.warehouse)]
        others = (
            f"The open ones are {listed(numbers, 20)}: `{command('status')}` shows them." if numbers else "None is."
        )
        raise UsageError(f"Question {question_id} is not open. {others}")
    case = asking.cases(writer, asking.stored_doubts(writer), asking.files_of(writer))[keys[0]]
    answers = KINDS[keys[0][0]].answers(case)
    by_name = {each.name.casefold(): each for each in answers} | {each.name: each for each in answers}
    if chosen := by_name.get(name) or by_name.get(name.strip().casefold()):
        return chosen
    choices = "".join(f"\n  {each.name}: {each.effect}" for each in answers)
    raise UsageError(f'"{name}" is no answer to question {question_id}. Give one of these:{choices}')


def with_settings(text: str, settings: Mapping[str, Any]) -> str:
    """The TOML with these merged in, and all else as it was."""
    wanted = tomllib.loads(text)
    # At the end of the file, a key would fall into whichever section above it is uncommented later.
    new_keys = {key: value for key, value in settings.items() if key not in wanted and not isinstance(value, Mapping)}
    text = re.sub(r"\A(?:(?:#.*\n)+\r?\n)?", lambda heading: heading[0] + tomlkit.dumps(new_keys), text)
    _merge(wanted, settings, deepcopy)
    # Among dotted keys a new [header] would swallow the keys after it, and there an inline table serves.
    for as_written in (deepcopy, lambda value: tomlkit.value(_inline(value))):
        with suppress(TOMLKitError, ValueError):
            _merge(document := tomlkit.parse(text), settings, as_written)
            if tomllib.loads(merged := document.as_string()) == wanted:
                return merged
    raise UsageError(f"waybill.toml is laid out so that this can't be added. Write it yourself: {_inline(settings)}")


def _merge(table: MutableMapping[str, Any], settings: Mapping[str, Any], as_written: Callable[[Any], Any]) -> None:
    for key, value in settings.items():
        if key in table and isinstance(value, Mapping):
            _merge(table[key], value, as_written)
        elif key in table and isinstance(value, list):
            table[key].extend([each for each in value if each not in table[key]])
        else:
            table[key] = as_written(value)


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{tomlkit.key(k).as_string()} = {_inline(each)}" for k, each in value.items()) + " }"
    return str(tomlkit.item(value).as_string())
