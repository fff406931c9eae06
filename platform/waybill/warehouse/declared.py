"""The columns that a home declares. They may be added, dropped and retyped, and no published version loses by it."""

import json
import re

from waybill.core.columns import FEEDS, SQL_TYPES, Kind
from waybill.core.settings import Settings
from waybill.core.sqltext import identifier, literal
from waybill.warehouse import compaction
from waybill.warehouse.connection import Warehouse

Declared = dict[str, dict[str, Kind]]
"""By feed and name, as in the settings."""

_SHOWN_IN = {
    "fct_shipments": ("events", "added.declared_{}"),
    "shipment_changes": ("events", "signed.declared_{}"),
    "dim_carrier": ("carriers", '"{}"'),
}
"""The views that belong to a version and have declared columns: their feed, and how their query names one."""


def follow(warehouse: Warehouse, settings: Settings) -> None:
    """One that is no longer declared stays, so that the views of earlier settings still bind."""
    warehouse.execute(
        """
        insert into published.declared
        select last, settings -> '$.columns' from published.basis, (select max(version) as last from published.versions)
        where last > (select coalesce(max(last_version), 0) from published.declared)
        """
    )
    known = {(feed, name): kind for feed, name, kind in warehouse.rows("select feed, name, sql_type from raw.columns")}
    entries = [(feed, c.name, c.sql_type, c.is_declared) for feed in FEEDS for c in settings.columns_of(feed)]
    rows = ", ".join(f"({', '.join(map(literal, texts))}, {is_declared})" for *texts, is_declared in entries)
    warehouse.execute(
        f"delete from raw.columns using (values {rows}) as today where feed = today.col0 and name = today.col1;"
        f"insert into raw.columns values {rows}"
    )
    for feed in FEEDS:
        for column in settings.columns_of(feed):
            is_retyped = known.get((feed, column.name), column.sql_type) != column.sql_type
            if feed == "events" and is_retyped:
                # The compacted days have the values as the earlier type gave them.
                compaction.forget(warehouse)
            if feed == "carriers" and column.is_declared:
                add = f"add column if not exists {identifier(column.name)} {column.sql_type}"
                warehouse.execute(f"alter table published.dim_carrier {add}")
                if is_retyped:
                    _retype_carriers(warehouse, column.name, column.sql_type)


def _retype_carriers(warehouse: Warehouse, name: str, sql_type: str) -> None:
    warehouse.execute(
        f"""
        insert into published.carrier_values
        select version, carrier_key, $1, cast({identifier(name)} as varchar) from published.dim_carrier
        where version > (select coalesce(max(version), 0) from published.carrier_values where name = $1)
        """,
        name,
    )
    rows = _carriers_with("published", {name: sql_type})
    warehouse.execute(f"create or replace table published.dim_carrier as {rows}")


def _carriers_with(schema: str, sql_types: dict[str, str]) -> str:
    """A query for the dimension with some columns as these types, each from the values that were published."""
    values = [
        f"""try_cast(coalesce((
            select kept.value from {schema}.carrier_values as kept
            where kept.name = {literal(name)} and kept.version = _members.version
                and kept.carrier_key = _members.carrier_key
        ), cast(_members.{identifier(name)} as varchar)) as {sql_type}) as {identifier(name)}"""
        for name, sql_type in sql_types.items()
    ]
    return f"select * replace ({', '.join(values)}) from {schema}.dim_carrier as _members"


def of_version(record: Warehouse, version: int) -> Declared:
    """Those that it was published with. Empty where they have not changed since."""
    query = "select arg_min_null(columns, last_version) from published.declared where last_version >= ?"
    return dict(json.loads(record.value(query, version) or "{}"))


def tables_as(record: Warehouse, database: str, declared: Declared) -> dict[str, str]:
    """Queries to stand for those of the record's tables that would differ under these columns."""
    known = f"select name, sql_type from {database}.raw.columns where feed = ? and is_declared"
    events, carriers = (
        {
            name: SQL_TYPES[declared[feed][name]]
            for name, sql_type in record.rows(known, feed)
            if name in declared.get(feed, ()) and SQL_TYPES[declared[feed][name]] != sql_type
        }
        for feed in ("events", "carriers")
    )
    tables = {"published.dim_carrier": _carriers_with(f"{database}.published", carriers)} if carriers else {}
    if events:
        cases = " ".join(f"when feed = 'events' and name = {literal(n)} then {literal(t)}" for n, t in events.items())
        tables["raw.columns"] = (
            f"select * replace (case {cases} else sql_type end as sql_type) from {database}.raw.columns"
        )
        tables["published.compaction"] = f"from {database}.published.compaction limit 0"
    return tables


def show_dropped(reader: Warehouse, declared: Declared) -> None:
    """dbt compiled the views with today's columns, so those that were dropped since are added to their queries."""
    for view, (feed, source) in _SHOWN_IN.items():
        if declared.get(feed):
            shown = reader.column(f"describe {view}")
            more = [f", {source.format(name)} as {identifier(name)}" for name in declared[feed] if name not in shown]
            query = reader.value("select query from published.definitions where name = ? and not is_own", view)
            query = re.sub(r"^from ", f"{''.join(more)}\nfrom ", query, count=1, flags=re.MULTILINE)
            reader.execute(f"create or replace view {view} as {query}")
