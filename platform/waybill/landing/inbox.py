"""Finds the files in the inbox and takes private copies of them. It never writes there."""

import hashlib
import logging
import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.core.home import Home
from waybill.landing.formats import limits

log = logging.getLogger(__name__)

SETTLE_SECONDS = 0.5
"""A file written more recently than this is watched for the rest of that time, to see whether it is still growing."""


class StillGrowingError(Exception):
    """The file changed or went away while it was read."""


@dataclass(frozen=True)
class InboxFile:
    location: Path
    path: str
    """Under inbox/, with forward slashes."""
    status: os.stat_result

    @property
    def stamp(self) -> str:
        """Changes whenever the content does, even if a copying tool puts the old modification time back."""
        return _stamp(self.status)

    @property
    def source(self) -> str:
        folder, *rest = self.path.split("/")
        return rest[0] if folder == "events" and len(rest) > 1 else folder

    def copy_to(self, target: Path) -> str:
        """Returns the SHA-256 of the copy."""
        if self.status.st_size > limits.FILE_BYTES:
            raise FileRefusedError(f"it is larger than {limits.size_text(limits.FILE_BYTES)}. Split it into parts.")
        time.sleep(min(max(SETTLE_SECONDS - (time.time() - self.status.st_mtime), 0), SETTLE_SECONDS))
        digest = hashlib.sha256()
        with target.open("wb") as copy:
            for block in self._blocks():
                digest.update(block)
                copy.write(block)
        return digest.hexdigest()

    def _blocks(self) -> Iterator[bytes]:
        try:
            with self.location.open("rb") as file:
                while file.tell() <= self.status.st_size and (block := file.read(1 << 20)):
                    yield block
            if _stamp(self.location.stat()) != self.stamp:
                raise StillGrowingError
        except FileNotFoundError:
            raise StillGrowingError from None
        except OSError as error:
            raise FileRefusedError(f"it can't be read ({error.strerror}). Check its permissions.") from None


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower().endswith((".tmp", ".part"))


def find_files(home: Home, folder: str) -> list[InboxFile]:
    """The files under one folder of the inbox, in order of path."""
    return sorted(_walk(home.inbox / folder, folder, frozenset()), key=lambda file: file.path)


def _walk(folder: Path, path: str, above: frozenset[Path]) -> Iterator[InboxFile]:
    if (real := folder.resolve()) in above:
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not is_ignored(entry.name)]
    except FileNotFoundError:
        return
    except OSError as error:
        log.warning("inbox/%s can't be listed (%s), so nothing in it was loaded.", path, error.strerror)
        return
    for entry in entries:
        # A name that is not UTF-8 is recorded with its odd bytes spelled out.
        name = os.fsencode(entry.name).decode(errors="backslashreplace")
        try:
            status = entry.stat()
        except OSError as error:
            log.warning("inbox/%s/%s was passed over: %s.", path, name, error.strerror)
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(Path(entry.path), f"{path}/{name}", above | {real})
        elif stat.S_ISREG(status.st_mode):
            yield InboxFile(Path(entry.path), f"{path}/{name}", status)
