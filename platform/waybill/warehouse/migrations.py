"""Brings a home from an earlier release up to this one's format.

To change the format: raise FORMAT_VERSION, add the step here, and add a home stored by the new release to
tests/fixtures/homes/. New tables and columns need no step, since every writer adds those that are missing.
"""

import json
import logging
import shutil

from waybill.core.columns import FEEDS
from waybill.core.errors import WaybillError
from waybill.core.files import move_into_place, write_atomically
from waybill.core.home import FORMAT_VERSION, Home
from waybill.core.progress import counting
from waybill.core.settings import Settings
from waybill.core.sqltext import literal
from waybill.core.wording import size
from waybill.warehouse import files, parquet, raw, setup
from waybill.warehouse.connection import Warehouse, connect

log = logging.getLogger(__name__)

_SNAPSHOTS = ("snap_carriers", "snap_carriers__runs", "snap_reports")
_GONE = ("control.key_hash", *(f"raw.{feed}" for feed in FEEDS))


def migrate(home: Home) -> None:
    """The caller holds the writer's lock. A step that was killed is run again."""
    if home.warehouse.exists():
        with connect(home.warehouse) as connection:
            is_first_format = "raw.events" in setup.record_tables(Warehouse(connection), "warehouse")
        if is_first_format:
            _from_format_1(home)
    if home.format_version() != FORMAT_VERSION:
        write_atomically(home.format_file, f"{FORMAT_VERSION}\n".encode())


def from_format_2(warehouse: Warehouse, settings: Settings) -> None:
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


def _from_format_1(home: Home) -> None:
    """Raw rows move to Parquet, and the working fact goes. The old file is only read, until a new one replaces it."""
    log.warning("Upgrading %s to format version %d.", home.root, FORMAT_VERSION)
    # The rows as Parquet and their index take less than half of the old file, which holds them twice.
    needed = home.warehouse.stat().st_size // 2 + 64 * 1024**2
    if (free := shutil.disk_usage(home.private).free) < needed:
        raise WaybillError(
            f"The disk of {home.root} has {size(free)} free, and the upgrade needs about {size(needed)}, so nothing "
            "was changed. Free some room, then run this again."
        )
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
    # Release 1 must not go on with a home whose rows have moved.
    write_atomically(home.format_file, f"{FORMAT_VERSION}\n".encode())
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
