"""The bytes of every delivery, compressed and named by their SHA-256. `zstd -d` opens them too."""

import hashlib
from pathlib import Path

import zstandard

from waybill.core.errors import WaybillError
from waybill.core.files import move_into_place
from waybill.core.home import Home


def location(home: Home, sha256: str) -> Path:
    return home.raw / sha256[:2] / f"{sha256}.zst"


def keep(home: Home, copy: Path, sha256: str) -> None:
    target = location(home, sha256)
    if target.exists():
        return
    draft = home.scratch / target.name
    with copy.open("rb") as plain, draft.open("wb") as packed:
        zstandard.ZstdCompressor(level=1).copy_stream(plain, packed, read_size=1 << 22, write_size=1 << 22)
    move_into_place(draft, target)


def fetch(home: Home, sha256: str, path: str, target: Path) -> None:
    """Write a delivery's bytes to `target`. `path` is only for the error."""
    stored, digest = location(home, sha256), hashlib.sha256()
    remedy = "Restore it from a backup of the home."
    try:
        with stored.open("rb") as packed, target.open("wb") as plain:
            for block in zstandard.ZstdDecompressor().read_to_iter(packed, write_size=1 << 20):
                digest.update(block)
                plain.write(block)
    except FileNotFoundError:
        raise WaybillError(f"The raw copy of {path}, {stored}, is missing. {remedy}") from None
    except zstandard.ZstdError:
        raise WaybillError(f"The raw copy of {path}, {stored}, is damaged. {remedy}") from None
    if digest.hexdigest() != sha256:
        raise WaybillError(f"The raw copy of {path}, {stored}, no longer has the bytes that were delivered. {remedy}")
