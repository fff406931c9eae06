"""Copies tables between the home and the engine, and remembers what the engine has, so that nothing is sent twice.

Each copy is one commit in the engine or can be repeated, so a run may stop anywhere.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from waybill.core.columns import FEEDS
from waybill.core.sqltext import identifier
from waybill.warehouse import Warehouse
from waybill.warehouse.engines.engine import Engine, EngineError, Result, columns_of
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

KEY_HASH = "cast(md5_number_upper(shipment_id || event_type) >> 1 as bigint)"
"""The home's key_hash is unsigned and changes with DuckDB's release. An engine's must be neither."""


def source_name(schema: str, table: str) -> str:
    """All that is private to Waybill shares one schema in the engine."""
    return f"{schema}__{table}"


class Mirror:
    def __init__(self, writer: Writer, engine: Engine) -> None:
        self.writer, self.engine = writer, engine
        self.staged_version = 0
        """The version whose change set this run has put in the engine's log."""
        self._home = writer.warehouse
        self._tables: dict[str, set[str]] = {}

    def claim(self) -> None:
        """Two homes in one schema would mix their rows. The engine names the last run that wrote to it."""
        engine, marker = self.engine, self.engine.table("last_run")
        runs = "select concat(run_id, ' ', started_at) as run from control.runs"
        if self.has("last_run"):
            if not self._home.rows(f"from ({runs}) where run = ?", engine.value(f"select run from {marker}")):
                raise self._taken("was last written by another home, or by another copy of this one")
        elif self.tables() or self.tables(engine.readers_schema):
            raise self._taken("has tables that this home did not make")
        else:
            engine.create_schemas()
        this_run = self._home.value(f"{runs} where run_id = ?", self.writer.run_id)
        engine.stop_strays()
        engine.run(f"create or replace view {marker} as select '{this_run}' as run")
        self.look_again()

    def _taken(self, how: str) -> EngineError:
        engine = self.engine
        return EngineError(
            f"The schema {engine.readers_schema} in {engine.title} {how}. Give this home its own warehouse.schema. Or "
            f"drop {engine.readers_schema} and {engine.work_schema}, and the next run fills them from this home."
        )

    def tables(self, schema: str | None = None) -> set[str]:
        schema = schema or self.engine.work_schema
        if schema not in self._tables:
            self._tables[schema] = self.engine.tables(schema)
        return self._tables[schema]

    def look_again(self) -> None:
        """For when something else, such as dbt, has made tables in the work schema."""
        self._tables.pop(self.engine.work_schema, None)

    def has(self, name: str) -> bool:
        return name in self.tables()

    def holds(self, name: str, content: str, schema: str | None = None) -> bool:
        recorded = self._home.value("select content from control.mirrored where name = ?", self._key(name, schema))
        return recorded == content and name in self.tables(schema)

    @contextmanager
    def writing(self, name: str, content: str, schema: str | None = None) -> Iterator[str]:
        """Gives the table's full name. Only a write that reaches its end is remembered."""
        self._home.execute("delete from control.mirrored where name = ?", self._key(name, schema))
        yield self.engine.table(name, schema)
        self._home.execute("insert into control.mirrored values (?, ?)", self._key(name, schema), content)
        self.tables(schema).add(name)

    def _key(self, name: str, schema: str | None) -> str:
        return f"{schema or self.engine.work_schema}.{name}"

    def digest(self, query: str) -> str:
        rows = self._home.rows(f"select count(*), sum(md5_number_upper(to_json(each))) from ({query}) as each")
        return json.dumps([*rows[0], columns_of(self._home, query)])

    def send(self, name: str, query: str, schema: str | None = None) -> None:
        """Replace a table in one commit, unless it has these rows already."""
        if not self.holds(name, digest := self.digest(query), schema):
            with self.writing(name, digest, schema) as table, self._sent(query) as rows:
                self.engine.run(f"create or replace table {table} as {rows}")

    def send_source(self, schema: str, table: str) -> None:
        if schema == "raw" and table in FEEDS:
            self._send_new_readings(table)
        else:
            self.send(source_name(schema, table), f"select * from {schema}.{table}")

    def _send_new_readings(self, feed: str) -> None:
        """Readings are only ever added, in order, and each sending is one commit: the last id says what is there."""
        name = source_name("raw", feed)
        last = self._home.value("select coalesce(max(reading_id), 0) from raw.reading_states where feed = ?", feed)
        if self.holds(name, str(last)):
            return
        log.info("Sending new %s to %s", feed, self.engine.title)
        with self.writing(name, str(last)) as table:
            there = self.engine.value(f"select coalesce(max(reading_id), 0) from {table}") if self.has(name) else 0
            query = (
                f"select * {f'replace ({KEY_HASH} as key_hash)' if feed == 'events' else ''} from raw.{feed} "
                f"where reading_id > {there} and reading_id <= {last}"
            )
            with self._sent(query) as rows:
                self.engine.run(f"insert into {table} {rows}" if self.has(name) else f"create table {table} as {rows}")

    def send_by_date(self, table: str, query: str) -> None:
        """Add rows to a partitioned table. It may take several commits."""
        dates: list[date] = self._home.column(f"select distinct event_date from ({query}) order by all")
        if dates:
            with self._sent(query) as rows:
                self.engine.insert_by_date(table, columns_of(self._home, query), rows, dates)

    @contextmanager
    def _sent(self, query: str) -> Iterator[str]:
        with self.engine.sent(self._home, query, self.writer.home.scratch) as rows:
            yield rows

    def bring_back(self, name: str, local_schema: str, local_name: str) -> None:
        """Copy a small table to where dbt would have put it on DuckDB."""
        self._home.execute(f"create schema if not exists {local_schema}")
        store(self._home, f"{local_schema}.{local_name}", self.engine.run(f"select * from {self.engine.table(name)}"))


def store(home: Warehouse, table: str, result: Result) -> None:
    cells = ", ".join(
        f"cast(cells[{place}] as {kind}) as {identifier(name)}"
        for place, (name, kind) in enumerate(result.columns.items(), 1)
    )
    home.execute(
        f"create or replace table {table} as select {cells} from unnest(cast(cast(? as json) as varchar[][])) t(cells)",
        json.dumps([[None if cell is None else str(cell) for cell in row] for row in result.rows]),
    )
