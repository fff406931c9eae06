"""`verify`: computes everything again from the raw bytes, and holds what the home keeps against it.

The writer's lock is held only while the records are copied. The rest reads files that never change, so a load can run
meanwhile. All work is done in private/verify/, which is removed afterwards.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.wording import size
from waybill.evidence.access import attach_private, workspace
from waybill.evidence.verification import catalog, change_log, recomputed, records, stored_files
from waybill.evidence.verification.findings import Findings
from waybill.evidence.verification.replay import replay
from waybill.warehouse import disk, views
from waybill.warehouse.writer import writer_lock

log = logging.getLogger(__name__)

_ROOM_PER_WAREHOUSE_BYTE = 3
"""A second warehouse, all of it also as one change set, and what sorting that spills."""


@dataclass(frozen=True)
class Verification:
    version: int
    findings: Findings


def verify(home: Home) -> Verification:
    if not home.require().warehouse.exists():
        if home.catalog.exists():
            raise WaybillError(f"{home.warehouse} is missing. Restore it from a backup before the next run.")
        raise WaybillError(f"Nothing has run in {home.root} yet. Run `waybill run`.")
    findings = Findings()
    with _scratch(home) as folder:
        _require_room(home)
        with writer_lock(home), workspace(home, folder) as warehouse:
            log.info("Copying the records")
            attach_private(warehouse, home)
            version = records.copy(warehouse, home, folder)

        # Each database is closed before the next is opened, so that one memory limit holds for them all.
        with records.opened(home, folder) as kept:
            stored_files.check_statements(kept, home, findings)
            is_log_intact = stored_files.check_published(kept, home, findings)
            if is_log_intact:
                views.create_views(kept, home, version, temporary=False)
                kept.execute("checkpoint records")
            else:
                findings.skip("the change log and the facts", "a published file is not as it was written")
        with records.opened(home, folder) as kept:
            catalog.check(kept, home, folder, version, findings, with_views=is_log_intact)
            if is_log_intact:
                change_log.check(kept, home, version, findings)

        replayed = replay(home, folder, findings, with_facts=is_log_intact)
        if replayed:
            with records.opened(home, folder) as kept:
                recomputed.check(kept, home, replayed, version, findings)
    return Verification(version, findings)


def _require_room(home: Home) -> None:
    """A full disk would also stop a load that runs meanwhile."""
    needed = disk.RESERVE_BYTES + _ROOM_PER_WAREHOUSE_BYTE * home.warehouse.stat().st_size
    if (free := shutil.disk_usage(home.private).free) < needed:
        raise WaybillError(
            f"The disk of {home.root} has {size(free)} free, and computing it all again needs about {size(needed)}. "
            "Free some room, or verify a backup on another disk."
        )


@contextmanager
def _scratch(home: Home) -> Iterator[Path]:
    """In the home, whose disk has room for a warehouse. What a killed `verify` left is cleared by the next."""
    folder, lock = home.private / "verify", FileLock(home.private / "verify.lock")
    try:
        lock.acquire(timeout=0)
    except TimeoutError:
        log.warning("Waiting for another `waybill verify` on %s to finish.", home.root)
        lock.acquire(poll_interval=0.2)
    try:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
