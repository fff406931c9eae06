"""The files under published/. Each is named by its content, so none is ever written over."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from waybill.core import clock
from waybill.core.files import are_as_written, move_into_place, sha256_of
from waybill.core.home import Home
from waybill.warehouse import parquet
from waybill.warehouse.connection import Warehouse

KEPT_FOR_OPEN_READERS = timedelta(days=7)
"""How long a file stays once another has taken its place. The change log's files stay for good."""

REMADE_KINDS = ("day", "rest", "model")
"""Those that can be made again from the others."""

Entry = dict[str, object]
"""A row of published.files."""


def describe(warehouse: Warehouse, file: Path, kind: str, version: int | None = None) -> Entry:
    """All but its name."""
    is_of_facts = kind in ("added", "removed", "day", "rest")
    spans = ", min(reading_id), max(reading_id), min(event_date), max(event_date)" if is_of_facts else ""
    [measures] = warehouse.rows(f"select count(*){spans} from {parquet.read([file])}")
    names = ("row_count", "first_reading_id", "last_reading_id", "first_date", "last_date")
    return dict(zip(names, measures, strict=False)) | {
        "kind": kind,
        "version": version,
        "size_bytes": file.stat().st_size,
        "columns": parquet.columns_in(warehouse, file),
    }


def store(warehouse: Warehouse, home: Home, draft: Path, stem: str, kind: str, version: int | None = None) -> Entry:
    """Move a finished file to published/. Nobody sees it until it is recorded."""
    sha256 = sha256_of(draft)
    name = f"{stem}.{sha256[:12]}.parquet"
    entry = describe(warehouse, draft, kind, version) | {"name": name, "sha256": sha256}
    target = home.published / name
    if not target.exists() or sha256_of(target) != sha256:
        move_into_place(draft, target)
    return entry


def record(warehouse: Warehouse, entry: Entry) -> None:
    warehouse.execute("delete from published.files where name = ?", entry["name"])
    marks = ", ".join("?" * len(entry))
    warehouse.execute(f"insert into published.files ({', '.join(entry)}) values ({marks})", *entry.values())


def listed(records: Warehouse, home: Home, condition: str) -> list[tuple[Path, str]]:
    """The files in use that meet a condition, for `parquet.scan`."""
    rows = records.recall(
        f"select name, columns from published.files where retired_at is null and {condition} order by 1"
    )
    return [(home.published / name, columns) for name, columns in rows]


def damaged(records: Warehouse, home: Home) -> dict[str, str]:
    """The kind of each file in use that is not as it was written, by its name."""
    in_use = records.rows("select name, kind, sha256 from published.files where retired_at is null order by name")
    are_whole = are_as_written((home.published / name for name, *_ in in_use), (sha256 for *_, sha256 in in_use))
    return {name: kind for (name, kind, _), is_whole in zip(in_use, are_whole, strict=True) if not is_whole}


def retire(warehouse: Warehouse, condition: str) -> None:
    warehouse.execute(
        f"update published.files set retired_at = ? where retired_at is null and {condition}", clock.real_now()
    )


def remove_retired(warehouse: Warehouse, home: Home) -> None:
    for name in warehouse.column(
        "delete from published.files where retired_at < ? returning name", clock.real_now() - KEPT_FOR_OPEN_READERS
    ):
        (home.published / name).unlink(missing_ok=True)
        with suppress(OSError):
            (home.published / name).parent.rmdir()
