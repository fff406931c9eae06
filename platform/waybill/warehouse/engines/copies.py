"""Keeps an engine's copies of the home's tables up to date, and remembers what it has, so that nothing is sent twice.

Each write is one commit in the engine or can be repeated, so a run may stop anywhere. The memory is no part of the
record: without it, the engine is asked how far its large tables go, and the small ones are sent again.
"""

import json
import logging
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waybill.core.files import sha256_of
from waybill.warehouse import Warehouse, log, raw
from waybill.warehouse.engines.engine import Columns, Engine, columns_of, source_name
from waybill.warehouse.key_index import grouped
from waybill.warehouse.writer import Writer

logger = logging.getLogger(__name__)

LOG, SHOWN = "history__change_log", "history__versions"
"""The change log, and the list of those of its versions that readers see."""

ROWS_IN_A_SENDING = 20_000_000
"""Bounds the room that a move needs in transit, and what is lost if it is stopped."""


class Copies:
    def __init__(self, writer: Writer, engine: Engine) -> None:
        self._writer, self._home, self.engine = writer, writer.warehouse, engine
        self._tables: dict[str, dict[str, bool]] = {}
        self._home.execute("create schema if not exists mirror")
        self._home.execute("create table if not exists mirror.memory (key varchar, content varchar)")

    def recall(self, key: str) -> Any:
        return json.loads(self._home.value("select content from mirror.memory where key = ?", key) or "null")

    def remember(self, key: str, content: object) -> None:
        self._home.execute("delete from mirror.memory where key = ?", key)
        self._home.execute("insert into mirror.memory values (?, ?)", key, json.dumps(content))

    def tables(self, schema: str | None = None) -> dict[str, bool]:
        schema = schema or self.engine.work_schema
        if schema not in self._tables:
            self._tables[schema] = self.engine.tables(schema)
        return self._tables[schema]

    def look_again(self) -> None:
        """For when dbt has made tables in the work schema."""
        self._tables.pop(self.engine.work_schema, None)

    def drop(self, name: str, schema: str | None = None) -> None:
        if name in (there := self.tables(schema)):
            self.engine.run(f"drop {'view' if there[name] else 'table'} if exists {self.engine.table(name, schema)}")
            del there[name]

    def holds(self, name: str, content: object, schema: str | None = None) -> bool:
        return name in self.tables(schema) and self.recall(self.engine.table(name, schema)) == content

    def replace(self, name: str, sql: str, content: object, schema: str | None = None, *, is_view: bool) -> None:
        """In one commit, unless it was last made with the same `content`."""
        if not self.holds(name, content, schema):
            if self.tables(schema).get(name, is_view) != is_view:
                self.drop(name, schema)
            self.remember(table := self.engine.table(name, schema), None)
            self.engine.run(f"create or replace {'view' if is_view else 'table'} {table} as {sql}")
            self.remember(table, content)
            self.tables(schema)[name] = is_view

    def send_whole(self, records: Warehouse, name: str, query: str, *, is_new: bool = False) -> Columns:
        """With `is_new`, any rows are taken to differ from those that are there, which saves comparing them."""
        columns = columns_of(records, query)
        if is_new:
            digest = records.value(f"select exists ({query})") and uuid.uuid4().hex
        else:
            digest = records.value(f"select sum(md5_number_upper(to_json(each))) from ({query}) as each")
        if not self.holds(name, content := [digest, list(map(list, columns.items()))]):
            with self._sent(records, query) as rows:
                self.replace(name, rows, content, is_view=False)
        return columns

    def send_readings(self, records: Warehouse, feed: str) -> Columns:
        """Readings are only ever added, in order, and each sending is one commit: the last id says what is there."""
        name, columns, engine = source_name("raw", feed), raw.columns(records, feed), self.engine
        table, names = engine.table(name), engine.listed(columns)
        if self._starts_empty(name, columns, engine.by_reading):
            self.remember(table, 0)
        if (there := self.recall(table)) is None:
            self.remember(table, there := engine.value(f"select coalesce(max(reading_id), 0) from {table}"))
        files = raw.files(records, self._writer.home, feed, f"reading_id > {there}")
        for group in grouped(files, [file.row_count for file in files], ROWS_IN_A_SENDING):
            logger.info("Sending new %s to %s", feed, engine.title)
            self.remember(table, None)
            with self._sent(records, f"from {raw.scan(group, columns)}") as rows:
                engine.run(f"insert into {table} ({names}) {rows}")
            self.remember(table, group[-1].reading_id)
        return columns

    def send_log(self, records: Warehouse) -> Columns:
        """Make it the same as the log of these records, which may be a draft that has the candidate in it.

        What is remembered is the last version that is whole, its files, and whether any rows may follow it.
        """
        home, columns, engine = self._writer.home, log.columns(records), self.engine
        table, marks, sizes = engine.table(LOG), defaultdict(list), defaultdict[int, int](int)
        for version, name, sha256, row_count in records.rows(
            "select version, name, sha256, row_count from published.files "
            "where kind in ('added', 'removed') order by version, kind, name"
        ):
            marks[version].append(sha256 or sha256_of(home.published / name))
            sizes[version] += row_count
        if self._starts_empty(LOG, columns, engine.by_date, SHOWN):
            self.remember(table, [0, [], False])
        there, mark, has_more = self.recall(table) or [0, None, True]
        if mark != marks[there]:
            shown = f"select max(version) from {engine.table(SHOWN)}"
            there, has_more = (SHOWN in self.tables() and engine.value(shown)) or 0, True
        if has_more:
            self.remember(table, [there, marks[there], True])
            engine.run(f"delete from {table} where version > {there}")
            self.remember(table, [there, marks[there], False])
        missing = [version for version in sizes if version > there]
        for group in grouped(missing, [sizes[version] for version in missing], ROWS_IN_A_SENDING):
            logger.info("Sending version %d to %s", group[-1], engine.title)
            self.remember(table, [there, marks[there], True])
            query = f"from {log.signed(records, home, f'version between {group[0]} and {group[-1]}')}"
            with self._sent(records, query) as rows:
                for dates in engine.date_batches(records.column(f"select distinct event_date {query} order by 1")):
                    engine.run(
                        f"insert into {table} ({engine.listed(columns)}) select * from ({rows}) as sent where {dates}"
                    )
            self.remember(table, [there := group[-1], marks[there], False])
        return columns

    def _starts_empty(self, name: str, columns: Columns, layout: str, *resting_on_it: str) -> bool:
        """Give a large table these columns. A new one is added, and one of another type has it filled again."""
        engine, table = self.engine, self.engine.table(name)
        if name in self.tables() and self.recall(f"{table} columns") == columns:
            return False
        wanted = {column: engine.type_for(kind) for column, kind in columns.items()}
        there = engine.run(f"select * from {table} limit 0").columns if name in self.tables() else {}
        fits = there and all(wanted.get(c, engine.type_for(kind)) == engine.type_for(kind) for c, kind in there.items())
        if fits:
            for column in (column for column in wanted if column not in there):
                engine.run(f"alter table {table} add column {engine.quote(column)} {wanted[column]}")
        else:
            self.remember(table, None)
            for each in (*resting_on_it, name):
                self.drop(each)
            declared = ", ".join(f"{engine.quote(column)} {kind}" for column, kind in wanted.items())
            engine.run(f"create table {table} ({declared}) {layout}")
            self.tables()[name] = False
        self.remember(f"{table} columns", columns)
        return not fits

    @contextmanager
    def _sent(self, records: Warehouse, query: str) -> Iterator[str]:
        with self.engine.sent(records, query, self._writer.home.scratch) as rows:
            yield rows
