"""Brings a home from an earlier release up to this one's format. Only a writer does that: a reader is given a copy.

To change the format: raise FORMAT_VERSION, add a step to RECORD_STEPS, and add a home stored by the new release to
tests/fixtures/homes/. New tables and columns need no step, since every writer adds those that are missing.
"""

import json
import logging
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from waybill.core.columns import FEEDS
from waybill.core.errors import WaybillError
from waybill.core.files import move_into_place, write_atomically
from waybill.core.home import FORMAT_VERSION, Home
from waybill.core.progress import counting
from waybill.core.settings import Settings
from waybill.core.sqltext import literal
from waybill.core.wording import size
from waybill.warehouse import files, parquet, raw, setup, views
from waybill.warehouse.connection import CONNECTION_CONFIG, Warehouse, connect
from waybill.warehouse.record import format_of, record_file

log = logging.getLogger(__name__)

_SNAPSHOTS = ("snap_carriers", "snap_carriers__runs", "snap_reports")
_GONE = ("control.key_hash", *(f"raw.{feed}" for feed in FEEDS))


def migrate(home: Home) -> None:
    """The steps that change a home's files. The caller holds the writer's lock. A step that was killed is run again."""
    is_format_1 = False
    if home.warehouse.exists() and record_file(home) == home.catalog:
        with connect(home.warehouse) as connection:
            is_format_1 = "raw.events" in setup.record_tables(Warehouse(connection), "warehouse")
    if is_format_1:
        _require_room(home)
    claim(home)
    if is_format_1:
        _from_format_1(home)


def claim(home: Home) -> None:
    """An earlier release refuses the home from here on, so this comes before any other change to it."""
    if home.format_version() == FORMAT_VERSION:
        return
    if home.is_of_an_earlier_format():
        log.warning("Upgrading %s to format version %d.", home.root, FORMAT_VERSION)
    if record_file(home) == home.catalog:
        home.record.unlink(missing_ok=True)
    write_atomically(home.format_file, f"{FORMAT_VERSION}\n".encode())
    home.create()


def upgrade_record(warehouse: Warehouse, settings: Settings) -> None:
    """The steps that change the record's tables."""
    setup.prepare(warehouse, settings)
    for step in RECORD_STEPS.values():
        step(warehouse, settings)


def upgrade_copy(home: Home, copy: Path) -> None:
    """Make a copy of a catalog fit for today's readers. Its published views stay those of its own release."""
    with duckdb.connect(config=CONNECTION_CONFIG) as connection:
        warehouse = Warehouse(connection)
        warehouse.execute(f"set TimeZone = 'UTC'; attach {literal(str(copy))} as copy; use copy")
        stored_as = format_of(warehouse, "copy")
        if stored_as >= FORMAT_VERSION:
            return
        if stored_as == 1:
            _copy_of_format_1(warehouse, home)
        setup.add_tables(warehouse)
        for step in RECORD_STEPS.values():
            step(warehouse, Settings())
        if stored_as == 1:
            warehouse.execute("insert into control.catalogs values (uuid(), ?, 1)", str(home.root))
        else:
            # The tables can be read without the files.
            with suppress(duckdb.Error):
                views.create_all(warehouse, home)
                warehouse.execute("update control.catalogs set root = ?", str(home.root))


def _copy_of_format_1(warehouse: Warehouse, home: Home) -> None:
    """That catalog had only what readers saw, and the rest of the record was in the writer's warehouse."""
    setup.create_schemas(warehouse)
    with suppress(duckdb.IOException):
        warehouse.execute(f"attach {literal(str(home.warehouse))} as old (read_only)")
        for table in set(setup.record_tables(warehouse, "old")) - set(_GONE):
            warehouse.execute(f"create table {table} as from old.{table}")
    warehouse.execute("create or replace table published.versions as from history.versions")
    was_at, is_at = (literal(root)[:-1] for root in (warehouse.value("from history.home"), str(home.root)))
    for sql in warehouse.column(
        "select sql from duckdb_views() where database_name = 'copy' and contains(sql, ?)", was_at
    ):
        with suppress(duckdb.IOException):
            warehouse.execute(sql.replace("CREATE VIEW", "create or replace view", 1).replace(was_at, is_at))


def _from_format_2(warehouse: Warehouse, settings: Settings) -> None:
    """On a record whose tables have today's columns. It finds its own work, so it may be repeated."""
    unmarked = "select reading_id from raw.readings where doubts is null"
    if not warehouse.rows(f"{unmarked} limit 1"):
        return
    with warehouse.transaction():
        warehouse.execute(
            f"""
            update raw.deliveries set asks_nothing = true where delivery_id in (
                select delivery_id from raw.readings where reading_id in ({unmarked}) and reading_id in (
                    select reading_id from published.readings union all select reading_id from finance.readings
                )
            );
            update raw.deliveries set replaced_by = regexp_extract(message, '.*[(]delivery ([0-9]+)[)]', 1)
            from raw.warnings
            where warnings.delivery_id = deliveries.delivery_id and replaced_by is null
                and subject = 'delivery ' || warnings.delivery_id || ' is cut'
            """
        )
        # Those readings recorded a default as if it had been written, which would keep its question from being asked.
        for source in warehouse.column("select distinct source from raw.deliveries"):
            for key, default in (("priority", "0"), ("newest_first", "false"), ("ignore_resent_rows", "false")):
                if getattr(settings.source(source), key) is None:
                    warehouse.execute(
                        f"update raw.readings set options = json_merge_patch(options, ?) where doubts is null "
                        f"and (options ->> '$.source.{key}') = '{default}' "
                        "and delivery_id in (select delivery_id from raw.deliveries where source = ?)",
                        *(json.dumps({"source": {key: None}}), source),
                    )
        warehouse.execute("update raw.readings set doubts = '[]' where doubts is null")


RECORD_STEPS = {2: _from_format_2}
"""By the format that each leads from. Every writer runs them all."""


def _require_room(home: Home) -> None:
    # The rows as Parquet and their index take less than half of the old file, which holds them twice.
    needed = home.warehouse.stat().st_size // 2 + 64 * 1024**2
    if (free := shutil.disk_usage(home.private).free) < needed:
        raise WaybillError(
            f"The disk of {home.root} has {size(free)} free, and the upgrade needs about {size(needed)}, so nothing "
            "was changed. Free some room, then run this again."
        )


def _from_format_1(home: Home) -> None:
    """Raw rows move to Parquet, and the working fact goes. The old file is only read, until a new one replaces it."""
    draft = home.scratch / home.warehouse.name
    with connect(draft) as connection:
        warehouse, settings = Warehouse(connection), home.settings()
        warehouse.execute(f"attach {literal(str(home.warehouse))} as old (read_only)")
        setup.create_schemas(warehouse)
        snapshots = warehouse.column(
            "select 'analytics.' || table_name from duckdb_tables() where database_name = 'old' and table_name in ?",
            list(_SNAPSHOTS),
        )
        for table in (*setup.record_tables(warehouse, "old"), *snapshots):
            if table not in _GONE:
                warehouse.execute(f"create table {table} as from old.{table}")
        setup.prepare(warehouse, settings)
        warehouse.execute("delete from control.builds where not is_check; update control.builds set inputs = null")
        _write_readings(warehouse, home)
        _describe_files(warehouse, home)
    move_into_place(draft, home.warehouse)


def _write_readings(warehouse: Warehouse, home: Home) -> None:
    for reading_id, feed in counting(warehouse.rows("select reading_id, feed from raw.reading_states"), "Moving file"):
        file = raw.location(home, feed, reading_id)
        file.parent.mkdir(parents=True, exist_ok=True)
        rows = f"select columns(lambda name: name != 'key_hash') from old.raw.{feed} where reading_id = {reading_id}"
        parquet.write(warehouse, rows, file)
        raw.keep(warehouse, home, feed, reading_id)


def _describe_files(warehouse: Warehouse, home: Home) -> None:
    files.retire(warehouse, "kind = 'quarantine'")
    for name, kind, version, sha256 in warehouse.rows(
        "select name, kind, version, sha256 from published.files where retired_at is null"
    ):
        entry = files.describe(warehouse, home.published / name, kind, version)
        files.record(warehouse, entry | {"name": name, "sha256": sha256})
