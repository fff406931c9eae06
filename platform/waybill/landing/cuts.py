"""Notices an upload that broke off within a line, once the whole file has come too, which then replaces it.

Its last row can look sound, as `deliv` does for `delivered`, and then no row would replace that one.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO

import zstandard

from waybill.core.home import Home
from waybill.landing import store

RECENT_DELIVERIES = 100
"""A file is compared with this many of its source's last, and with its path's last."""
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Loaded:
    delivery_id: int
    source: str
    path: str
    sha256: str
    size_bytes: int


class Cuts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._recent: dict[str, deque[Loaded]] = defaultdict(partial(deque, maxlen=RECENT_DELIVERIES))
        self._by_path: dict[str, Loaded] = {}
        self._head = cache(self._read_head)

    def remember(self, loaded: Loaded) -> None:
        self._recent[loaded.source].append(loaded)
        self._by_path[loaded.path] = loaded

    def find(self, new: Loaded, copy: Path) -> Iterator[tuple[Loaded, Loaded]]:
        """Each cut delivery that this one shows up, which may be itself, and the whole one."""
        same_path = [self._by_path[new.path]] if new.path in self._by_path else []
        with copy.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            for old in {old.delivery_id: old for old in (*self._recent[new.source], *same_path)}.values():
                cut, whole = (old, new) if old.size_bytes < new.size_bytes else (new, old)
                if (
                    0 < cut.size_bytes < whole.size_bytes
                    and self._head(old.sha256)[: cut.size_bytes] == head[: cut.size_bytes]
                    and not head.startswith(b"\x1f\x8b")
                    and self._breaks_off(file, old, cut.size_bytes)
                ):
                    yield cut, whole

    def _stored(self, sha256: str) -> IO[bytes]:
        return zstandard.ZstdDecompressor().stream_reader(store.location(self._home, sha256).open("rb"))

    def _read_head(self, sha256: str) -> bytes:
        """A damaged store is for `verify` to report."""
        with suppress(OSError, zstandard.ZstdError), self._stored(sha256) as stored:
            return stored.read(_HEAD_BYTES)
        return b""

    def _breaks_off(self, file: IO[bytes], old: Loaded, size: int) -> bool:
        """Whether both are the same up to `size`, and no line ends there. UTF-16 pads a line end with 0."""
        file.seek(max(size - 2, 0))
        if file.read(2).rstrip(b"\0").endswith((b"\n", b"\r")):
            return False
        file.seek(0)
        with suppress(OSError, zstandard.ZstdError), self._stored(old.sha256) as stored:
            while block := file.read(min(1 << 20, size - file.tell())):
                if stored.read(len(block)) != block:
                    return False
            return True
        return False
