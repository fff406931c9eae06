"""The workplace of a home whose dbt runs in Trino or BigQuery.

Neither has a transaction over several tables. So the readers' views show only the versions in one small list, all else
is written first, unseen, and replacing that list is the commit. It follows the home's own commit, and a run that stops
between the two leaves the next run to roll forward.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

import duckdb

from waybill.core.columns import FEEDS, FILTERED
from waybill.core.sqltext import identifier
from waybill.warehouse import Warehouse, log, parquet, setup
from waybill.warehouse.engines.copies import LOG, SHOWN, Copies
from waybill.warehouse.engines.engine import (
    OWN_PREFIX,
    STAGING_PREFIX,
    Engine,
    EngineError,
    Result,
    connect,
    require_adapter,
    source_name,
)
from waybill.warehouse.workplace import CHANGE_SET, Models, NotCopiedError, Workplace, move
from waybill.warehouse.writer import Writer

_MARKER = "last_run"
_SOURCE = re.compile(rf"({'|'.join((*setup.RECORD_SCHEMAS, 'scope'))})__(\w+)")
_OF_THE_LOG = {
    "published__change_log": "true",
    "published__added_rows": "sign = 1",
    "published__removed_rows": "sign = -1",
    "published__last_added_rows": "sign = 1 and version = {last}",
}
_QUARANTINED = "raw__quarantined"
_BY_VERSION = ("published__changes", "published__dim_carrier")


class Mirror(Workplace):
    def __init__(self, writer: Writer) -> None:
        super().__init__(writer)
        self.dialect, self._views = writer.settings.warehouse.engine, dict[str, str]()
        require_adapter(self.dialect)
        database, schema = map(re.escape, (writer.settings.warehouse.database, writer.settings.warehouse.work_schema))
        self._name_in_sql = re.compile(rf'(["`]){database}\1\.\1{schema}\1\.\1(?P<name>[^"`]+)\1')

    @cached_property
    def copies(self) -> Copies:
        """The engine is first called here, so that files land while it is down."""
        return _claimed(self.writer, connect(self.writer.settings.warehouse, self.writer.home.root))

    @property
    def engine(self) -> Engine:
        return self.copies.engine

    def define(self, compiled: Callable[[], Mapping[str, str]]) -> None:
        self._views = self._views or {name: re.sub(r"-- depends_on:.*", "", sql) for name, sql in compiled().items()}

    def tables(self) -> set[str]:
        has_files = any(log.change_set_folder(self.writer.home).glob("*.parquet"))
        return set(self.copies.tables()) - (set() if has_files else {CHANGE_SET})

    def send(self, sources: Collection[tuple[str, str]], records: Warehouse | None = None) -> None:
        super().send(sources)
        sent: dict[str, object] = {}
        for schema, table in sorted(set(sources) - {("control", "run")}):
            self._provide(table if schema == "main" else source_name(schema, table), records, sent)

    def _provide(self, name: str, draft: Warehouse | None, sent: dict[str, object]) -> object:
        """Bring a source, or a view of sources, up to date. Returns the columns that it rests on.

        A view is made again when those change, since Trino refuses one whose types are no longer as they were.
        """
        records, copies = draft or self.writer.warehouse, self.copies
        if name in sent:
            return sent[name]
        if name == LOG:
            sent[name] = copies.send_log(records)
        elif sql := self._views.get(name) or self._derived(name, records, self._last_version(records)):
            sent[name] = [self._provide(each, draft, sent) for each in self._named_in(sql)]
            copies.replace(name, sql, [sql, sent[name]], is_view=True)
        else:
            schema, table = name.split("__", 1)
            if schema == "raw" and table in FEEDS:
                sent[name] = copies.send_readings(records, table)
            else:
                sent[name] = copies.send_whole(records, name, f"from {schema}.{table}", is_new=schema == "scope")
        return sent[name]

    def _derived(self, name: str, records: Warehouse, last: str) -> str | None:
        """The sources that are views in the engine. `last` is the last version, in SQL."""
        engine = self.engine
        if name in _OF_THE_LOG:
            condition = _OF_THE_LOG[name].format(last=last)
            return f"select {engine.listed(log.columns(records))} from {engine.table(LOG)} where {condition}"
        if name == _QUARANTINED:
            tables = (engine.table(source_name("raw", feed)) for feed in FEEDS)
            return " union all ".join(
                f"select reading_id, line, reason from {table} where reason != '{FILTERED}'" for table in tables
            )
        return None

    def _last_version(self, records: Warehouse) -> str:
        """With its dates, which spares a test of the changed shipments a scan of all history."""
        [(version, first, last)] = records.rows(
            "select max(version), min(event_date), max(event_date) from published.changes "
            "where version = (select max(version) from published.versions)"
        )
        return f"{version} and event_date between date '{first}' and date '{last}'" if version else "0"

    def _named_in(self, sql: str) -> list[str]:
        return sorted({found["name"] for found in self._name_in_sql.finditer(sql)})

    def bring_back(self, models: Collection[str], checks: Collection[str]) -> None:
        home, engine = self.writer.warehouse, self.engine
        self.copies.look_again()
        for name in (name for name in models if name in self.copies.tables()):
            if name == CHANGE_SET:
                self._write_change_set()
            else:
                _store(home, "analytics", name, engine.run(f"select * from {engine.table(name)}"))
        for name in checks:
            found = engine.run(f"select * from {engine.table(source_name('checks', name))}")
            _store(home, "analytics_checks", name, found)

    def _write_change_set(self) -> None:
        """In the order of delivery, by which a later night finds the rows that it corrects."""
        home, columns = self.writer.warehouse, log.columns(self.writer.warehouse)
        log.start_change_set(self.writer.home)
        added, removed = (log.change_set_folder(self.writer.home) / f"0000.{kind}.parquet" for kind in log.KINDS)
        typed = ", ".join(f"cast({identifier(name)} as {kind}) as {identifier(name)}" for name, kind in columns.items())
        changes = f"select {self.engine.listed(columns)} from {self.engine.table(CHANGE_SET)}"
        with self.engine.fetched(changes, self.writer.home.scratch) as rows:
            parquet.write(home, f"select {typed} from ({rows}) order by reading_id, line, sign", added)
        parquet.write(home, f"from {parquet.read([added])} where sign = -1", removed)

    def start_own(self) -> None:
        self.copies.remember(OWN_PREFIX, None)
        self.copies.look_again()
        for name in [name for name in self.copies.tables() if name.startswith(OWN_PREFIX)]:
            self.copies.drop(name)

    def finish_own(self, inputs: str, models: Models) -> None:
        self.copies.remember(OWN_PREFIX, [inputs, [(name.lower(), query) for name, query in models]])
        self.copies.look_again()

    def copy_own(self, draft: Warehouse, name: str, query: str | None) -> str | None:
        try:
            if query:
                query = self._name_in_sql.sub(lambda found: _at_home(found["name"]), query)
                draft.execute(f"create view {identifier(name)} as {query}")
                return query
            table = self.engine.table(OWN_PREFIX + name.lower())
            with self.engine.fetched(f"select * from {table}", self.writer.home.scratch) as rows:
                draft.execute(f"create table {identifier(name)} as {rows}")
            return None
        except (duckdb.ProgrammingError, duckdb.NotSupportedError) as error:
            raise NotCopiedError(str(error).splitlines()[0]) from None

    def examples(self, draft: Warehouse, query: str) -> str:
        _store(draft, "analytics", "examples", self.engine.run(f"select * from ({query}\n) as found limit 100"))
        return "from analytics.examples"

    def show(self) -> None:
        """A command that asked for no definitions, such as `backup`, has changed nothing that readers see."""
        if not self._views:
            return
        home, copies, sent = self.writer.warehouse, self.copies, dict[str, object]()
        super().send(())
        shapes: dict[str, object] = {}
        views = {name: self._for_readers(sql) for name, sql in self._views.items()}
        stored = {each for sql in views.values() for each in self._named_in(sql)} - {SHOWN}
        for name in sorted(name for name in stored if name == LOG or name.startswith(("raw__", "published__"))):
            self._provide(name, None, sent)
        copies.send_whole(home, SHOWN, "from published.versions")
        home.execute("update control.engine set version = ?", self.writer.published_version)
        for name, sql in views.items():
            shapes[name] = [self._provide(each, None, sent) for each in self._named_in(sql) if each != SHOWN]
            shapes[name] = [shapes[name], *(shapes.get(each) for each in self._named_in(self._views[name]))]
            copies.replace(name, sql, [sql, shapes[name]], self.engine.readers_schema, is_view=True)
        self._show_own(sent)
        # Format 1's views read these.
        for name in [name for name in copies.tables() if name.startswith("history__") and name not in (LOG, SHOWN)]:
            copies.drop(name)

    def _show_own(self, sent: dict[str, object]) -> None:
        """What is in the work schema may be a later build, which is held."""
        copies, schema = self.copies, self.engine.readers_schema
        published = self.writer.warehouse.value("select inputs from published.project")
        inputs, models = (published and copies.recall(OWN_PREFIX)) or [None, []]
        if inputs != published:
            return
        names, before = [name for name, _ in models], copies.recall("shown") or []
        copies.remember("shown", sorted({*names, *before}))
        for name, query in models:
            sql = self._for_readers(query) if query else f"select * from {self.engine.table(OWN_PREFIX + name)}"
            for each in self._named_in(sql) if query else ():
                if each != SHOWN:
                    self._provide(each, None, sent)
            copies.replace(name, sql, inputs, schema, is_view=bool(query))
        for name in set(before) - set(names):
            copies.drop(name, schema)
        copies.remember("shown", names)

    def _for_readers(self, sql: str) -> str:
        """A view as dbt compiled it for the work schema, made to read only tables, and only the versions in the list.

        The list comes first, so that Trino takes its snapshot of that before the other table's.
        """
        engine, last = self.engine, "(select version from visible)"
        visible = f"with visible as (select max(version) as version from {engine.table(SHOWN)})"

        def relation(found: re.Match[str]) -> str:
            name = found["name"]
            derived = self._derived(name, self.writer.warehouse, last)
            if name in (*_OF_THE_LOG, *_BY_VERSION):
                return f"({visible} select * from {f'({derived})' if derived else found[0]} where version <= {last})"
            if derived:
                return f"({derived})"
            if name == "published__versions":
                return engine.table(SHOWN)
            return (
                found[0]
                if _SOURCE.fullmatch(name)
                else engine.table(name.removeprefix(OWN_PREFIX), engine.readers_schema)
            )

        return self._name_in_sql.sub(relation, sql)

    def version_shown(self) -> int:
        return int(self.writer.warehouse.value("select version from control.engine"))


def _claimed(writer: Writer, engine: Engine) -> Copies:
    """Two homes in one schema would mix their rows. The engine names the last run that wrote to it."""
    home, marker, tables = writer.warehouse, engine.table(_MARKER), engine.tables(engine.work_schema)
    runs = "select concat(run_id, ' ', started_at) as run from control.runs"
    if _MARKER in tables:
        if not home.rows(f"from ({runs}) where run = ?", engine.value(f"select run from {marker}")):
            raise _taken(engine, "was last written by another home, or by another copy of this one")
    elif any(not name.startswith(STAGING_PREFIX) for name in tables) or engine.tables(engine.readers_schema):
        raise _taken(engine, "has tables that this home did not make")
    else:
        move(writer)
    engine.stop_strays()
    copies = Copies(writer, engine)
    if not copies.recall("has moved in"):
        engine.create_schemas()
        # What dbt built here on an earlier stay is out of date.
        for name in list(copies.tables()):
            if not (name == _MARKER or name.startswith("history__") or _SOURCE.fullmatch(name)):
                copies.drop(name)
        copies.remember("has moved in", True)
    this_run = home.value(f"{runs} where run_id = ?", writer.run_id)
    engine.run(f"create or replace view {marker} as select '{this_run}' as run")
    return copies


def _taken(engine: Engine, how: str) -> EngineError:
    return EngineError(
        f"The schema {engine.readers_schema} in {engine.title} {how}. Give this home its own warehouse.schema. Or "
        f"drop {engine.readers_schema} and {engine.work_schema}, and the next run fills them from this home."
    )


def _at_home(name: str) -> str:
    source = _SOURCE.fullmatch(name)
    return f"{source[1]}.{source[2]}" if source else identifier(name.removeprefix(OWN_PREFIX))


def _store(home: Warehouse, schema: str, name: str, result: Result) -> None:
    """A small result, where dbt would have put it on DuckDB."""
    cells = ", ".join(
        f"cast(cells[{place}] as {kind.replace('json', 'varchar')}) as {identifier(column)}"
        for place, (column, kind) in enumerate(result.columns.items(), 1)
    )
    home.execute(f"create schema if not exists {schema}")
    if home.rows("from duckdb_views() where schema_name = ? and view_name = ?", schema, name):
        home.execute(f"drop view {schema}.{name}")
    home.execute(
        f"create or replace table {schema}.{name} as "
        f"select {cells} from unnest(cast(cast(? as json) as varchar[][])) t(cells)",
        json.dumps([[None if cell is None else str(cell) for cell in row] for row in result.rows]),
    )
