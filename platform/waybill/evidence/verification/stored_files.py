"""Holds each file that must never change against the SHA-256 recorded when it was written."""

import hashlib
import logging
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import zstandard

from waybill.core.files import sha256_of
from waybill.core.home import Home
from waybill.core.wording import counted
from waybill.evidence.verification.findings import RECOVER, RESTORE_FILE, Fault, Findings
from waybill.landing import store
from waybill.warehouse import Warehouse, raw
from waybill.warehouse.files import REMADE_KINDS

log = logging.getLogger(__name__)


def check(kept: Warehouse, home: Home, findings: Findings) -> bool:
    """Returns whether the files behind raw and the fact can be trusted."""
    statements = kept.rows(
        "select name, sha256 from finance.statements union all from finance.claim_files order by name"
    )
    if statements:
        findings.record(
            f"{counted(len(statements), 'file')} of statements and claims: as written",
            (fault for name, sha256 in statements for fault in _faults(home, home.published / name, sha256)),
        )
    published = kept.rows("select name, sha256, kind from published.files where retired_at is null order by name")
    faults = [
        (kind, replace(fault, remedy=RECOVER) if kind in REMADE_KINDS else fault)
        for name, sha256, kind in published
        for fault in _faults(home, home.published / name, sha256)
    ]
    findings.record(f"{counted(len(published), 'published file')}: as written", (fault for _, fault in faults))
    delivered = kept.rows(
        "select sha256, arg_max(path, delivery_id) from raw.deliveries where sha256 is not null group by all order by 2"
    )
    is_raw_intact = findings.record(
        f"{counted(len(delivered), 'raw file')}: as delivered, and as read",
        [
            *(fault for sha256, path in delivered for fault in _raw_faults(home, sha256, path)),
            *(
                Fault(f"{raw.location(home, *reading).relative_to(home.root)} is missing or has changed.", RECOVER)
                for reading in raw.damaged(kept, home)
            ),
        ],
    )
    return is_raw_intact and all(kind == "report" for kind, _ in faults)


def _raw_faults(home: Home, sha256: str, path: str) -> Iterator[Fault]:
    """`path` is where the delivery came in the inbox."""
    stored = store.location(home, sha256)
    log.info("Checking the raw copy of %s", path)
    try:
        if _unpacked_sha256(stored) == sha256:
            return
        state = "is not what was delivered"
    except FileNotFoundError:
        state = "is missing"
    except OSError as error:
        state = f"can't be read ({error.strerror})"
    remedy = RESTORE_FILE
    with suppress(OSError):
        if sha256_of(home.inbox / path) == sha256:
            pack = shlex.join(["zstd", "-f", str(home.inbox / path), "-o", str(stored)])
            remedy = f"The inbox still has these bytes: run `{pack}`, or restore it from a backup."
    yield Fault(f"{stored.relative_to(home.root)}, the raw copy of {path}, {state}.", remedy)


def _faults(home: Home, file: Path, sha256: str) -> Iterator[Fault]:
    name = file.relative_to(home.root)
    log.info("Checking %s", name)
    try:
        if sha256_of(file) != sha256:
            yield Fault(f"{name} has been changed since it was written.", RESTORE_FILE)
    except FileNotFoundError:
        yield Fault(f"{name} is missing.", RESTORE_FILE)
    except OSError as error:
        yield Fault(f"{name} can't be read ({error.strerror}).", "Check its permissions and the disk.")


def _unpacked_sha256(stored: Path) -> str | None:
    """None unless the file is one whole frame: a plain read would pass over anything added to its end."""
    digest, frame = hashlib.sha256(), zstandard.ZstdDecompressor().decompressobj()
    with stored.open("rb") as packed:
        try:
            # In small pieces, because each is unpacked whole.
            while not frame.eof and (piece := packed.read(1 << 13)):
                digest.update(frame.decompress(piece))
        except zstandard.ZstdError:
            return None
        return digest.hexdigest() if frame.eof and not frame.unused_data and not packed.read(1) else None
