"""Runs the detectors on the files that are about to count, and keeps the questions in line with what they find.

A new file is on trial until it is first published. One that raises a doubt waits, and counts for nothing. When a
setting or a withdrawal changes, every waiting file is put on trial again, so an answer needs no code of its own.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable

from waybill.core.columns import source_of
from waybill.core.doubts import Doubt
from waybill.core.wording import listed
from waybill.landing import marks, readings
from waybill.questions import of_files
from waybill.questions.kinds import KINDS
from waybill.questions.model import Case, File, Trial
from waybill.transform import reference
from waybill.transform.state import fingerprint
from waybill.warehouse.records import insert
from waybill.warehouse.writer import Writer

OF_FACTS, OF_COSTS = ("events", "carriers", *reference.OF_A_VERSION), ("costs",)
"""The feeds that are judged together: those of a version, and those of the books."""

MOST_EXAMPLES = 3

_STILL_THERE = "is_latest and not is_withdrawn and not is_replaced and not is_refused"
_COUNTED = """
    select reading_id from published.readings where is_live
    union all select reading_id from finance.readings where is_live
"""


def reconsider(writer: Writer) -> None:
    """Put the waiting files on trial again, if anything has changed that could end a question."""
    warehouse = writer.warehouse
    gone = warehouse.rows(
        "select delivery_id, is_withdrawn, replaced_by from raw.deliveries "
        "where is_withdrawn or replaced_by is not null order by all"
    )
    answers = writer.settings.model_dump(exclude={"after_publish", "alerts", "checks", "reports", "warehouse"})
    # A restored file may have missed an answer.
    if (digest := fingerprint(answers, gone)) != warehouse.value("from control.judged_under"):
        readings.follow_answers(writer)
        with warehouse.transaction():
            marks.set_waiting(writer, _waiting(writer), False)
            warehouse.execute("delete from control.judged_under")
            warehouse.execute("insert into control.judged_under values (?)", digest)


def ask(writer: Writer, feeds: Collection[str]) -> bool:
    """Returns whether more files wait now. The others must then be judged again, without them."""
    warehouse, files = writer.warehouse, files_of(writer)
    on_trial = warehouse.column(
        "select reading_id from raw.reading_states "
        f"where is_live and not asks_nothing and list_contains(?, feed) and reading_id not in ({_COUNTED})",
        list(feeds),
    )
    trial = Trial(writer, {reading_id: files[reading_id] for reading_id in on_trial}, files)
    found = list(_detect(trial))
    waiting, before = _waiting(writer), stored_doubts(writer)
    kept = [each for each in before if each.reading_id in waiting or files[each.reading_id].feed not in feeds]
    if found or kept != before:
        with warehouse.transaction():
            marks.set_waiting(writer, [doubt.reading_id for doubt in found], True)
            _record(writer, sorted(kept + found, key=lambda doubt: doubt.reading_id), files)
    return bool(found)


def _waiting(writer: Writer) -> list[int]:
    return writer.warehouse.column(f"select reading_id from raw.reading_states where is_waiting and {_STILL_THERE}")


def _detect(trial: Trial) -> Iterable[Doubt]:
    feeds = {file.feed for file in trial.new.values()}
    kinds = [kind for kind in KINDS.values() if feeds.intersection(kind.feeds)]
    found = [doubt for kind in kinds for doubt in kind.detect(trial, kind.name) if doubt.reading_id in trial.new]
    # Rows that may have been misread say nothing about another file's.
    misread = {doubt.reading_id for doubt in found if KINDS[doubt.kind] in of_files.KINDS}
    return (
        doubt
        for doubt in found
        if doubt.other_reading_id in (None, doubt.reading_id)
        or not {doubt.reading_id, doubt.other_reading_id} & misread
    )


def files_of(writer: Writer) -> dict[int, File]:
    rows = writer.warehouse.rows(
        "select reading_id, feed, source, path from raw.readings inner join raw.deliveries using (delivery_id)"
    )
    return {
        reading_id: File(reading_id, feed, source_of(path) if feed == "costs" else source, path)
        for reading_id, feed, source, path in rows
    }


def stored_doubts(writer: Writer) -> list[Doubt]:
    return list(
        map(Doubt.model_validate_json, writer.warehouse.column("select doubt from control.doubts order by rowid"))
    )


def cases(writer: Writer, doubts: Iterable[Doubt], files: dict[int, File]) -> dict[tuple[str, str | None, str], Case]:
    """By kind, source and subject, in the order in which to ask them."""
    grouped = defaultdict(list)
    for doubt in sorted(doubts, key=lambda doubt: list(KINDS).index(doubt.kind)):
        source = files[doubt.reading_id].source if KINDS[doubt.kind].is_of_a_source else None
        grouped[doubt.kind, source, doubt.subject].append(doubt)
    return {key: Case(writer, key[1], key[2], each, files) for key, each in grouped.items()}


def _record(writer: Writer, doubts: list[Doubt], files: dict[int, File]) -> None:
    """A question keeps its number for as long as any file raises it."""
    warehouse = writer.warehouse
    warehouse.execute("delete from control.doubts")
    insert(warehouse, "control.doubts", [{"reading_id": d.reading_id, "doubt": d.model_dump_json()} for d in doubts])
    asked = {
        (kind, source, subject): (question_id, run_id)
        for kind, source, subject, question_id, run_id in warehouse.rows(
            "select kind, source, subject, question_id, run_id from control.questions where status = 'open'"
        )
    }
    last_id, rows = warehouse.value("select coalesce(max(question_id), 0) from control.questions"), []
    for key, case in cases(writer, doubts, files).items():
        question_id, run_id = asked.get(key) or (last_id := last_id + 1, writer.run_id)
        answers = KINDS[key[0]].answers(case)
        rows.append(
            {"question_id": question_id, "kind": key[0], "source": case.source, "subject": case.subject}
            | {"sources": listed(dict.fromkeys(files[doubt.reading_id].source for doubt in case.doubts), most=20)}
            | {"paths": json.dumps(list(dict.fromkeys(files[doubt.reading_id].path for doubt in case.doubts)))}
            | {"text": _text(key[0], case), "status": "open", "run_id": run_id}
            | {"answers": json.dumps([each.name for each in answers])}
            | {"effects": json.dumps([each.effect for each in answers])}
        )
    warehouse.execute("update control.questions set status = 'answered' where status = 'open'")
    insert(warehouse, "control.questions", rows, replacing="question_id")


def _text(kind: str, case: Case) -> str:
    examples = [f"{case.files[doubt.reading_id].path}, {text}" for doubt in case.doubts for text in doubt.examples]
    lines = [KINDS[kind].text(case), *(f"  {example}" for example in examples[:MOST_EXAMPLES])]
    stake = f"At stake: {case.stake_in_words}." if case.stake_in_words else "No money is at stake yet."
    return "\n".join([*lines, stake])
