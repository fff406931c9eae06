"""Results go to standard output. Progress and warnings, which the rest of the product logs, go to standard error.

A terminal gets rich's styles and progress display. A pipe or a file gets the same words as plain, unwrapped lines.
rich is imported only to style something, since it takes longer to import than a small query takes to run.
"""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from waybill.core.progress import position_of
from waybill.core.wording import printable

if TYPE_CHECKING:
    from rich.console import Console

    from waybill.cli.display import Display

SECONDS_BETWEEN_NOTES = 5
"""Where progress comes as lines."""


@cache
def terminal(stderr: bool = False) -> "Console":
    """Users' text passes through it, so it reads no markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Progress(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.is_verbose = self.is_terminal_shared = False
        self._display: Display | None = None
        self._stage = ""
        self._last_line_at = float("-inf")

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            _write(record.getMessage(), "yellow", stderr=True)
            return
        position, text = position_of(record), printable(record.getMessage()).replace("\n", "\\n")
        if position.kind == "stage":
            if text == self._stage:
                return
            self._stage = text
        wants_lines = self.is_verbose or self.is_terminal_shared or not sys.stderr.isatty()
        if position.kind == "program":
            self.clear()
        elif not wants_lines and terminal(True).is_interactive:
            from waybill.cli.display import Display

            self._display = self._display or Display(terminal(True))
            self._display.show(position, text)
            return
        is_due = position.kind != "node" and time.monotonic() - self._last_line_at >= SECONDS_BETWEEN_NOTES
        if self.is_verbose or position.kind in ("stage", "program") or is_due:
            _write(f"{text} ...", stderr=True)
            self._last_line_at = time.monotonic()

    def clear(self) -> None:
        display, self._display, self._stage = self._display, None, ""
        if display:
            display.close()


_progress = _Progress()


@contextmanager
def progress() -> Iterator[None]:
    """Shows what the product logs meanwhile."""
    logger = logging.getLogger("waybill")
    before = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(_progress)
    try:
        yield
    finally:
        clear()
        _progress.is_verbose = _progress.is_terminal_shared = False
        logger.removeHandler(_progress)
        logger.setLevel(before[0])
        logger.propagate = before[1]


def set_verbose(is_verbose: bool) -> bool:
    _progress.is_verbose = is_verbose
    return is_verbose


def share_terminal() -> None:
    """Another program is about to write to it, so progress comes as lines from here on."""
    clear()
    _progress.is_terminal_shared = True


def clear() -> None:
    """Takes the progress display away, as must be done before a result is written."""
    _progress.clear()


def say(*lines: str, style: str = "") -> None:
    clear()
    if lines:
        _write("\n".join(lines), style)


def warn(text: str, style: str = "") -> None:
    clear()
    _write(text, style, stderr=True)


def _write(text: str, style: str = "", stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    if style and stream.isatty():
        terminal(stderr).print(printable(text), style=style)
    else:
        print(printable(text), file=stream, flush=True)
