"""Alerts on their way out: a file each, in private/alerts/unsent/ until every URL has taken it, and then in sent/.

It is apart from the warehouse and has its own lock, so that the daemon can use it while a run is stuck.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from waybill.core import clock
from waybill.core.files import move_into_place, write_atomically
from waybill.core.home import Home
from waybill.operations.alerts.sending import send

_SECONDS_TO_WAIT_FOR_ANOTHER_SENDER = 20


@dataclass(frozen=True)
class Alert:
    title: str
    body: str


class Outbox:
    def __init__(self, home: Home) -> None:
        self._folder = home.private / "alerts"
        self._unsent, self._sent = self._folder / "unsent", self._folder / "sent"

    def has(self, name: str) -> bool:
        # In this order, since a file may move from the first to the second meanwhile.
        return any((folder / f"{name}.json").exists() for folder in (self._unsent, self._sent))

    def post(self, name: str, alert: Alert) -> None:
        """Nothing happens if an alert of this name was ever posted."""
        if not self.has(name):
            entry = {"posted_at": clock.real_now().isoformat(), "title": alert.title, "body": alert.body}
            _write(self._unsent / f"{name}.json", entry | {"taken_by": []})

    def unsent(self) -> list[Path]:
        return sorted(self._unsent.glob("*.json"))

    def send(self, urls: Sequence[str]) -> list[str]:
        """Send what each URL has not taken yet, oldest first. Returns the problems."""
        if not urls or not self.unsent():
            return []
        try:
            with FileLock(self._folder / ".lock", timeout=_SECONDS_TO_WAIT_FOR_ANOTHER_SENDER):
                return self._send(urls)
        except Timeout:
            return ["Alerts are waiting for another process that is sending them."]
        except OSError as error:
            return [f"Alerts could not be sent from {self._folder}: {error.strerror}."]

    def _send(self, urls: Sequence[str]) -> list[str]:
        problems: list[str] = []
        entries = {}
        for file in self.unsent():
            try:
                entries[file] = json.loads(file.read_bytes())
            except ValueError:
                problems.append(f"The alert in {file} is damaged and can't be sent. Read it, then delete it.")
        marks = [hashlib.sha256(url.encode()).hexdigest()[:12] for url in urls]
        down: set[str] = set()
        for file, entry in sorted(entries.items(), key=lambda item: str(item[1]["posted_at"])):
            for place, (url, mark) in enumerate(zip(urls, marks, strict=True), 1):
                if mark in down or mark in entry["taken_by"]:
                    continue
                if why := send(url, entry["title"], entry["body"]):
                    down.add(mark)
                    problems.append(f"An alert was not sent, and will be tried again: URL {place} of [alerts] {why}.")
                else:
                    entry["taken_by"].append(mark)
                    _write(file, entry)
            if set(marks) <= set(entry["taken_by"]):
                move_into_place(file, self._sent / file.name)
        return problems


def _write(file: Path, entry: dict[str, Any]) -> None:
    write_atomically(file, json.dumps(entry, indent=1).encode())
