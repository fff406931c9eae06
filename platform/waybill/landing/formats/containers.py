"""Tell a file's format from its first bytes, and take it out of gzip."""

import gzip
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits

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
}
USABLE_FORMATS = "Send CSV, TSV, JSON Lines, Parquet or xlsx, plain or in gzip."
GZIP_LAYERS = 2


@dataclass(frozen=True)
class Content:
    path: Path
    kind: Literal["text", "parquet", "xlsx"]


def unpack(path: Path, scratch: Path, limit_bytes: int | None = None) -> Content:
    """`limit_bytes` lowers the limits on both the file and its content."""
    if path.stat().st_size > (limit := limit_bytes or limits.FILE_BYTES):
        raise FileRefusedError(f"it is larger than the limit of {limits.size_text(limit)}. Split it.")
    for layer in range(GZIP_LAYERS + 1):
        with path.open("rb") as file:
            head = file.read(512)
        if not head.startswith(b"\x1f\x8b"):
            return Content(path, _kind(head))
        if layer < GZIP_LAYERS:
            path = _gunzip(path, scratch / f"unpacked-{layer}", limit_bytes or limits.UNPACKED_BYTES)
    raise FileRefusedError("it is packed with gzip three times or more. Pack it once.")


def check_unpacked_size(packed_bytes: int, unpacked_bytes: int, limit_bytes: int) -> None:
    if unpacked_bytes > limit_bytes:
        raise FileRefusedError(f"it unpacks to more than the limit of {limits.size_text(limit_bytes)}. Split it.")
    if unpacked_bytes > max(limits.PACKING_GRACE_BYTES, packed_bytes * limits.PACKING_RATIO):
        raise FileRefusedError(
            f"it unpacks to more than the limit of {limits.PACKING_RATIO} times its size. "
            "If it is sound, send it as plain CSV."
        )


def _kind(head: bytes) -> Literal["text", "parquet", "xlsx"]:
    if head.startswith(b"PAR1") and not head[4:8].decode("latin-1").isprintable():
        return "parquet"
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "xlsx"
    for magic, name in FOREIGN_FORMATS.items():
        if head.startswith(magic):
            raise FileRefusedError(f"it is {name}. {USABLE_FORMATS}")
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:100]:
        raise FileRefusedError(f"it is a tar archive. {USABLE_FORMATS}")
    return "text"


def _gunzip(path: Path, target: Path, limit_bytes: int) -> Path:
    try:
        with path.open("rb") as packed, gzip.open(packed) as source, target.open("wb") as out:
            while block := source.read(limits.MIB):
                out.write(block)
                check_unpacked_size(packed.tell(), out.tell(), limit_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileRefusedError(f"its gzip data is damaged or cut short ({error}). Ask for the file again.") from None
    return target
