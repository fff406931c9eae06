"""The bytes of every delivery, compressed and named by their SHA-256. `zstd -d` opens them too."""

import hashlib
from contextlib import suppress
from pathlib import Path

import zstandard

from waybill.core.errors import WaybillError
from waybill.core.files import sync
from waybill.core.home import Home


def location(home: Home, sha256: str) -> Path:
    return home.raw / sha256[:2] / f"{sha256}.zst"


class Keeper:
    """Stores files, and forces many to disk at once. Call `sync` before anything that names them is committed."""

    def __init__(self, home: Home) -> None:
        self._home, self._unsynced = home, set[Path]()

    def keep(self, copy: Path, sha256: str) -> None:
        target = location(self._home, sha256)
        # One that is there may have been left half-written by a power cut, before any delivery named it.
        if not _holds(target, sha256):
            draft = self._home.scratch / target.name
            with copy.open("rb") as plain, draft.open("wb") as packed:
                zstandard.ZstdCompressor(level=1).copy_stream(plain, packed, read_size=1 << 20, write_size=1 << 20)
            target.parent.mkdir(exist_ok=True)
            draft.replace(target)
        self._unsynced |= {target, target.parent, self._home.raw}

    def sync(self) -> None:
        while self._unsynced:
            sync(self._unsynced.pop())


def _holds(stored: Path, sha256: str) -> bool:
    digest = hashlib.sha256()
    with suppress(OSError, zstandard.ZstdError), stored.open("rb") as packed:
        for block in zstandard.ZstdDecompressor().read_to_iter(packed, write_size=1 << 20):
            digest.update(block)
        return digest.hexdigest() == sha256
    return False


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
