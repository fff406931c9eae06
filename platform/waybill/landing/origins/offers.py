"""What every origin gives the lander, be it a folder, a URL, a table or a report's link."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

Kind = Literal["folder", "url", "table", "link"]

AT_URL = " (URL)"
"""Ends the path of a place on a server."""
UNFINISHED = (".tmp", ".part", ".filepart", ".crdownload", ".partial")
MARKERS = (".ok", ".done", ".fin", ".sem")
SETTLE_SECONDS = 0.5
"""A file written more recently than this is watched for the rest of that time, to see whether it is still growing."""
COARSEST_FILE_CLOCK_SECONDS = 2
"""A file changed this recently could change again and keep its stamp, so its stamp is not remembered."""


class StillGrowingError(Exception):
    """The file changed or went away while it was read."""


class UnreachableError(Exception):
    """An origin can't be read this time. The message follows the words "can't be read: ", and holds no secret."""


@dataclass(frozen=True)
class Copy:
    sha256: str
    stamp: str | None = None
    """For as long as the origin shows this, it has these bytes."""
    is_last: bool = field(default=False, compare=False)
    """The origin may not give them again."""


@dataclass(frozen=True)
class Offer:
    """Bytes that may be a new delivery."""

    kind: Kind
    source: str
    path: str
    """Under inbox/, with forward slashes, or as if it were."""
    copy_to: Callable[[Path], Copy]
    size_bytes: int | None = None
    stamp: str | None = None
    location: Path | None = None
    """Where it is a file on this machine."""
    is_new: bool = False
    """It is known to be no repeat, even of equal bytes."""
    modified_at: datetime | None = None
    """UTC, without a zone."""


@dataclass(frozen=True)
class Outage:
    kind: Kind
    source: str
    path: str
    cause: str


def file_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def let_settle(changed_at: float) -> None:
    time.sleep(min(max(SETTLE_SECONDS - (time.time() - changed_at), 0), SETTLE_SECONDS))


def is_at_rest(changed_at: float, seen_at: float | None = None) -> bool:
    return (seen_at or time.time()) - changed_at > COARSEST_FILE_CLOCK_SECONDS


def is_ignored(path: str, globs: Iterable[str] = (), is_folder: bool = False) -> bool:
    """`path` starts in its source's folder. A glob matches that or the last name in it, in any letter case."""
    name = path.lower().rpartition("/")[2]
    return (
        name.startswith((".", "~$"))
        or name.endswith(UNFINISHED if is_folder else UNFINISHED + MARKERS)
        or any(fnmatchcase(text, glob.lower().rstrip("/")) for glob in globs for text in (name, path.lower()))
    )
