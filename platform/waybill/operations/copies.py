"""A home in another place: a backup, or the home itself after a move."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.files import sync
from waybill.core.home import INBOX_FOLDERS, Home
from waybill.core.wording import size
from waybill.warehouse import catalog
from waybill.warehouse.disk import stored_bytes
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import open_writer, writer_lock

log = logging.getLogger(__name__)

_WORKING_FOLDERS = {"private/scratch", "private/dbt", "private/verify", "private/warehouse.duckdb.tmp"}


def write_catalog(home: Home, command: str, now: datetime | None = None) -> None:
    with open_writer(home, command, now, keeps_clock=False) as writer:
        catalog.write(writer)


def follow_move(home: Home) -> None:
    """The catalog names its files by absolute path, so other clients need it written again after a move.

    This is a courtesy of the reading commands, which work without it. So it never waits, and never fails.
    """
    with suppress(WaybillError, OSError, duckdb.Error):
        with read_published(home) as reader:
            has_moved = reader.value("select root from history.home") != str(home.root)
        if has_moved:
            with open_writer(home, "follow a move", on_wait=_give_up, keeps_clock=False) as writer:
                catalog.write(writer)


def _give_up(why: str) -> None:
    raise WaybillError(why)


def back_up(home: Home, destination: Path, with_inbox: bool = True, now: datetime | None = None) -> Home:
    """Make `destination` a home of its own, as this one stands between two runs."""
    backup = Home.locate(destination)
    if backup.root.is_relative_to(home.require().root):
        raise WaybillError(f"{backup.root} is inside the home. Name a folder outside it, best on another disk.")
    if backup.root.exists() and (not backup.root.is_dir() or any(backup.root.iterdir())):
        raise WaybillError(f"{backup.root} is not an empty folder. Name a new one: a backup never overwrites.")
    home.create()
    backup.root.mkdir(parents=True, exist_ok=True)
    if with_inbox and (free := shutil.disk_usage(backup.root).free) < (needed := stored_bytes(home)):
        raise WaybillError(f"{backup.root} has {size(free)} free, and the home takes {size(needed)}.")

    draft = backup.root / ".unfinished"
    try:
        # Most of a home never changes once written, so a load has to wait only for the second pass.
        for folder in (home.raw, home.published):
            _copy_tree(home, folder, draft)
        with writer_lock(home):
            for entry in home.root.iterdir():
                if entry != home.inbox:
                    _copy_tree(home, entry, draft)
        if with_inbox:
            _copy_tree(home, home.inbox, draft)
        for name in INBOX_FOLDERS:
            (draft / "inbox" / name).mkdir(parents=True, exist_ok=True)
        for path in [*draft.rglob("*"), draft]:
            sync(path)
        for entry in sorted(draft.iterdir(), key=lambda entry: entry.name in ("inbox", "waybill.toml", "private")):
            entry.rename(backup.root / entry.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    sync(backup.root)
    write_catalog(backup, "backup", now)
    return backup


def _copy_tree(home: Home, top: Path, draft: Path) -> None:
    for file in _files(home, top):
        name = file.relative_to(home.root)
        target = draft / name
        target.parent.mkdir(parents=True, exist_ok=True)
        # The inbox and Dagster's history go on changing, whoever holds the lock.
        with suppress(FileNotFoundError):
            if not file.is_relative_to(home.dagster) or not file.name.endswith((".db", ".db-wal", ".db-shm")):
                if not target.exists() or _stamp(target) != _stamp(file):
                    log.info("Copying %s", name)
                    shutil.copy2(file, target)
            elif file.suffix == ".db":
                with closing(sqlite3.connect(file)) as live, closing(sqlite3.connect(target)) as copy:
                    live.backup(copy)


def _files(home: Home, top: Path) -> Iterator[Path]:
    name = top.relative_to(home.root).as_posix()
    if name in _WORKING_FOLDERS or (name.startswith("private/") and name.endswith(".lock")):
        return
    if top.is_file():
        yield top
    elif top.is_dir() and not any(top.samefile(parent) for parent in top.parents):
        for entry in sorted(top.iterdir()):
            yield from _files(home, entry)


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
