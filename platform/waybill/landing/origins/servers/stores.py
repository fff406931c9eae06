"""Folders on this machine, object stores, and whatever else fsspec has a file system for."""

import logging
from datetime import datetime
from pathlib import Path
from typing import Any

import fsspec

from waybill.landing.origins.servers import Entry

_TIMES = ("mtime", "LastModified", "last_modified")
_MARKS = ("ETag", "etag", "generation", "ctime", "created")

# At their lowest level these log each request, with its signature.
for _name in ("botocore", "aiobotocore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class Store:
    def __init__(self, url: str) -> None:
        self._files, self.path = fsspec.url_to_fs(url, skip_instance_cache=True, use_listings_cache=False)

    def entries(self, folder: str) -> list[Entry]:
        # An object store lists the empty object that stands for the folder itself.
        return [
            _entry(info) for info in self._files.ls(folder, detail=True) if info["name"].strip("/") != folder.strip("/")
        ]

    def look(self, name: str) -> Entry:
        return _entry(self._files.info(name) | {"name": name})

    def fetch(self, entry: Entry, target: Path) -> bool:
        self._files.get_file(entry.name, str(target))
        return True


def _entry(info: dict[str, Any]) -> Entry:
    name = info["name"].rstrip("/")
    if info["type"] != "file":
        return Entry(name, "folder" if info["type"] == "directory" else "unknown")
    time = next((info[key] for key in _TIMES if isinstance(info.get(key), datetime | float | int)), None)
    # Some quote an ETag in a listing and not for one file.
    marks = {key.lower(): str(info[key]).strip('"') for key in _MARKS if info.get(key)}
    return Entry(name, "file", info["size"], time.timestamp() if isinstance(time, datetime) else time, marks)
