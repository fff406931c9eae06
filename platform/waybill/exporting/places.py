"""The folder at an export's `url`, by paths relative to it."""

import posixpath
import re
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.settings.exports import ExportSettings
from waybill.exporting.contact import Contact
from waybill.landing.origins.addresses import check_login_is_safe, expand
from waybill.landing.origins.offers import UnreachableError

_SLOWEST_BYTES_A_SECOND = 100_000


class Place:
    def __init__(self, home: Home, section: ExportSettings, contact: Contact, connections: ExitStack) -> None:
        self._contact = contact
        with contact.calling():
            self._files, self._root = _open(home, section, connections)
        self.bytes_sent = 0

    def read(self, path: str) -> bytes | None:
        with self._contact.calling():
            return bytes(self._files.cat_file(self._at(path))) if self._has(path) else None

    def get(self, path: str, size_bytes: int, file: Path) -> None:
        with self._contact.calling(size_bytes / _SLOWEST_BYTES_A_SECOND):
            self._files.get_file(self._at(path), str(file))

    def sizes(self, folders: Collection[str]) -> dict[str, int]:
        """Of the files in some folders."""
        sizes = {}
        for folder in folders:
            with self._contact.calling(), suppress(FileNotFoundError):
                for info in self._files.ls(self._at(folder), detail=True):
                    if info["type"] == "file":
                        sizes[f"{folder}/{posixpath.basename(info['name'])}"] = info["size"]
        return sizes

    def put(self, file: Path, path: str) -> None:
        """A reader gets the old file or the new, and never a part."""
        target, size_bytes = self._at(path), file.stat().st_size
        folder, name = posixpath.split(target)
        with self._contact.calling(size_bytes / _SLOWEST_BYTES_A_SECOND):
            if self._files.async_impl:
                # An object store shows an object only once it is whole. To make a folder there would make a bucket.
                self._files.put_file(str(file), target)
            else:
                self._files.makedirs(folder, exist_ok=True)
                # The next file overwrites one that a kill has left.
                self._files.put_file(str(file), draft := f"{folder}/.waybill-upload")
                if "local" in self._files.protocol:
                    move_into_place(Path(draft), Path(folder, name))
                else:
                    self._files.mv(draft, target)
        self.bytes_sent += size_bytes

    def remove(self, path: str) -> None:
        with self._contact.calling(), suppress(FileNotFoundError):
            self._files.rm_file(self._at(path))

    def _has(self, path: str) -> bool:
        """fsspec's own `exists` takes any failure for a no."""
        try:
            self._files.info(self._at(path))
        except FileNotFoundError:
            return False
        return True

    def _at(self, path: str) -> str:
        return f"{self._root.rstrip('/')}/{path}"


def _open(home: Home, section: ExportSettings, connections: ExitStack) -> tuple[Any, str]:
    import fsspec

    url, uncached = expand(section.url or ""), {"skip_instance_cache": True, "use_listings_cache": False}
    if re.search(r"^https?://|^[^/]*::|::\w+://", url, re.IGNORECASE):
        raise UnreachableError(
            "its url is no folder that can be written. Give a path, or one such as s3://BUCKET/PATH."
        )
    if "://" not in url or url.startswith(("file://", "local://")):
        folder = (home.root / Path(url.split("://")[-1]).expanduser()).resolve()
        kept = (home.inbox, home.raw, home.published, home.private, home.project, home.dagster)
        if folder == home.root or any(folder.is_relative_to(each.resolve()) for each in kept):
            raise UnreachableError("its url is a folder that Waybill reads or keeps. Name one elsewhere.")
        return fsspec.filesystem("file"), str(folder)
    address = urlsplit(url)
    check_login_is_safe(address, section.allow_cleartext)
    if address.scheme in ("sftp", "ssh"):
        from waybill.exporting.sftp import CheckedSftp

        return CheckedSftp(address, section.host_key, connections, **uncached), address.path
    if address.scheme == "ftp":
        login = {key: unquote(getattr(address, key) or "") for key in ("username", "password")}
        return fsspec.filesystem(
            "ftp", host=address.hostname, port=address.port or 21, **login, **uncached
        ), address.path
    files, root = fsspec.url_to_fs(url, **uncached)
    return files, root
