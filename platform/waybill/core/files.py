"""Writing files so that a crash leaves the old content or the new, and never a part."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sync(path: Path) -> None:
    """Force a file or a folder to disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(finished: Path, target: Path) -> None:
    """Rename a finished file over its target. Both must be on one file system."""
    sync(finished)
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        sync(target.parent.parent)
    finished.replace(target)
    sync(target.parent)


def write_atomically(target: Path, content: bytes, mode: int = 0o666) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.touch(mode)
        draft.write_bytes(content)
        move_into_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def are_as_written(files: Iterable[Path], digests: Iterable[str]) -> list[bool]:
    """Whether each is there, and has that SHA-256."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda file, digest: file.is_file() and sha256_of(file) == digest, files, digests))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
