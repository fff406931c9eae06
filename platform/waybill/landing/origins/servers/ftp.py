"""An FTP server. Nothing that it says is cached."""

import errno
import ftplib
import posixpath
import re
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import SplitResult, unquote

from waybill.landing.origins.offers import UnreachableError
from waybill.landing.origins.servers import SILENCE_SECONDS, Entry

_DAY = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d?|\d{4}-\d\d-\d\d"
_UNIX = re.compile(rf"(?P<kind>[-dl])\S{{9,}}\s.*?\s(?P<size>\d+) +({_DAY}) +[\d:]+ +(?P<name>.+)")
_WINDOWS = re.compile(r"[\d/.-]{8,10}\s+[\d:]+\s*([AP]M)?\s+((?P<kind><DIR>)|(?P<size>[\d,]+))\s+(?P<name>.+)")


class Ftp:
    def __init__(self, address: SplitResult, connections: ExitStack) -> None:
        self._ftp = connections.enter_context(closing(ftplib.FTP(timeout=SILENCE_SECONDS)))
        self._ftp.connect(address.hostname or "", address.port or 21)
        self._ftp.login(unquote(address.username or ""), unquote(address.password or ""))

    def entries(self, folder: str) -> list[Entry]:
        # Asked to list a folder that it lacks, many a server lists nothing.
        self._ftp.cwd(folder)
        try:
            listed = list(self._ftp.mlsd())
        except ftplib.error_perm:
            # The times in these lines are in the server's own zone, so each file takes a look.
            return [
                Entry(entry.name, "folder") if entry.kind == "folder" else Entry(entry.name)
                for entry in self._lines(folder)
            ]
        return [
            _entry(posixpath.join(folder, posixpath.basename(name)), facts)
            for name, facts in listed
            if facts.get("type", "").lower() not in ("cdir", "pdir")
        ]

    def _lines(self, folder: str) -> list[Entry]:
        lines: list[str] = []
        try:
            self._ftp.retrlines("LIST", lines.append)
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if "no files found" not in str(error).lower():
                raise
        entries = []
        for line in (line for line in lines if line.strip() and not re.fullmatch(r"total \d+", line)):
            if not (parts := _UNIX.fullmatch(line) or _WINDOWS.fullmatch(line)):
                raise UnreachableError("the server lists its files in a style that is neither Unix's nor Windows'.")
            name = posixpath.join(folder, parts["name"].partition(" -> ")[0] if parts["kind"] == "l" else parts["name"])
            if parts["kind"] in ("d", "<DIR>"):
                entries.append(Entry(name, "folder"))
            else:
                entries.append(
                    Entry(name, "file", None if parts["kind"] == "l" else int(parts["size"].replace(",", "")))
                )
        return entries

    def look(self, name: str) -> Entry:
        self._ftp.voidcmd("TYPE I")
        modified = None
        with suppress(ftplib.error_perm):
            modified = _seconds(self._ftp.voidcmd(f"MDTM {name}")[4:])
        with suppress(ftplib.error_perm):
            return Entry(name, "file", self._ftp.size(name), modified)
        with suppress(ftplib.error_perm):
            self._ftp.cwd(name)
            return Entry(name, "folder")
        self._ftp.cwd(folder := posixpath.dirname(name))
        for entry in self._lines(folder):
            if entry.name == name:
                return Entry(name, entry.kind, entry.size_bytes, modified)
        raise FileNotFoundError(errno.ENOENT, "")

    def fetch(self, entry: Entry, target: Path) -> bool:
        with target.open("wb") as copy:
            try:
                self._ftp.retrbinary(f"RETR {entry.name}", copy.write, 1 << 16)
            except ftplib.error_perm:
                if copy.tell():
                    raise
                self.look(entry.name)
                raise PermissionError from None
        return True


def _entry(name: str, facts: dict[str, str]) -> Entry:
    kind = facts.get("type", "").lower()
    if kind == "file" and "size" in facts:
        return Entry(name, "file", int(facts["size"]), _seconds(facts.get("modify", "")))
    return Entry(name, "folder" if kind == "dir" else "unknown")


def _seconds(text: str) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(text.strip()[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
    return None
