"""Files that were fetched from a server and have not loaded yet. The server may never offer them again.

Each has its bytes in raw/ and a note in raw/fetched/ from the moment that it is whole. It is offered from there, after
a kill or a refusal, until it loads or is withdrawn.
"""

import hashlib
import json
import time
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from waybill.core.errors import FileRefusedError, WaybillError
from waybill.core.files import write_atomically
from waybill.core.home import Home
from waybill.landing import store
from waybill.landing.origins.offers import Copy, Offer, Outage
from waybill.landing.register import Register


class Fetched:
    def __init__(self, home: Home, feed: str, register: Register) -> None:
        self._home, self._register, self._folder = home, register, home.raw / "fetched" / feed
        self._tried: list[tuple[Path, Offer, str]] = []

    def keep(self, offer: Offer, copy: Copy, file: Path) -> None:
        """A refused file that its server has offered again needs no note."""
        name = hashlib.sha256(f"{offer.path} {copy.sha256}".encode()).hexdigest()[:32]
        note = self._folder / f"{name}.json"
        if not note.exists() and (copy.is_last or not self._register.is_refused(offer, copy.sha256)):
            self._register.store.keep(file, copy.sha256)
            self._register.store.sync()
            about = {"source": offer.source, "path": offer.path, "modified_at": offer.modified_at, "at": time.time()}
            about |= {"sha256": copy.sha256, "is_last": copy.is_last}
            write_atomically(note, json.dumps(about, default=str).encode())
        self._tried.append((note, offer, copy.sha256))

    def offers(self, listed: Collection[str]) -> Iterator[Offer | Outage]:
        """Oldest first. A refused file gives way to what its server, which is no mailbox, now has under that name."""
        notes = []
        for note in self._folder.glob("*.json"):
            try:
                notes.append((note, json.loads(note.read_bytes())))
            except ValueError:
                cause = "it is damaged. It names a fetched file that has not loaded. Restore it, or delete it."
                yield Outage("url", self._folder.name, note.relative_to(self._home.root).as_posix(), cause)
        for note, about in sorted(notes, key=lambda each: each[1]["at"]):
            modified_at = about["modified_at"] and datetime.fromisoformat(about["modified_at"])
            copy_to = partial(self._copy, about["sha256"], about["path"])
            offer = Offer("url", about["source"], about["path"], copy_to, modified_at=modified_at)
            if offer.path in listed and not about["is_last"] and self._register.is_refused(offer, about["sha256"]):
                note.unlink()
            else:
                self._tried.append((note, offer, about["sha256"]))
                yield offer

    def _copy(self, sha256: str, path: str, target: Path) -> Copy:
        try:
            store.fetch(self._home, sha256, path, target)
        except WaybillError as error:
            raise FileRefusedError(str(error)) from None
        return Copy(sha256)

    def release(self) -> None:
        """Once the register has committed."""
        for note, offer, sha256 in self._tried:
            if self._register.is_settled(offer, sha256):
                note.unlink(missing_ok=True)
