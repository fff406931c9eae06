"""Brings the private warehouse into working order each time a writer opens it."""

from importlib import resources

from waybill.core.columns import FEEDS
from waybill.core.settings import Settings
from waybill.warehouse.connection import Warehouse

KEY_HASH = "hash(shipment_id, event_type)"
"""An index for looking keys up in all history. It is never published, and never decides that two keys are equal."""


def prepare(warehouse: Warehouse, settings: Settings) -> None:
    warehouse.execute("set global TimeZone = 'UTC'")
    warehouse.execute(f"set memory_limit = '{settings.warehouse.memory_limit_mb}MiB'")
    warehouse.execute("set enable_progress_bar = false")
    with warehouse.transaction():
        _create_tables(warehouse)
        _rebuild_key_hashes(warehouse)
        # Rows are written before their reading is recorded, so a load that died may have left some.
        last_reading = warehouse.value("select coalesce(max(reading_id), 0) from raw.readings")
        for feed in FEEDS:
            warehouse.execute(f"delete from raw.{feed} where reading_id > {last_reading}")


def _create_tables(warehouse: Warehouse) -> None:
    for schema in ("raw", "control", "published"):
        warehouse.execute(f"create schema if not exists {schema}")
    for feed, columns in FEEDS.items():
        declared = ", ".join(f"{column.name} {column.sql_type}" for column in columns)
        warehouse.execute(
            f"create table if not exists raw.{feed} (reading_id bigint, line bigint, {declared}, reason varchar"
            f"{', key_hash ubigint' if feed == 'events' else ''})"
        )
    _add_new_columns(warehouse)
    for script in sorted(resources.files(__package__).joinpath("schema").iterdir(), key=lambda file: file.name):
        warehouse.execute(script.read_text(encoding="utf-8"))


def _add_new_columns(warehouse: Warehouse) -> None:
    """A column that a feed has gained is NULL in the rows from before, until their source is read again."""
    for feed, columns in FEEDS.items():
        present = warehouse.column(f"describe raw.{feed}")
        for column in (column for column in columns if column.name not in present):
            for table in _event_tables(warehouse) if feed == "events" else [f"raw.{feed}"]:
                warehouse.execute(f"alter table {table} add column {column.name} {column.sql_type}")


def _event_tables(warehouse: Warehouse) -> list[str]:
    built = warehouse.tables("analytics") & {"fct_shipments", "shipment_changes"}
    return ["raw.events", *(f"analytics.{name}" for name in built)]


def _rebuild_key_hashes(warehouse: Warehouse) -> None:
    """DuckDB's hash() may change between its releases."""
    probe = warehouse.value(
        f"select {KEY_HASH} from (values ('an id long enough to be stored apart', 'short')) t (shipment_id, event_type)"
    )
    if warehouse.value("select probe from control.key_hash") == probe:
        return
    for table in _event_tables(warehouse):
        warehouse.execute(f"update {table} set key_hash = {KEY_HASH}")
    warehouse.execute("update control.builds set inputs = null")
    warehouse.execute("delete from control.key_hash")
    warehouse.execute("insert into control.key_hash values (?)", probe)
