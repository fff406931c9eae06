"""The other ways to load the night. Each starts from a copy of one warehouse that holds the history."""

import logging
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from string import Template

import duckdb

from waybill.bench import processes
from waybill.bench.answer import answer_after_night
from waybill.bench.plan import LOOKBACK_DAYS, Part, Plan
from waybill.bench.processes import Usage
from waybill.bench.results import NotInstalledError, Result
from waybill.bench.scratch import Scratch
from waybill.bench.workload import NIGHT_DAY, Workload
from waybill.sqltext import identifier, literal

log = logging.getLogger(__name__)

_PROJECTS = Path(__file__).parent
_DATABASE = "warehouse.duckdb"
_RUN_SQL = f"import duckdb; db = duckdb.connect('{_DATABASE}'); db.execute(open('script.sql').read()); db.close()"
_DBT = (sys.executable, "-c", "from dbt.cli.main import cli; cli()")
_SHARE_A_START = (Part.LOOKBACK, Part.MICROBATCH, Part.MERGE, Part.SQLMESH)


class Alternatives:
    def __init__(self, plan: Plan, scratch: Scratch) -> None:
        self._plan, self._scratch = plan, scratch
        self._workload = Workload(scratch, plan.size)

    def floor(self) -> Iterator[Result]:
        with self._scratch.trial(Part.FLOOR) as folder:
            self._scratch.link(self._workload.night, folder / "night.csv")
            log.info("Running the floor")
            usage = self._execute(folder, self._sql("land"))
            added = (folder / "night.parquet").stat().st_size
        yield Result(Part.FLOOR, "CSV to Parquet (the floor)", str(self._plan.size), usage, added_bytes=added)

    def lookback(self) -> Iterator[Result]:
        with self._trial(Part.LOOKBACK) as folder:
            days = self._for_each("day", self._workload.last_days(LOOKBACK_DAYS))
            usage = self._execute(folder, self._landing, *days)
            yield self._result(Part.LOOKBACK, f"bare SQL, {LOOKBACK_DAYS}-day lookback", usage, folder)

    def reload(self) -> Iterator[Result]:
        """Into an empty table, as for a swap, which spares it the deletes."""
        with self._scratch.trial(Part.RELOAD) as folder:
            self._create(folder)
            self._scratch.link(self._workload.night, folder / "night.csv")
            log.info("Running the reload")
            days = self._for_each("day", self._workload.last_days(self._plan.size.days))
            usage = self._execute(folder, self._landing, *days)
            yield self._result(Part.RELOAD, f"bare SQL, {self._plan.size.days}-day reload", usage, folder)

    def microbatch(self) -> Iterator[Result]:
        # dbt would count its lookback from the real clock.
        first, end = self._workload.last_days(LOOKBACK_DAYS)[0], NIGHT_DAY + timedelta(1)
        with self._trial(Part.MICROBATCH) as folder:
            usage = self._dbt(folder, "by_microbatch", "--event-time-start", first, "--event-time-end", end)
            yield self._result(Part.MICROBATCH, f"dbt microbatch, lookback {LOOKBACK_DAYS}", usage, folder)

    def merge(self) -> Iterator[Result]:
        with self._trial(Part.MERGE) as folder:
            self._execute(folder, self._sql("before_merge"))
            usage = self._dbt(folder, "by_merge")
            yield self._result(Part.MERGE, "dbt merge", usage, folder, "fct_merged", "is_void is not true")

    def sqlmesh(self) -> Iterator[Result]:
        if self._plan.sqlmesh_python is None:
            raise NotInstalledError("--sqlmesh-python names no environment that has SQLMesh")
        sqlmesh = (self._plan.sqlmesh_python, "-c", "from sqlmesh.cli.main import cli; cli()")
        generator = self._workload.generator
        with self._trial(Part.SQLMESH) as folder:
            shutil.copytree(_PROJECTS / "sqlmesh", folder, dirs_exist_ok=True)
            env = {"BENCH_FIRST_DAY": generator.first_day, "SQLMESH_HOME": folder / ".sqlmesh", "PYTHONPATH": ""}
            as_if_loaded = ("--empty-backfill", "--execution-time", generator.history_clock)
            processes.run((*sqlmesh, "plan", "--auto-apply", "--no-prompts", *as_if_loaded), folder, env)
            table = _hand_facts_to_sqlmesh(folder / _DATABASE)
            usage = self._execute(folder, self._landing).then(
                processes.run((*sqlmesh, "run", "--end", NIGHT_DAY, "--skip-janitor"), folder, env).usage
            )
            title = f"SQLMesh by time range, lookback {LOOKBACK_DAYS}"
            yield self._result(Part.SQLMESH, title, usage, folder, table)

    @contextmanager
    def _trial(self, part: Part) -> Iterator[Path]:
        start = self._scratch.state(f"alternatives-{self._plan.size.slug}", self._load_history)
        users = [user for user in self._plan.parts if user in _SHARE_A_START]
        if self._plan.sqlmesh_python is None and Part.SQLMESH in users:
            users.remove(Part.SQLMESH)
        with self._scratch.trial(part, start, is_last_use=part == users[-1]) as folder:
            self._scratch.link(self._workload.night, folder / "night.csv")
            log.info("Running %s", part)
            yield folder

    def _create(self, folder: Path) -> None:
        self._scratch.link(self._workload.history / "events", folder / "history")
        self._scratch.link(self._workload.carriers, folder / "carriers.csv")
        self._execute(folder, self._sql("tables"))

    def _load_history(self, folder: Path) -> None:
        self._create(folder)
        log.info("Loading the alternatives' history")
        self._execute(folder, *self._for_each("history", self._workload.last_days(self._plan.size.days)[:-1]))

    def _dbt(self, folder: Path, model: str, *options: object) -> Usage:
        shutil.copytree(_PROJECTS / "dbt", folder, dirs_exist_ok=True)
        env = {"BENCH_LAST_RUN": self._workload.generator.history_clock}
        # An earlier night would have left the project parsed.
        processes.run((*_DBT, "parse"), folder, env)
        landing = self._execute(folder, self._landing)
        return landing.then(processes.run((*_DBT, "run", "--select", model, *options), folder, env).usage)

    def _result(
        self, part: Part, title: str, usage: Usage, folder: Path, facts: str = "fct_shipments", where: str = "true"
    ) -> Result:
        rows_off = answer_after_night(self._workload).rows_off(folder / _DATABASE, "analytics", facts, where)
        return Result(part, title, str(self._plan.size), usage, rows_off)

    @property
    def _landing(self) -> str:
        return self._sql("land") + self._sql("raw")

    def _for_each(self, name: str, days: Iterable[date]) -> list[str]:
        return [self._sql(name, day=day, next_day=day + timedelta(1)) for day in days]

    def _sql(self, name: str, **dates: date) -> str:
        generator = self._workload.generator
        dates |= {"history_clock": generator.history_clock, "night_clock": generator.night_clock}
        template = Template((_PROJECTS / "sql" / f"{name}.sql").read_text())
        return template.substitute({key: literal(value) for key, value in dates.items()})

    def _execute(self, folder: Path, *scripts: str) -> Usage:
        """In a process that imports nothing but DuckDB."""
        (folder / "script.sql").write_text("\n".join(["set enable_progress_bar = false;", *scripts]))
        return processes.run((sys.executable, "-c", _RUN_SQL), folder).usage


def _hand_facts_to_sqlmesh(database: Path) -> str:
    """Put the loaded history in place of the empty table that SQLMesh made, and return that table's name."""
    with duckdb.connect(str(database)) as connection:
        [(name,)] = connection.execute(
            "select table_name from duckdb_tables() where starts_with(table_name, 'marts__fct_shipments__')"
        ).fetchall()
        table = identifier(name)
        connection.execute(f"drop table analytics.{table}; alter table analytics.fct_shipments rename to {table}")
    return table
