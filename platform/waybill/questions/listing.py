"""The open questions, as the run's output, `status`, alerts and Dagster show them. A reader's connection serves too."""

import json
from dataclasses import dataclass

from waybill.core.wording import listed
from waybill.warehouse import Warehouse


@dataclass(frozen=True)
class Question:
    question_id: int
    kind: str
    paths: list[str]
    text: str
    effects: dict[str, str]
    """By the answer's name."""

    @property
    def headline(self) -> str:
        verb = "waits" if len(self.paths) == 1 else "wait"
        return f"Question {self.question_id} ({self.kind}): {listed(self.paths, most=3)} {verb} for an answer."


def open_questions(record: Warehouse) -> list[Question]:
    rows = record.rows(
        "select question_id, kind, paths, text, answers, effects from control.questions "
        "where status = 'open' order by question_id"
    )
    return [
        Question(number, kind, json.loads(paths), text, dict(zip(json.loads(names), json.loads(effects), strict=True)))
        for number, kind, paths, text, names, effects in rows
    ]
