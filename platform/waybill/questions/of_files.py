"""The questions that one file raises by itself, which its reader finds."""

import json
from collections.abc import Iterator

from waybill.core.doubts import Doubt
from waybill.questions.model import Kind, Trial


def read_with_the_file(trial: Trial, kind: str) -> Iterator[Doubt]:
    for reading_id, doubts in trial.writer.warehouse.rows(
        "select reading_id, doubts from raw.readings where doubts != '[]' order by reading_id"
    ):
        if reading_id in trial.new:
            yield from (
                Doubt(**each | {"reading_id": reading_id}) for each in json.loads(doubts) if each["kind"] == kind
            )


KINDS: list[Kind] = []
