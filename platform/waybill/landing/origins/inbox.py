"""Finds the files in the inbox and takes private copies of them. It never writes there."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from waybill.core.columns import folder_of, source_of
from waybill.core.errors import FileRefusedError
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.landing.origins.offers import (
    Copy,
    Offer,
    Outage,
    StillGrowingError,
    file_time,
    is_at_rest,
    is_ignored,
    let_settle,
)


def find(home: Home, folder: str, settings: Settings) -> Iterator[Offer | Outage]:
    return _visit(home.inbox / folder, folder, frozenset(), cache(lambda name: settings.source(name).ignore_files))


def _visit(
    location: Path, path: str, above: frozenset[Path], globs_of: Callable[[str], tuple[str, ...]]
) -> Iterator[Offer | Outage]:
    try:
        status = location.stat()
        names = (
            sorted((each.name, each.is_dir(follow_symlinks=False)) for each in os.scandir(location))
            if stat.S_ISDIR(status.st_mode)
            else []
        )
    except OSError as error:
        # A link to nowhere may be a share that is not mounted.
        if not isinstance(error, FileNotFoundError) or location.is_symlink():
            cause = f"{error.strerror}. Check its permissions, and that it is mounted."
            yield Outage("folder", source_of(f"{path}/"), path, cause)
        return
    if stat.S_ISREG(status.st_mode):
        copy_to = partial(_copy, location, status)
        size, modified_at = status.st_size, file_time(status.st_mtime)
        yield Offer("folder", source_of(path), path, copy_to, size, _stamp(status), location, modified_at=modified_at)
    elif names and (real := location.resolve()) not in above:
        for name, is_folder in names:
            # A name that is not UTF-8 is recorded with its odd bytes spelled out.
            spelled = os.fsencode(name).decode(errors="backslashreplace")
            source = source_of(inner := f"{path}/{spelled}")
            if not is_ignored(inner.removeprefix(f"{folder_of(source)}/"), globs_of(source), is_folder):
                yield from _visit(location / name, inner, above | {real}, globs_of)


def _stamp(status: os.stat_result) -> str:
    """Changes whenever the content does, even if a copying tool puts the old modification time back."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _copy(location: Path, status: os.stat_result, target: Path) -> Copy:
    stamp = _stamp(status) if is_at_rest(status.st_ctime) else None
    let_settle(status.st_mtime)
    digest = hashlib.sha256()
    with target.open("wb") as copy:
        for block in _blocks(location, status):
            digest.update(block)
            copy.write(block)
    return Copy(digest.hexdigest(), stamp)


def _blocks(location: Path, status: os.stat_result) -> Iterator[bytes]:
    try:
        with location.open("rb") as file:
            while file.tell() <= status.st_size and (block := file.read(1 << 20)):
                yield block
        if _stamp(location.stat()) != _stamp(status):
            raise StillGrowingError
    except FileNotFoundError:
        raise StillGrowingError from None
    except OSError as error:
        raise FileRefusedError(f"it can't be read ({error.strerror}). Check its permissions.") from None
