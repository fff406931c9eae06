"""Give a text file's content as blocks of whole lines: UTF-8, each ending in LF.

A byte that the encoding can't explain becomes NUL, so that it costs one row and not the file.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits

BLOCK_BYTES = 128 * 1024
HEAD_BYTES = 64 * 1024
HEAD_LINES = 2_000
DAMAGE = "\0"
BLANKS = " \t\n\r\v\f\x1a\x85\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
"""What trimming removes: spaces of each width, and the invisible marks that pasted text brings along."""

UNICODE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
WESTERN = "cp1252"
GUESSED = "it is not Unicode, and was read as Windows-1252, which is a guess."
NOISE = 3
"""The library's usual 0.2 takes a table's signs and separators for noise. UTF-16 read as anything else scores 4."""
TO_THE_FIRST_ACCENT = re.compile(rb"(?:[\0-\x7f]{4})*+(?:.{4})*?...[\0-\x7f](?<=.{128})|.*", re.S)
"""Cuts a sample between two characters of any encoding, before a later damaged byte could spoil it."""

codecs.register_error("waybill_damage", lambda error: (DAMAGE, error.end))  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str

    @cached_property
    def head(self) -> str:
        """The start of the text, without leading blanks."""
        with self._open() as file:
            return file.read(HEAD_BYTES).lstrip(BLANKS)

    def pieces(self) -> Iterator[str]:
        """The text, cut anywhere."""
        with self._open() as file:
            yield file.read(BLOCK_BYTES).removeprefix("\ufeff")
            yield from iter(partial(file.read, BLOCK_BYTES), "")

    def blocks(self) -> Iterator[bytes]:
        with self._open() as file:
            text = file.read(BLOCK_BYTES).removeprefix("\ufeff")
            while text:
                block = (text + file.readline(limits.LINE_BYTES + 1)).encode(errors="replace")
                if not block.endswith(b"\n"):
                    block = block.rstrip(b"\x1a") + b"\n"  # DOS ends a file with Ctrl-Z.
                if len(block) - block.rfind(b"\n", 0, -1) - 2 > limits.LINE_BYTES:
                    raise FileRefusedError(
                        f"it has a line longer than the limit of {size(limits.LINE_BYTES)}. "
                        "Export it with one row to a line."
                    )
                yield block
                text = file.read(BLOCK_BYTES)

    def head_lines(self) -> list[str]:
        """Enough lines to find the header in."""
        lines: list[str] = []
        size = 0
        for block in self.blocks():
            lines += lines_of(block)
            if len(lines) >= HEAD_LINES or (size := size + len(block)) > limits.LINE_BYTES:
                break
        return lines[:HEAD_LINES]

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="waybill_damage")


def lines_of(block: bytes) -> list[str]:
    return block.decode().split("\n")[:-1]


def open_text(path: Path, stated: str | None, remedy: str) -> Text:
    """Unicode outranks the stated encoding, since a source's files may change to it without notice."""
    allowed = ["utf_8", stated or WESTERN, *UNICODE]
    matches = from_bytes(_sample(path), cp_isolation=allowed, threshold=NOISE, preemptive_behaviour=False)
    fitting = sorted((match.encoding for match in matches), key=lambda name: (name != "utf_8", name in UNICODE))
    try:
        text = Text(path, codecs.lookup(next(iter(fitting), stated or "none")).name)
        _ = text.head
    except (LookupError, UnicodeError):
        raise FileRefusedError(f"it is binary data, or text that is not {stated or 'Unicode'}. {remedy}") from None
    return text


def _sample(path: Path) -> bytes:
    """The library holds what it is given in memory, and plain ASCII tells it nothing."""
    with path.open("rb") as file:
        start = file.read(1024)
        file.seek(0)
        piece = next((piece for piece in iter(partial(file.read, HEAD_BYTES), b"") if not piece.isascii()), start)
        match = TO_THE_FIRST_ACCENT.match(piece if piece.isascii() else piece + file.read(HEAD_BYTES))
    return match[0] if match else start
