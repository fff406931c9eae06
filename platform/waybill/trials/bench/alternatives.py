"""The other ways to load the night. Each starts from a copy of one warehouse that holds the history."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from string import Template

import duckdb

from waybill.core.sqltext import identifier, literal
from waybill.trials.bench import processes
from waybill.trials.bench.answer import answer_after_night
from waybill.trials.bench.plan import BACKFILL_DAYS, LOOKBACK_DAYS, Part, Plan
from waybill.trials.bench.processes import Usage
from waybill.trials.bench.results import NotInstalledError, Result
from waybill.trials.bench.scratch import Scratch
from waybill.trials.bench.workload import NIGHT_DAY, Workload

log = logging.getLogger(__name__)

_PROJECTS = Path(__file__).parent
_DATABASE = "warehouse.duckdb"
_RUN_SQL = f"import duckdb; db = duckdb.connect('{_DATABASE}'); db.execute(open('script.sql').read()); db.close()"
_DBT = (sys.executable, "-c", "from dbt.cli.main import cli; cli()")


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
            usage = self._rebuild(folder, LOOKBACK_DAYS)
            yield self._result(Part.LOOKBACK, f"bare SQL, {LOOKBACK_DAYS}-day lookback", usage, folder)
            if Part.BACKFILL in self._plan.parts:
                usage = self._execute(folder, *self._days(BACKFILL_DAYS - 1))
                yield Result("reload-week", f"bare SQL, {BACKFILL_DAYS}-day reload", str(self._plan.size), usage)

    def reload(self) -> Iterator[Result]:
        with self._scratch.trial(Part.RELOAD) as folder:
            yield self._result(
                Part.RELOAD, f"bare SQL, {self._plan.size.days}-day reload", self._reload(folder), folder
            )
            if self._users_of_start or self._scratch.is_kept:
                self._scratch.state(self._start_name, lambda start: self._rewind(folder.replace(start)))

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

    @property
    def _start_name(self) -> str:
        return f"alternatives-{self._plan.size.slug}"

    @property
    def _users_of_start(self) -> list[Part]:
        parts = [Part.LOOKBACK, Part.MICROBATCH, Part.MERGE] + ([Part.SQLMESH] if self._plan.sqlmesh_python else [])
        return [part for part in parts if part in self._plan.parts]

    @contextmanager
    def _trial(self, part: Part) -> Iterator[Path]:
        def fill(folder: Path) -> None:
            self._reload(folder)
            self._rewind(folder)

        start = self._scratch.state(self._start_name, fill)
        with self._scratch.trial(part, start, is_last_use=part == self._users_of_start[-1]) as folder:
            log.info("Running %s", part)
            yield folder

    def _reload(self, folder: Path) -> Usage:
        """Into an empty table, as for a swap, which spares it the deletes."""
        self._scratch.link(self._workload.history / "events", folder / "history")
        self._scratch.link(self._workload.carriers, folder / "carriers.csv")
        self._scratch.link(self._workload.night, folder / "night.csv")
        self._execute(folder, self._sql("tables"))
        log.info("Loading every day in bare SQL")
        return self._rebuild(folder, self._plan.size.days)

    def _rewind(self, folder: Path) -> None:
        log.info("Making the alternatives' starting state")
        self._execute(folder, self._sql("rewind", day=NIGHT_DAY))
        (folder / "night.parquet").unlink()

    def _rebuild(self, folder: Path, days_back: int) -> Usage:
        return self._execute(folder, self._landing, *self._days(days_back))

    def _days(self, back: int) -> list[str]:
        return [self._sql("day", day=day, next_day=day + timedelta(1)) for day in self._workload.last_days(back)]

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
