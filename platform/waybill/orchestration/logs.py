"""Puts the product's warnings, and its progress every few seconds, into a run's log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SECONDS_BETWEEN_PROGRESS_LINES = 5


class _Relay(logging.Handler):
    def __init__(self, target: logging.Logger) -> None:
        super().__init__(logging.INFO)
        self._target, self._last_line_at = target, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING or time.monotonic() - self._last_line_at >= SECONDS_BETWEEN_PROGRESS_LINES:
            self._last_line_at = time.monotonic()
            # A history that can't be written, as on a full disk, must not end the step that had something to say.
            with suppress(Exception):
                self._target.log(record.levelno, record.getMessage())


@contextmanager
def relaying(target: logging.Logger) -> Iterator[None]:
    logger, relay = logging.getLogger("waybill"), _Relay(target)
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)
        logger.setLevel(level)
