"""Tells whether a working file or folder is still as it was made. A seal beside it has its checksum.

The content is read again only when the file system shows that something has touched it, so a large file costs nothing.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from waybill.core.files import write_atomically


def seal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.seal")


def seal(path: Path) -> None:
    _note(path, checksum(path))


def is_intact(path: Path, *, renew: bool = True) -> bool:
    """One that is missing or was never sealed is not. With `renew`, one that was only copied is not read next time."""
    try:
        sealed, stamp = map(int, seal_of(path).read_text().split())
        if not path.exists() or ((is_touched := stamp != _stamp(path)) and sealed != checksum(path)):
            return False
    except (OSError, ValueError):
        return False
    if is_touched and renew:
        with suppress(OSError):
            _note(path, sealed)
    return True


def checksum(path: Path) -> int:
    """Of a file, or of a folder's files with their names. It is 0 where there is nothing."""
    value = 0
    for file in _files(path):
        value = zlib.crc32(os.fsencode(file.relative_to(path)), value)
        with file.open("rb") as content:
            while block := content.read(1 << 20):
                value = zlib.crc32(block, value)
    return value


def _note(path: Path, value: int) -> None:
    write_atomically(seal_of(path), f"{value} {_stamp(path)}\n".encode())


def _stamp(path: Path) -> int:
    marks = [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(os.stat, _files(path))]
    return zlib.crc32(repr(marks).encode())


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())
