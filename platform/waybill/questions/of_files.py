"""The questions that one file raises by itself, which its reader finds."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator

from waybill.core.columns import FEEDS, feed_of
from waybill.core.doubts import Doubt
from waybill.core.wording import listed
from waybill.landing.formats.headings import pattern_for_charges
from waybill.landing.formats.wording import shown
from waybill.questions.model import Answer, Case, Kind, Trial

HABIT_FILES = 10
"""A source ends its last lines if this many of its latest files all did."""
MEANINGS = {
    "currency": ("a currency", "Read it as the currency of each row's amounts."),
    "zone": ("a time zone", "Read each event's time in the zone that it names."),
    "clock": ("a time of day", "Join it to each event's date, which otherwise stands for midnight."),
    "deletion": ("a deletion mark", "Take back each row that it marks."),
    "lead": ("the first piece of each shipment", "Audit the pieces of a shipment together."),
}


def read_with_the_file(trial: Trial, kind: str) -> Iterator[Doubt]:
    for reading_id, doubts in trial.writer.warehouse.rows(
        "select reading_id, doubts from raw.readings where doubts != '[]' order by reading_id"
    ):
        if reading_id in trial.new:
            yield from (
                Doubt(**each | {"reading_id": reading_id}) for each in json.loads(doubts) if each["kind"] == kind
            )


def _ignored_column(case: Case) -> str:
    [meaning, *_] = case.details("meaning")
    return (
        f"Nothing reads the column {shown(case.subject)}, but it looks like {MEANINGS[meaning][0]}, "
        "and its values would change the result. Should it be read?"
    )


def _read_or_ignore(case: Case) -> list[Answer]:
    meaning, settings = (case.doubts[0].details[name] for name in ("meaning", "settings"))
    effect = MEANINGS[meaning][1]
    if meaning == "deletion" and feed_of(case.source or "") == "costs":
        effect = "Read each line that it marks as 0, which takes its charge back."
    elif meaning == "deletion" and "where" in settings:
        effect = "Leave out each row that it marks."
    return [
        Answer("read", effect, settings, case.source),
        Answer("ignore", "Load the rows as if it were not there.", {"ignore_columns": [case.subject]}, case.source),
    ]


def _cut_files(trial: Trial, kind: str) -> Iterator[Doubt]:
    """A file without its last line end waits if its last cell looks cut, or if that is unlike its source."""
    doubts = defaultdict(list)
    for doubt in read_with_the_file(trial, kind):
        doubts[doubt.reading_id].append(doubt)
    if not doubts:
        return
    habits: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=HABIT_FILES))
    for reading_id, has_its_end in trial.writer.warehouse.rows(
        "select reading_id, has_last_line_end from raw.reading_states inner join raw.readings using (reading_id) "
        "where is_live and has_last_line_end is not null order by delivery_order"
    ):
        habit = habits[trial.files[reading_id].source]
        found = [doubt for doubt in doubts[reading_id] if doubt.details["looks_cut"] or (habit and all(habit))]
        yield from found
        if not found:
            habit.append(has_its_end)


def _cut_file(case: Case) -> str:
    looks_cut = any(case.details("looks_cut"))
    sign = "its last cell looks cut short" if looks_cut else f"the earlier files of {case.source} had one"
    return (
        f"A file stops without a line end, and {sign}. Its upload may have broken off. "
        "If so, have it sent again: the whole file replaces it and ends this question. Or is it whole?"
    )


def _whole(case: Case) -> list[Answer]:
    effect = "Load it as it is, and every later file of this source that lacks its last line end."
    return [Answer("whole", effect, {"last_line": "whole"}, case.source)]


def _amounts_in_heading(case: Case) -> str:
    return (
        "An invoice has amounts above its header that its lines don't add up to. "
        "Unless they are read, the invoice is booked without them. Can they be ignored?"
    )


def _add_or_ignore(case: Case) -> list[Answer]:
    answers = [Answer("true", "Ignore the heading, and book only the lines.", {"ignore_heading": True}, case.source)]
    if labels := list(dict.fromkeys(label for doubt in case.doubts for label in doubt.details["labels"])):
        written = case.writer.settings.source(case.source or "").heading.get("amount")
        pattern = "|".join(filter(None, (written, pattern_for_charges(labels))))
        effect = f"Book {listed(map(shown, labels))} as more of the invoice's lines, here and in later files."
        answers.insert(0, Answer("add", effect, {"heading": {"amount": pattern}}, case.source))
    return answers


def _test_file(case: Case) -> str:
    return "An EDI file is flagged as a test. Some senders leave that flag on their real files. Should it count?"


def _load_or_leave(case: Case) -> list[Answer]:
    return [
        Answer("true", "Load this source's test files as real ones.", {"load_test_files": True}, case.source),
        Answer("false", "Leave out their rows, now and later.", {"load_test_files": False}, case.source),
    ]


KINDS = [
    Kind("cut_file", tuple(FEEDS), _cut_files, _cut_file, _whole),
    Kind("test_file", ("events", "costs"), read_with_the_file, _test_file, _load_or_leave),
    Kind("ignored_column", tuple(FEEDS), read_with_the_file, _ignored_column, _read_or_ignore),
    Kind("amounts_in_heading", ("costs",), read_with_the_file, _amounts_in_heading, _add_or_ignore),
]
