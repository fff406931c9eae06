"""Alerts on their way out: a file each, in private/alerts/unsent/ until every URL has taken it, and then in sent/.

Each file names its findings, so the outbox is also the memory of what has been alerted. It is apart from the warehouse
and has its own lock, so that it works while a run is stuck or none can start.
"""

import hashlib
import json
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from waybill.core import clock
from waybill.core.files import move_into_place, write_atomically
from waybill.core.home import Home
from waybill.operations.alerts.sending import Severity, send

SECONDS_TO_WAIT_FOR_ANOTHER_SENDER = 120
SECONDS_FOR_RETRIES = 15
"""For each URL. One that hangs must not keep a run waiting once for each alert that it has missed."""

Entry = dict[str, Any]
_unwritten: dict[Path, Entry] = {}
"""What the disk would not take. An alert about a full disk is still sent, and by this process only once."""


class Outbox:
    def __init__(self, home: Home) -> None:
        self._folder = home.private / "alerts"

    @contextmanager
    def locked(self) -> Iterator[Self]:
        with ExitStack() as stack:
            # Without the lock an alert may be sent twice, which is better than never.
            with suppress(OSError):
                stack.enter_context(FileLock(self._folder / ".lock", timeout=SECONDS_TO_WAIT_FOR_ANOTHER_SENDER))
            yield self

    def named(self, runs: Collection[str]) -> set[str]:
        """`runs` are the times at which the record's started. An alert after another run, which a restored backup has
        undone, does not count: its findings' ids are used again.
        """
        last, entries = max(runs, default=""), (self._read("unsent") | self._read("sent")).values()
        own = (entry for entry in entries if not (after := entry.get("after")) or after in runs or after > last)
        return {key for entry in own for key in entry.get("findings", ())}

    def post(
        self,
        title: str,
        texts: Sequence[str],
        findings: Collection[str] = (),
        severity: Severity = "warning",
        after: str = "",
    ) -> None:
        now = clock.real_now()
        entry = {
            "posted_at": now.isoformat(),
            "after": after,
            "severity": severity,
            "title": title,
            "body": texts[0],
            "shorter": texts[1:],
        }
        _write(self._folder / f"unsent/{now:%Y%m%d-%H%M%S-%f}.json", entry | {"taken_by": [], "findings": [*findings]})

    def describe_unsent(self) -> list[str]:
        return [
            " ".join([f"{file.name}: {entry['title']}.", *(each["why"] for each in entry.get("failures", {}).values())])
            if entry
            else f"{file} can't be read. See what it says, then delete it."
            for file, entry in self._read("unsent").items()
        ]

    def send(self, urls: Sequence[str]) -> list[str]:
        """Send what each URL has not taken yet, oldest first. Returns the problems."""
        entries = {file: entry for file, entry in self._read("unsent").items() if entry}
        marks = [hashlib.sha256(url.encode()).hexdigest()[:12] for url in urls]
        problems = [
            f"An alert was not sent, and will be tried again: {why}"
            for place, (url, mark) in enumerate(zip(urls, marks, strict=True), 1)
            for why in _send_to(url, mark, f"URL {place} of [alerts]", entries)
        ]
        for file, entry in entries.items():
            if set(marks) <= set(entry["taken_by"]):
                sent = self._folder / "sent" / file.name
                if file in _unwritten:
                    _write(sent, _unwritten.pop(file))
                with suppress(OSError):
                    move_into_place(file, sent)
        return list(dict.fromkeys(problems))

    def _read(self, state: str) -> dict[Path, Entry]:
        """A damaged file's entry is empty."""
        folder = self._folder / state
        entries: dict[Path, Entry] = {}
        for file in sorted(folder.glob("*.json")):
            entries[file] = {}
            with suppress(ValueError, OSError):
                entries[file] = json.loads(file.read_bytes())
        return entries | {file: entry for file, entry in _unwritten.items() if file.parent == folder}


def _send_to(url: str, mark: str, name: str, entries: dict[Path, Entry]) -> Iterator[str]:
    """Yields why each one failed. Those that the service has rejected go last, so they never use up another's turn."""
    failed = {file: entry.setdefault("failures", {}).get(mark, {}) for file, entry in entries.items()}
    rests_until, started = max((each.get("retry_at", 0) for each in failed.values()), default=0), time.monotonic()
    for file in sorted(entries, key=lambda file: (failed[file].get("is_rejected", False), entries[file]["posted_at"])):
        entry = entries[file]
        if mark in entry["taken_by"] or (failed[file] and time.monotonic() - started > SECONDS_FOR_RETRIES):
            continue
        if time.time() < rests_until:
            yield f"{name} has asked for a rest."
            return
        texts = entry["body"], *entry.get("shorter", ())
        if failure := send(url, entry["title"], *texts, severity=entry.get("severity", "warning")):
            why, rests_until = f"{name} {failure}.", time.time() + failure.retry_after
            entry["failures"][mark] = {"why": why, "is_rejected": failure.is_rejected, "retry_at": rests_until}
            yield why
        else:
            entry["taken_by"].append(mark)
            entry["failures"].pop(mark, None)
        _write(file, entry)


def _write(file: Path, entry: Entry) -> None:
    try:
        write_atomically(file, json.dumps(entry, indent=1).encode())
        _unwritten.pop(file, None)
    except OSError:
        _unwritten[file] = entry
