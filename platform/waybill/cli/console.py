"""Results go to standard output. Progress and warnings, which the rest of the product logs, go to standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from waybill.core.wording import printable

SECONDS_BETWEEN_PROGRESS_LINES = 3


class _Progress(logging.Handler):
    """On a terminal, one line that each step replaces. In a log file, a line every few seconds."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self._last_line_at = float("-inf")
        self._is_showing = False

    def emit(self, record: logging.LogRecord) -> None:
        text = printable(record.getMessage())
        if record.levelno >= logging.WARNING:
            warn(text)
        elif sys.stderr.isatty():
            # Wrapping is off while the line is written, so that erasing one line erases all of it.
            print(f"\r\x1b[K\x1b[?7l\x1b[2m{text} ...\x1b[0m\x1b[?7h", end="", file=sys.stderr, flush=True)
            self._is_showing = True
        elif time.monotonic() - self._last_line_at >= SECONDS_BETWEEN_PROGRESS_LINES:
            print(f"{text} ...", file=sys.stderr, flush=True)
            self._last_line_at = time.monotonic()

    def erase(self) -> None:
        if self._is_showing:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._is_showing = False


_progress = _Progress()


@contextmanager
def progress() -> Iterator[None]:
    logger = logging.getLogger("waybill")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(_progress)
    try:
        yield
    finally:
        _progress.erase()
        logger.removeHandler(_progress)


def say(*lines: str) -> None:
    _progress.erase()
    for line in lines:
        print(printable(line), flush=True)


def warn(text: str) -> None:
    _progress.erase()
    print(printable(text), file=sys.stderr, flush=True)
