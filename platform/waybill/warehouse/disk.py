"""How much room a home takes, whether a load will fit, and how long the disk will last."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.wording import size
from waybill.warehouse.reader import read_record

RESERVE_BYTES = 64 * 1024**2
"""What a run with nothing to land needs, for the catalog and its own records."""
FULL_BYTES = 8 * 1024**2
"""With less, Dagster can't keep its history."""

# While it loads, a file is on disk as a copy, as raw bytes, as raw rows, as changes, as facts and as Parquet.
_ROOM_PER_TEXT_BYTE = 3
_ROOM_PER_PACKED_BYTE = 12
_PACKED_STARTS = (b"\x1f\x8b", b"PAR1", b"PK")
_RECENT = timedelta(days=14)


def stored_bytes(home: Home) -> int:
    """The inbox counts too, where it is on the same disk."""
    device, total = home.root.stat().st_dev, 0
    for folder, _, names in os.walk(home.root):
        for name in names:
            with suppress(OSError):
                status = os.lstat(f"{folder}/{name}")
                total += status.st_size if status.st_dev == device else 0
    return total


def require_room(home: Home, new_files: Iterable[Path] = ()) -> None:
    needed = RESERVE_BYTES + sum(map(_room_to_load, new_files))
    free = shutil.disk_usage(home.private).free
    if free < needed:
        raise WaybillError(
            f"The disk of {home.root} has {size(free)} free, and this run needs about {size(needed)}. "
            "Free some room, for instance by removing loaded files from the inbox, then run it again."
        )


def _room_to_load(file: Path) -> int:
    try:
        with file.open("rb") as content:
            is_packed = content.read(4).startswith(_PACKED_STARTS)
        return file.stat().st_size * (_ROOM_PER_PACKED_BYTE if is_packed else _ROOM_PER_TEXT_BYTE)
    except OSError:
        return 0


def days_left(home: Home) -> tuple[int, int | None]:
    """The free bytes, and the days that they last at the growth of the last two weeks: None until that is known."""
    free = shutil.disk_usage(home.root).free
    runs = []
    with suppress(WaybillError, duckdb.Error), read_record(home) as reader:
        runs = reader.rows(
            "select clock, stored_bytes from control.runs "
            "where stored_bytes is not null and clock >= (select max(clock) from control.runs) - ? order by run_id",
            _RECENT,
        )
    days = (runs[-1][0] - runs[0][0]) / timedelta(days=1) if runs else 0
    growth = runs[-1][1] - runs[0][1] if days >= 0.5 else 0
    return free, int(free * days / growth) if growth > 0 else None
