"""Publishing in Trino or BigQuery, with no transaction of more than one statement.

The readers' schema has the catalog's views, over a change log that is only added to. Every view shows what is in the
list of versions and no more, so all else is written first, unseen, and replacing that list is the commit. It follows
the home's own commit, and a run that stops between the two leaves the next run to roll forward.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from string import Template

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from waybill.core.columns import FEEDS
from waybill.warehouse import views
from waybill.warehouse.engines.engine import Columns, Engine, columns_of
from waybill.warehouse.engines.mirror import Mirror, source_name
from waybill.warehouse.engines.placement import published_changes

log = logging.getLogger(__name__)

CHANGE_LOG, VERSIONS = source_name("history", "change_log"), source_name("history", "versions")

_VISIBLE = "(select version from visible)"
_PARTS = {
    "version": _VISIBLE,
    "added": f"(select * from history.change_log where sign = 1 and version <= {_VISIBLE})",
    "removed": f"(select * from history.change_log where sign = -1 and version <= {_VISIBLE})",
    "quarantine": "({})".format(
        " union all ".join(
            f"select reading_id, line, reason from raw.{feed} where reason is not null" for feed in FEEDS
        )
    ),
}


@contextmanager
def change_set(mirror: Mirror, version: int) -> Iterator[str]:
    """Put the candidate's change set in the log, where nobody sees it yet, and give a query for it in the home."""
    writer, engine = mirror.writer, mirror.engine
    candidate = engine.table("shipment_changes")
    dates: list[date] = writer.warehouse.column("select distinct event_date from analytics.changes order by all")
    _date_restatements(mirror, version, dates)

    show_versions(mirror)
    columns, change_log = columns_of(writer.warehouse, published_changes(writer)), engine.table(CHANGE_LOG)
    engine.run(f"delete from {change_log} where version >= {version}")
    engine.insert_by_date(change_log, columns, f"select * from {candidate}", dates)
    mirror.staged_version = version

    # The home's copy is read back from the log, so what is then compared with the checked totals is what readers get.
    within = f"and event_date between date '{dates[0]}' and date '{dates[-1]}'" if dates else "and false"
    with engine.fetched(f"select * from {change_log} where version = {version} {within}", writer.home.scratch) as rows:
        yield f"select {', '.join(f'cast({name} as {kind}) as {name}' for name, kind in columns.items())} from ({rows})"


def _date_restatements(mirror: Mirror, version: int, dates: list[date]) -> None:
    """restated_at is the clock of the run that publishes, and an earlier run may have built the candidate."""
    engine = mirror.engine
    now = f"cast('{mirror.writer.now}' as {engine.type_for('timestamp')})"
    is_stale = f"added_version = {version} and restated_at != {now}"
    if engine.value(f"select count(*) from {engine.table('shipment_changes')} where {is_stale}"):
        for name in ("fct_shipments", "shipment_changes"):
            engine.update_by_date(engine.table(name), f"restated_at = {now}", is_stale, dates)


def show(mirror: Mirror) -> None:
    """Bring the readers' schema in line with the home's catalog."""
    engine = mirror.engine
    for feed in FEEDS:
        mirror.send_source("raw", feed)
    show_versions(mirror)
    for name, query in views.definitions("latest"):
        mirror.send(name, f"{query}\n", engine.readers_schema)
    for name, sql in _views(mirror).items():
        if not mirror.holds(name, sql, engine.readers_schema):
            with mirror.writing(name, sql, engine.readers_schema) as view:
                engine.run(f"create or replace view {view} as {sql}")


def show_versions(mirror: Mirror) -> None:
    history = _history()
    versions = history.pop("versions")
    if not (mirror.has(CHANGE_LOG) and mirror.holds(VERSIONS, mirror.digest(versions))):
        _complete_log(mirror)
    for name, query in history.items():
        mirror.send(source_name("history", name), query)
    mirror.send(VERSIONS, versions)
    mirror.writer.warehouse.execute("update control.engine set version = ?", mirror.writer.published_version)


def _complete_log(mirror: Mirror) -> None:
    """Send the versions that only the home has: after a move, or a run that stopped between the two commits."""
    writer, engine = mirror.writer, mirror.engine
    change_log = engine.table(CHANGE_LOG)
    if not mirror.has(CHANGE_LOG):
        engine.run(f"drop table if exists {engine.table(VERSIONS)}")
        engine.create(change_log, columns_of(writer.warehouse, published_changes(writer)), engine.by_date_and_carrier())
        mirror.look_again()
    if mirror.staged_version == writer.published_version:
        return
    visible = (mirror.has(VERSIONS) and engine.value(f"select max(version) from {engine.table(VERSIONS)}")) or 0
    if visible < writer.published_version:
        log.info("Sending versions %d to %d to %s", visible + 1, writer.published_version, engine.title)
        engine.run(f"delete from {change_log} where version > {visible}")
        mirror.send_by_date(change_log, published_changes(writer, after_version=visible))


def _definitions() -> dict[str, str]:
    both = (*views.definitions("as_of"), *views.definitions("engine"))
    return {name: Template(query).substitute(_PARTS) for name, query in both}


def _parsed(query: str) -> exp.Query:
    parsed = sqlglot.parse_one(query, "duckdb")
    assert isinstance(parsed, exp.Query)
    return parsed


def _history() -> dict[str, str]:
    """The catalog's small tables that some view reads."""
    read = {
        table.name
        for query in _definitions().values()
        for table in _parsed(query).find_all(exp.Table)
        if table.db == "history"
    }
    return {name: f"{query}\n" for name, query in views.definitions("history") if name in read}


def _views(mirror: Mirror) -> dict[str, str]:
    home = mirror.writer.warehouse
    history = _history() | {"change_log": published_changes(mirror.writer)}
    tables: dict[str, dict[str, Columns]] = {
        "history": {name: columns_of(home, query) for name, query in history.items()},
        "raw": {feed: columns_of(home, f"from raw.{feed}") for feed in FEEDS},
    }
    queries = _definitions()
    return {name: _translated(query, queries, tables, mirror.engine) for name, query in queries.items()}


def _translated(query: str, others: dict[str, str], tables: dict[str, dict[str, Columns]], engine: Engine) -> str:
    """The list of versions comes first, so that Trino takes its snapshot of that before any other table's."""
    view = sqlglot.parse_one(
        f"with visible as (select max(version) as version from history.versions) select * from ({query}\n) as shown",
        "duckdb",
    )
    view = exp.expand(view, {name: partial(_parsed, other) for name, other in others.items()})
    for union in view.find_all(exp.Union):
        union.set("by_name", None)
    view = qualify(view, dialect="duckdb", schema=dict(tables))
    for table in view.find_all(exp.Table):
        if table.db in tables:
            path = (engine.database, engine.work_schema, source_name(table.db, table.name))
            for part, name in zip(("catalog", "db", "this"), path, strict=True):
                table.set(part, exp.to_identifier(name, quoted=True))
    return view.sql(engine.dialect, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
