"""The files at a source's `url`. Nothing there is ever changed."""

import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from waybill.core.columns import folder_of
from waybill.core.errors import FileRefusedError
from waybill.core.files import sha256_of
from waybill.core.settings import SourceSettings
from waybill.landing.origins.addresses import check_login_is_safe, expand, reaching
from waybill.landing.origins.offers import (
    AT_URL,
    Copy,
    Offer,
    Outage,
    StillGrowingError,
    UnreachableError,
    file_time,
    is_at_rest,
    is_ignored,
    let_settle,
)
from waybill.landing.origins.servers import Entry, Server

DOWNLOAD = "download"
"""The name of the one file that a link gives, since the link's own last word may be its secret."""
DEEPEST_FOLDER = 32


def find(source: str, settings: SourceSettings, connections: ExitStack) -> Iterator[Offer | Outage]:
    """A file's path is its source's folder and what the glob matched, so it holds nothing of the address."""
    with reaching(settings.url or ""):
        url = expand(settings.url or "")
        server, pattern = _connect(url, settings, connections)
        place = _Place(server, source, settings, is_web=url.lower().startswith(("http://", "https://")))
        return iter(list(place.find(pattern)))


def _connect(url: str, settings: SourceSettings, connections: ExitStack) -> tuple[Server, str]:
    """Each kind is imported when it is needed: they are slow to import, and SFTP's library is an extra."""
    scheme = url.partition("://")[0].lower()
    if scheme not in ("sftp", "ssh", "ftp", "http", "https"):
        if re.search(r"::(s?ftp|ssh|https?)://", url, re.IGNORECASE):
            raise UnreachableError("its url is a chain. Give the server's own address; a zip is unpacked as it lands.")
        from waybill.landing.origins.servers.stores import Store

        store = Store(url)
        return store, store.path
    address = urlsplit(url)
    check_login_is_safe(address, settings.allow_cleartext)
    if scheme.startswith("http"):
        from waybill.landing.origins.servers.web import Web

        return Web(address, connections), unquote(address.path)
    # Here a `?` is part of a glob, and starts no query.
    pattern = url.partition(f"//{address.netloc}")[2] or "/"
    if scheme == "ftp":
        from waybill.landing.origins.servers.ftp import Ftp

        return Ftp(address, connections), pattern
    from waybill.landing.origins.servers.sftp import Sftp

    return Sftp(address, settings.host_key, connections), pattern


class _Place:
    def __init__(self, server: Server, source: str, settings: SourceSettings, is_web: bool) -> None:
        self._server, self._source, self._is_web = server, source, is_web
        self._address, self._ignored = settings.url or "", settings.ignore_files

    def find(self, pattern: str) -> Iterator[Offer | Outage]:
        if magic := re.search(r"\*" if self._is_web else r"[*?\[]", pattern):
            start = pattern.rfind("/", 0, magic.start()) + 1
            yield from self._walk(pattern[:start].rstrip("/") or pattern[:start], "", [pattern[start:].split("/")])
        elif (entry := self._server.look(pattern)).kind == "folder":
            yield from self._walk(pattern.rstrip("/") or "/", "", [["**"]])
        else:
            yield self._offer(entry, DOWNLOAD if self._is_web else posixpath.basename(pattern))

    def _walk(self, folder: str, below: str, globs: Sequence[Sequence[str]]) -> Iterator[Offer | Outage]:
        """Each glob is the steps that are left of the pattern. A folder is entered only if one may match within it."""
        if below.count("/") > DEEPEST_FOLDER:
            raise UnreachableError(f"it is over {DEEPEST_FOLDER} folders deep; a link to a folder above it, perhaps.")
        for entry in self._server.entries(folder):
            name = posixpath.basename(entry.name)
            left, path = {rest for glob in globs for rest in _after(name, tuple(glob))}, f"{below}{name}"
            if not left or is_ignored(path, self._ignored, is_folder=entry.kind == "folder"):
                continue
            try:
                with reaching(self._address):
                    entry = self._server.look(entry.name) if entry.kind == "unknown" else entry
                    if entry.kind == "folder" and any(left):
                        yield from self._walk(entry.name, f"{path}/", list(filter(None, left)))
                    elif entry.kind == "file" and () in left:
                        yield self._offer(entry, path)
            except UnreachableError as error:
                yield Outage("url", self._source, f"{self._path(path)}{AT_URL}", str(error))

    def _path(self, below: str) -> str:
        return f"{folder_of(self._source)}/{below}".encode(errors="surrogateescape").decode(errors="backslashreplace")

    def _offer(self, entry: Entry, below: str) -> Offer:
        copy_to = partial(self._copy, entry, time.time())
        modified_at = None if entry.modified is None else file_time(entry.modified)
        return Offer(
            "url", self._source, self._path(below), copy_to, entry.size_bytes, entry.stamp, modified_at=modified_at
        )

    def _copy(self, listed: Entry, listed_at: float, target: Path) -> Copy:
        stamp = listed.stamp if is_at_rest(listed.modified or 0, listed_at) else None
        # By our own clock, since the server's may be wrong.
        let_settle(listed_at)
        is_whole = self._fetch(listed, target)
        sha256, size_bytes = sha256_of(target), target.stat().st_size
        after = Entry(listed.name)
        with suppress(UnreachableError), reaching(self._address):
            after = self._server.look(listed.name)
        if is_whole and listed.size_bytes and not after.size_bytes:
            # A mailbox hides or empties a file once it has been read, so this is the only copy.
            return Copy(sha256, is_last=True)
        if is_whole and listed.agrees_with(after) and after.size_bytes in (None, size_bytes):
            return Copy(sha256, stamp)
        # An export can always be dated now, and a server can misstate a size. The bytes tell whether they change.
        let_settle(time.time())
        again = target.with_name(f"{target.name}.again")
        try:
            self._fetch(listed, again)
            if sha256_of(again) == sha256:
                is_growing = listed.size_bytes != after.size_bytes
            else:
                # A web server may make each answer anew, and each is then whole.
                is_growing = not self._is_web or _is_start_of(target, again)
        except (UnreachableError, StillGrowingError, FileRefusedError):
            if is_whole and after.size_bytes in (None, size_bytes):
                return Copy(sha256, is_last=True)
            raise
        finally:
            again.unlink(missing_ok=True)
        if is_growing:
            raise StillGrowingError
        return Copy(sha256)

    def _fetch(self, entry: Entry, target: Path) -> bool:
        with reaching(self._address):
            try:
                return self._server.fetch(entry, target)
            except FileNotFoundError:
                raise StillGrowingError from None
            except PermissionError:
                raise FileRefusedError("it can't be read (Permission denied). Check its permissions.") from None


def _after(name: str, glob: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """What can be left of a glob's steps once a name has been matched."""
    if glob and glob[0] == "**":
        yield glob
        yield from _after(name, glob[1:]) if glob[1:] else [()]
    elif glob and fnmatchcase(name, glob[0]):
        yield glob[1:]


def _is_start_of(short: Path, long: Path) -> bool:
    with short.open("rb") as one, long.open("rb") as other:
        return all(block == other.read(len(block)) for block in iter(partial(one.read, 1 << 20), b""))
