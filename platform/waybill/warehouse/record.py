"""raw/ and published/ are the record, and private/ is working state. This tells when they do not belong together."""

from contextlib import suppress

import duckdb
from filelock import FileLock, Timeout

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.core.wording import command
from waybill.warehouse import raw, setup
from waybill.warehouse.connection import CONNECTION_CONFIG, Warehouse

_COUNTED_IN_FORMAT_1 = {
    "history.versions": "published.versions",
    "main.actions": "control.actions",
    "main.deliveries": "raw.deliveries",
}


def require_sound_private(home: Home) -> None:
    """The caller holds the writer's lock."""
    if problem := _problem(home):
        raise WaybillError(problem)


def problem_with_private(home: Home) -> str | None:
    """Never waits: while a writer works, it has found none."""
    if not home.private.is_dir():
        return _problem(home)
    with suppress(Timeout, PermissionError), FileLock(home.writer_lock, timeout=0):
        return _problem(home)
    return None


def damaged_files(home: Home, record: Warehouse) -> list[str]:
    """Each published file that is missing or has changed size, in words."""
    published = record.rows("select name, size_bytes from published.files where retired_at is null order by name")
    readings = record.rows("select feed, reading_id, size_bytes from raw.files order by reading_id")
    damaged = []
    for file, size in (
        *((home.published / name, size) for name, size in published),
        *((raw.location(home, feed, reading_id), size) for feed, reading_id, size in readings),
    ):
        try:
            if size != file.stat().st_size:
                damaged.append(f"{file.relative_to(home.root)} has changed size")
        except FileNotFoundError:
            damaged.append(f"{file.relative_to(home.root)} is missing")
    return damaged


def _problem(home: Home) -> str | None:
    if not (state := state_of_private(home)):
        return None
    return (
        f"{home.warehouse} {state}, so nothing was changed. Run `{command('recover', '--home', home.root)}`, "
        "which rebuilds it from raw/ and published/."
    )


def state_of_private(home: Home) -> str | None:
    """What is wrong with the writer's warehouse, if anything. The caller holds the lock."""
    if not home.warehouse.exists():
        return "is missing" if home.catalog.exists() or any(home.raw.glob("*/*")) else None
    with duckdb.connect(config=CONNECTION_CONFIG) as connection:
        both = Warehouse(connection)
        try:
            both.execute(f"attach {literal(str(home.warehouse))} as private (read_only)")
            tables = setup.record_tables(both, "private")
            both.execute(";".join(["select 1", *(f"select max(hash(each)) from private.{t} as each" for t in tables)]))
        except duckdb.Error as error:
            # Whoever opens it next is told that another program has it.
            is_open = "set lock" in str(error) or "already attached" in str(error)
            return None if is_open else f"is damaged ({str(error).splitlines()[0]})"
        try:
            both.execute(f"attach {literal(str(home.catalog))} as record (read_only)")
            is_behind = _is_behind(both, tables)
        except duckdb.Error:
            # A lost catalog is written again. Then only the log's files can tell of versions that private/ lacks.
            known = both.value("select max(version) from private.published.versions") if tables else None
            is_behind = any(home.published.glob(f"changes/{(known or 0) + 2:06}*"))
        return "is older than what has been published" if is_behind else None


def _is_behind(both: Warehouse, tables: list[str]) -> bool:
    """A run records its catalog before it writes it, so working state is never behind, however a run ended."""
    if "control.catalogs" in setup.record_tables(both, "record"):
        return "control.catalogs" not in tables or bool(
            both.rows("select stamp from record.control.catalogs except select stamp from private.control.catalogs")
        )
    return any(
        kept not in tables
        or both.value(f"select (select count(*) from record.{shown}) > (select count(*) from private.{kept})")
        for shown, kept in _COUNTED_IN_FORMAT_1.items()
    )
