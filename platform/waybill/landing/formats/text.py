"""Find a text file's encoding, and give its content as blocks of whole lines: UTF-8, each ending in LF.

A byte that the encoding can't explain becomes NUL, so that it costs one row and not the file.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.containers import USABLE_FORMATS

BLOCK_BYTES = 128 * 1024
HEAD_BYTES = 64 * 1024
HEAD_LINES = 2_000
DAMAGE = "\0"
BLANKS = " \t\n\r\v\f\x1a\x85\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
"""What trimming removes: spaces of each width, and the invisible marks that pasted text brings along."""

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
ASCII = bytes(range(128))
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0e-\x19]")
OTHER_CODE_PAGE = re.compile(rb"[A-Za-z][\x81\x86-\x90\x9d\x9f\xa3\xa5\xb3\xb9\xbc\xbe\xbf][a-z]|\xa3[a-z\xe0-\xff]{2}")
"""Letters of Central European and Mac text that Windows-1252 would show as a sign or a capital inside a word."""
MARKUP = re.compile(r"<(!doctype|!--|\?xml|(html|head|body|script|meta|table|div|title|h1|p|a|center)[\s>])", re.I)

codecs.register_error("waybill_damage", lambda error: (DAMAGE, error.end))  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str
    is_clean_utf8: bool
    head: str
    """The start of the text, without leading blanks."""

    def blocks(self) -> Iterator[bytes]:
        rest = b""
        for number, piece in enumerate(self._pieces()):
            block = rest + (piece if number else piece.removeprefix(codecs.BOM_UTF8))
            held = b""
            if b"\r" in block:
                if block.endswith(b"\r"):  # Its LF may open the next piece.
                    block, held = block[:-1], b"\r"
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = block.rfind(b"\n") + 1
            if (block.find(b"\n") if end else len(block)) > limits.LINE_BYTES:
                raise FileRefusedError(
                    f"it has a line longer than the limit of {limits.size_text(limits.LINE_BYTES)}. "
                    "Export it with one row to a line."
                )
            rest = block[end:] + held
            if end:
                yield block[:end]
        if rest := rest.rstrip(b"\x1a"):  # DOS ends a file with Ctrl-Z.
            yield rest.removesuffix(b"\r") + b"\n"

    def head_lines(self) -> list[str]:
        """Enough lines to find the header in."""
        lines: list[str] = []
        size = 0
        for block in self.blocks():
            lines += lines_of(block)
            if len(lines) >= HEAD_LINES or (size := size + len(block)) > limits.LINE_BYTES:
                break
        return lines[:HEAD_LINES]

    def _pieces(self) -> Iterator[bytes]:
        if self.is_clean_utf8:
            return _read(self.path)
        return (piece.encode(errors="replace") for piece in _decode(self.path, self.encoding, "waybill_damage"))


def lines_of(block: bytes) -> list[str]:
    return block.decode().split("\n")[:-1]


def open_text(path: Path, encoding: str | None, encoding_remedy: str) -> Text:
    """A byte order mark outranks `encoding`, and so does a file that is sound UTF-8."""
    with path.open("rb") as file:
        start = file.read(HEAD_BYTES)
    marked = next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)
    found = marked or _wide_encoding(start)
    is_clean = found in (None, "utf-8") and _is_utf8(path)
    found = found or ("utf-8" if is_clean else encoding)
    try:
        head = start.decode(found or "latin-1", "replace").lstrip(BLANKS)
    except UnicodeError:
        raise FileRefusedError(f"it is not {found} text. {encoding_remedy}") from None
    if len(CONTROL_CHARACTERS.findall(head.rstrip(DAMAGE) or head, 0, 1024)) > max(2, min(len(head), 1024) // 20):
        raise FileRefusedError(f"it is binary data, not a table. {USABLE_FORMATS}")
    if MARKUP.match(head):
        raise FileRefusedError(f"it is a web page or XML, not a table; a login page, perhaps. {USABLE_FORMATS}")
    return Text(path, found or _narrow_encoding(path, encoding_remedy), is_clean, head)


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, max(BLOCK_BYTES, 4)), b"")


def _decode(path: Path, encoding: str, errors: str) -> Iterator[str]:
    return codecs.iterdecode(_read(path), encoding, errors)


def _wide_encoding(start: bytes) -> str | None:
    """UTF-16 without a mark: in a table, mostly ASCII, every other byte is zero."""
    even, odd = start[0:1024:2], start[1:1024:2]
    for zeros, letters, name in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and letters.count(0) <= len(letters) / 10:
            return name
    return None


def _is_utf8(path: Path) -> bool:
    try:
        for _ in _decode(path, "utf-8", "strict"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def _narrow_encoding(path: Path, encoding_remedy: str) -> str:
    """Choose between UTF-8 with some damage and Windows-1252, by the whole file."""
    sound = broken = in_runs = 0
    is_foreign = False
    for piece in _decode(path, "utf-8", "surrogateescape"):
        if not piece.isascii():
            raw = piece.encode(errors="surrogateescape")
            intact = piece.encode(errors="ignore")
            broken += len(raw) - len(intact)
            sound += len(intact.translate(None, ASCII))
            in_runs += sum(map(len, re.findall(rb"[\x80-\xff]{4,}", raw)))
            is_foreign = is_foreign or bool(OTHER_CODE_PAGE.search(raw))
    # A code page seldom spells a UTF-8 character by chance, and Western words seldom have four accents in a row.
    if sound * 2 >= broken:
        return "utf-8"
    if is_foreign or in_runs * 3 > broken + sound:
        raise FileRefusedError(f"it is neither UTF-8 nor Western European Windows text. {encoding_remedy}")
    return "cp1252"
