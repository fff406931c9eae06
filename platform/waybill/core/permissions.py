"""Who else on the machine may read what in a home. Only published/ is for others, whatever the umask."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_CLOSED = ("raw", "private", "dagster", "project", "waybill.toml")
_GROUP, _OTHERS = stat.S_IRWXG, stat.S_IRWXO


def make_open_folder(folder: Path) -> None:
    """One that is there keeps the mode that its owner gave it."""
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        _change(folder, add=0o055, remove=stat.S_IWOTH)


def close_to_others(root: Path) -> None:
    """The group keeps what it has of the inbox, for uploads, and of the rest in a set-group-ID folder."""
    is_shared = root.stat().st_mode & stat.S_ISGID
    for name in _CLOSED:
        _change(root / name, remove=_OTHERS if is_shared else _OTHERS | _GROUP)
    # A link leads to a folder that has other uses.
    if not (root / "inbox").is_symlink():
        _change(root / "inbox", remove=_OTHERS)


def open_within(published: Path) -> None:
    """So that the mode of the folder itself decides who reads it."""
    for folder, folders, files in os.walk(published):
        for names, readable in ((folders, 0o055), (files, 0o044)):
            for path in (Path(folder, name) for name in names):
                if not path.is_symlink():
                    _change(path, add=readable, remove=stat.S_IWOTH)


def _change(path: Path, add: int = 0, remove: int = 0) -> None:
    # Only its owner can change a file's mode.
    with suppress(FileNotFoundError, PermissionError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if (wanted := (mode | add) & ~remove) != mode:
            path.chmod(wanted)
