"""The files at a source's `url`, through fsspec. Nothing there is ever changed."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import fsspec

from waybill.core.columns import folder_of
from waybill.core.errors import FileRefusedError
from waybill.core.files import sha256_of
from waybill.landing.origins.addresses import expand, reaching
from waybill.landing.origins.offers import Copy, Offer, StillGrowingError, file_time, is_at_rest, is_ignored, let_settle

SILENCE_SECONDS = 60
_MARKS_OF_CHANGE = ("mtime", "ctime", "created", "modify", "Last-Modified", "ETag", "etag", "generation")
"""What the various file systems say of a file that moves when its content does."""

# It would log a failed connection with a traceback, beside the cause that the run gives.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


def find(source: str, address: str, connections: ExitStack) -> Iterator[Offer]:
    """A file's path is its source's folder and what the glob matched, so it holds nothing of the address."""
    with reaching(address):
        files, pattern = _connect(expand(address), connections)
        root, is_web = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0], pattern.startswith(("http://", "https://"))
        if "*" in pattern or (fsspec.core.has_magic(pattern) and not is_web):
            # A glob finds nothing where the folder is missing or closed, which must not pass for a quiet night.
            files.ls(f"{root}/")
            found = files.glob(pattern, detail=True, **{} if is_web else {"on_error": "raise"})
        elif not is_web and files.isdir(pattern):
            root, found = pattern.rstrip("/"), files.find(pattern, detail=True, on_error="raise")
        else:
            found = {pattern: files.info(pattern)}
        found = {name: files.info(name) if is_web or info["type"] == "link" else info for name, info in found.items()}
    for name, info in found.items():
        below = name.removeprefix(root).lstrip("/")
        below = below.partition("?")[0] if is_web else below
        if info["type"] != "directory" and not any(map(is_ignored, below.split("/"))):
            path = f"{folder_of(source)}/{below}".encode(errors="surrogateescape").decode(errors="backslashreplace")
            copy_to, modified_at = partial(_copy, files, name, info, address), file_time(_changed_at(info))
            yield Offer("url", source, path, copy_to, info["size"], _stamp(info), modified_at=modified_at)


def _connect(url: str, connections: ExitStack) -> tuple[Any, str]:
    if not url.startswith(("sftp://", "ssh://", "ftp://")):
        files, pattern = fsspec.url_to_fs(url, skip_instance_cache=True, use_listings_cache=False)
        return files, pattern
    # fsspec would leave a login percent-encoded, and take a glob's `?` for the start of a query.
    parts = urlsplit(url)
    login = {key: unquote(text) for key in ("username", "password") if (text := getattr(parts, key))}
    port = {"port": parts.port} if parts.port else {}
    files = fsspec.filesystem(
        parts.scheme, host=parts.hostname, timeout=SILENCE_SECONDS, skip_instance_cache=True, **port, **login
    )
    if parts.scheme != "ftp":
        connections.callback(files.client.close)
        files.ftp.get_channel().settimeout(SILENCE_SECONDS)
    return files, url.partition(parts.netloc)[2] or "/"


def _stamp(info: dict[str, Any]) -> str | None:
    marks = [str(info[key]) for key in _MARKS_OF_CHANGE if info.get(key)]
    return " ".join([str(info["size"]), *marks]) if marks else None


def _changed_at(info: dict[str, Any]) -> float:
    changed = info.get("mtime") or 0
    return changed if isinstance(changed, float | int) else changed.timestamp()


def _copy(files: Any, name: str, listed: dict[str, Any], address: str, target: Path) -> Copy:
    changed_at = _changed_at(listed)
    stamp = _stamp(listed) if is_at_rest(changed_at) else None
    let_settle(changed_at)
    failure: Exception | None = None
    with reaching(address):
        try:
            files.get_file(name, str(target))
            after = files.info(name)
            if any(after[key] != listed[key] for key in ("size", *_MARKS_OF_CHANGE) if key in after and key in listed):
                failure = StillGrowingError()
        except FileNotFoundError:
            failure = StillGrowingError()
        except PermissionError:
            failure = FileRefusedError("it can't be read (Permission denied). Check its permissions.")
    if failure:
        raise failure
    return Copy(sha256_of(target), stamp)
