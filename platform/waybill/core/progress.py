"""Says how far the work has come. It is all logged, and the command line and Dagster each show it in their own way.

Any other message at the level INFO says what is being done within the stage, such as the file being read.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Position:
    kind: Literal["stage", "node", "batch", "program", "note"]
    doing: str
    done: int = 0
    total: int | None = None


def position_of(record: logging.LogRecord) -> Position:
    return getattr(record, "position", None) or Position("note", record.getMessage())


def stage(doing: str) -> None:
    """Begins a stage, which lasts until the next. Name it in words that need no knowledge of Waybill."""
    log.info("%s", doing, extra={"position": Position("stage", doing)})


def node(doing: str, number: int, total: int) -> None:
    """A dbt node has started. It moves the stage's bar, and only --verbose and Dagster's log name it."""
    log.info("%s (%d of %d)", doing, number, total, extra={"position": Position("node", doing, number - 1, total)})


def program(doing: str) -> None:
    """Another program is about to run, and may write to the terminal."""
    log.info("%s", doing, extra={"position": Position("program", doing)})


def counting(items: Sequence[_Item], doing: str) -> Iterator[_Item]:
    """Logs such as `Comparing batch 3 of 12`. A single item is not worth a line."""
    for done, item in enumerate(items):
        if (total := len(items)) > 1:
            log.info("%s %d of %d", doing, done + 1, total, extra={"position": Position("batch", doing, done, total)})
        yield item
