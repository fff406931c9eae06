"""Brings the private warehouse into working order each time a writer opens it."""

import hashlib
import re
from functools import cache
from importlib import resources

from waybill.core.columns import FEEDS
from waybill.core.settings import Settings
from waybill.warehouse.connection import Warehouse

RECORD_SCHEMAS = ("raw", "control", "published", "finance")

KEY_HASH = "hash(shipment_id, event_type)"
"""An index for looking keys up in all history. It is never published, and never decides that two keys are equal."""


def prepare(warehouse: Warehouse, settings: Settings) -> None:
    warehouse.execute("set global TimeZone = 'UTC'")
    warehouse.execute(f"set memory_limit = '{settings.warehouse.memory_limit_mb}MiB'")
    warehouse.execute("set enable_progress_bar = false")
    with warehouse.transaction():
        _create_tables(warehouse, settings)
        _rebuild_key_hashes(warehouse)
        # Rows are written before their reading is recorded, so a load that died may have left some.
        last_reading = warehouse.value("select coalesce(max(reading_id), 0) from raw.readings")
        for feed in FEEDS:
            warehouse.execute(f"delete from raw.{feed} where reading_id > {last_reading}")


def _create_tables(warehouse: Warehouse, settings: Settings) -> None:
    for schema in RECORD_SCHEMAS:
        warehouse.execute(f"create schema if not exists {schema}")
    for feed in FEEDS:
        warehouse.execute(
            f"create table if not exists raw.{feed} (reading_id bigint, line bigint, reason varchar"
            f"{', key_hash ubigint' if feed == 'events' else ''})"
        )
        present = warehouse.column(f"describe raw.{feed}")
        for column in (column for column in settings.columns_of(feed) if column.name not in present):
            warehouse.execute(f'alter table raw.{feed} add column "{column.name}" {column.sql_type}')
    if "schema" not in warehouse.tables("control") or warehouse.value("from control.schema") != hash_of(_scripts()):
        create_records(warehouse)
        warehouse.execute("delete from control.schema")
        warehouse.execute("insert into control.schema values (?)", hash_of(_scripts()))


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _scripts() -> str:
    files = sorted(resources.files(__package__).joinpath("schema").iterdir(), key=lambda file: file.name)
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def create_records(warehouse: Warehouse) -> None:
    """A table that is there gains the columns that its script has gained. Those go last in the script."""
    for statement in re.sub(r"--.*", "", _scripts()).split(";")[:-1]:
        warehouse.execute(statement)
        if table := re.fullmatch(r"\s*create table if not exists (\S+) \((.*)\)\s*", statement, re.DOTALL):
            for column in re.split(r",(?![^(]*\))", table[2])[len(warehouse.column(f"describe {table[1]}")) :]:
                warehouse.execute(f"alter table {table[1]} add column {column}")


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
