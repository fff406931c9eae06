"""Progress through work that comes in batches."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")


def counting(items: Sequence[_Item], doing: str) -> Iterator[_Item]:
    """Logs such as `Comparing batch 3 of 12, about 4 min left`. A single item is not worth a line."""
    started = time.monotonic()
    for done, item in enumerate(items):
        if len(items) > 1:
            left = (time.monotonic() - started) / done * (len(items) - done) if done else 0
            estimate = f", about {left / 60:.0f} min left" if left >= 90 else f", about {left:.0f} s left"
            log.info("%s %d of %d%s", doing, done + 1, len(items), estimate if done else "")
        yield item
