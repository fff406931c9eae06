"""Tell a file's format from its first bytes, and take it out of gzip and zip."""

import errno
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import DAMAGE, Text

FOREIGN_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (xls), or one with a password",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"SQLite format 3\0": "an SQLite database",
    b"-----BEGIN PGP": "encrypted with PGP",
}
FOREIGN_PARTS = {
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "meta-inf/manifest.xml": "an OpenDocument file",
    "[content_types].xml": "an Office document, but no workbook",
}
USABLE_FORMATS = "Send CSV, JSON, X12, EDIFACT, Parquet or xlsx, or give its source a reader."
GZIP_LAYERS = 2
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0e-\x19]")
MARKUP = re.compile(r"<(!doctype|!--|\?xml|(html|head|body|script|meta|table|div|title|h1|p|a|center)[\s>])", re.I)
LITTER = re.compile(r"(.*/)?(__macosx/.*|\.[^/]*|~\$[^/]*|thumbs\.db|desktop\.ini|_success|)", re.S)
"""What an archiver packs beside the files: folders, and the notes that systems leave in them."""


@dataclass(frozen=True)
class Content:
    path: Path
    kind: Literal["text", "parquet", "xlsx", "zip", "foreign"]
    description: str = ""

    def check_is_usable(self) -> None:
        if self.kind == "foreign":
            raise FileRefusedError(f"it is {self.description}. {USABLE_FORMATS}")


def unpack(path: Path, scratch: Path, limit_bytes: int | None = None) -> Content:
    """`limit_bytes` lowers the limits on both the file and its content."""
    if path.stat().st_size > (limit := limit_bytes or limits.FILE_BYTES):
        raise FileRefusedError(f"it is larger than the limit of {size(limit)}. Split it.")
    packed_bytes = path.stat().st_size
    for layer in range(GZIP_LAYERS + 1):
        with path.open("rb") as file:
            head = file.read(512)
        if not head.startswith(b"\x1f\x8b"):
            return _content(path, head)
        if layer < GZIP_LAYERS:
            path = _gunzip(path, scratch / f"unpacked-{layer}", packed_bytes, limit_bytes or limits.UNPACKED_BYTES)
    raise FileRefusedError("it is packed with gzip three times or more. Pack it once.")


def check_unpacked_size(packed_bytes: int, unpacked_bytes: int, limit_bytes: int) -> None:
    if unpacked_bytes > limit_bytes:
        raise FileRefusedError(f"it unpacks to more than the limit of {size(limit_bytes)}. Split it.")
    if unpacked_bytes > max(limits.PACKING_GRACE_BYTES, packed_bytes * limits.PACKING_RATIO):
        raise FileRefusedError(
            f"it unpacks to more than the limit of {limits.PACKING_RATIO} times its size. "
            "If it is sound, send it as plain CSV."
        )


def check_is_a_table(text: Text) -> None:
    head = text.head
    if len(CONTROL_CHARACTERS.findall(head.rstrip(DAMAGE) or head, 0, 1024)) > max(2, min(len(head), 1024) // 20):
        raise FileRefusedError(f"it is binary data, not a table. {USABLE_FORMATS}")
    if MARKUP.match(head):
        raise FileRefusedError(f"it is a web page or XML, not a table; a login page, perhaps. {USABLE_FORMATS}")


def part_name(member: zipfile.ZipInfo) -> str:
    """Some Windows programs write a path in a zip with backslashes."""
    return member.filename.replace("\\", "/").lstrip("/")


@contextmanager
def open_zip(path: Path, what: str = "zip") -> Iterator[zipfile.ZipFile]:
    damaged = FileRefusedError(f"its {what} is damaged or cut short. Ask for the file again.")
    with path.open("rb") as file:  # The count is at the end, and the list that it counts can take long to read.
        file.seek(max(0, path.stat().st_size - 70_000))
        _, is_closed, end = file.read().rpartition(b"PK\x05\x06")
    if is_closed and int.from_bytes(end[6:8], "little") > limits.ZIP_FILES and len(end) >= 18:
        raise FileRefusedError(f"it holds more files than the limit of {limits.ZIP_FILES:,}. Split it.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except NotImplementedError as error:
        raise FileRefusedError(f"its {what} is packed in a rare way ({error}). Pack it with Deflate.") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError):
        raise damaged from None
    except OSError as error:
        if error.errno not in (errno.EINVAL, None):  # A damaged index points outside the file. A full disk is not that.
            raise
        raise damaged from None


def files_of(path: Path, target: Path, limit_bytes: int, is_reversed: bool = False) -> Iterator[str]:
    """Put each file of a zip at `target` in turn, in name order, and give its name. No name is ever used as a path."""
    with open_zip(path) as archive:
        members = [member for member in archive.infolist() if not LITTER.fullmatch(part_name(member).lower())]
        if not members:
            raise FileRefusedError("it is a zip with no file in it. Ask for the file again.")
        if any(member.flag_bits & 1 for member in members):
            raise FileRefusedError("it is a zip with a password. Ask for one without, or unpack it into the inbox.")
        check_unpacked_size(path.stat().st_size, sum(member.file_size for member in members), limit_bytes)
        for member in sorted(members, key=part_name, reverse=is_reversed):
            with archive.open(member) as source, target.open("wb") as out:
                while block := source.read(limits.MIB):
                    out.write(block)
            yield part_name(member)


def _content(path: Path, head: bytes) -> Content:
    if head.startswith((b"PAR1", b"PARE")) and not head[4:8].decode("latin-1").isprintable():
        return Content(path, "parquet")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        is_office = re.search(rb"xl[/\\]|\[Content_Types\]|_rels[/\\]|docProps", head[30:80])
        with open_zip(path, "workbook" if is_office else "zip") as archive:
            names = {part_name(member).lower() for member in archive.infolist()}
        if "xl/workbook.xml" in names:
            return Content(path, "xlsx")
        other = next((name for part, name in FOREIGN_PARTS.items() if part in names), "")
        return Content(path, "foreign" if other else "zip", other)
    other = next((name for magic, name in FOREIGN_FORMATS.items() if head.startswith(magic)), "")
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:100]:
        other = "a tar archive"
    return Content(path, "foreign" if other else "text", other)


def _gunzip(path: Path, target: Path, packed_bytes: int, limit_bytes: int) -> Path:
    try:
        with path.open("rb") as packed, gzip.open(packed) as source, target.open("wb") as out:
            while block := source.read(limits.MIB):
                out.write(block)
                check_unpacked_size(min(packed.tell(), packed_bytes), out.tell(), limit_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileRefusedError(f"its gzip data is damaged or cut short ({error}). Ask for the file again.") from None
    return target
