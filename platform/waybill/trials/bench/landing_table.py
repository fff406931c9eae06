"""The night from a landing table, in a PostgreSQL database that the user names. It makes a table, and drops it."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.sqltext import file_to_read, literal
from waybill.landing.origins.addresses import reaching
from waybill.landing.origins.offers import UnreachableError
from waybill.landing.origins.tables import databases
from waybill.trials.bench import homes
from waybill.trials.bench.answer import answer_after_night
from waybill.trials.bench.plan import Part, Plan
from waybill.trials.bench.results import NotInstalledError, Result
from waybill.trials.bench.scratch import Scratch
from waybill.trials.bench.workload import Workload

log = logging.getLogger(__name__)

VARIABLE = "WAYBILL_BENCH_DATABASE"
"""No option, since a command line and the plan in the report would both show its password."""
_ADDRESS = f"${{{VARIABLE}}}"
_COLUMNS = {
    **dict.fromkeys(("shipment_id", "event_type", "carrier_id", "hub_id"), "text"),
    **dict.fromkeys(("event_timestamp", "updated_at"), "timestamptz"),
    **dict.fromkeys(("revenue", "carrier_cost"), "numeric(12, 2)"),
    "is_void": "boolean",
}
_WRITTEN_BEFORE_THE_RUN = timedelta(minutes=50)


def night(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    if not os.environ.get(VARIABLE):
        raise NotInstalledError(f"{VARIABLE} does not name a PostgreSQL database")
    workload = Workload(scratch, plan.size)
    generator = workload.generator
    with scratch.trial(Part.TABLE) as folder, LandingTable.created(folder / "rows.csv") as table:
        home = homes.open_home(folder, plan)
        home.settings_file.write_text(home.settings_file.read_text() + table.section)
        scratch.link(workload.carriers, home.inbox / "carriers" / workload.carriers.name)
        files = workload.history_files
        table.add({file: generator.history_clock - timedelta(len(files) - n) for n, file in enumerate(files, 1)})
        log.info("Loading the history from the table")
        homes.load_untimed(home, generator.history_clock)
        table.add({workload.night: generator.night_clock})
        homes.warm_up(home)
        log.info("Running Waybill's night from the table: %s", workload.size)
        usage = homes.timed(home, generator.night_clock, "run")
        rows_off = answer_after_night(workload).rows_off(home.catalog)
    yield Result(Part.TABLE, "Waybill, the night from PostgreSQL", str(workload.size), usage, rows_off, is_waybill=True)


class LandingTable:
    def __init__(self, connection: Any, draft: Path) -> None:
        self._connection, self._draft = connection.execution_options(isolation_level="AUTOCOMMIT"), draft
        self._name = f"waybill_bench_{secrets.token_hex(6)}"

    @classmethod
    @contextmanager
    def created(cls, draft: Path) -> Iterator["LandingTable"]:
        with ExitStack() as stack:
            with _reaching():
                connection = databases.connection_to(_ADDRESS, stack)
            if connection.dialect.driver not in databases.PSYCOPG:
                raise WaybillError(f"{VARIABLE} must start with postgresql://.")
            table, columns = cls(connection, draft), ", ".join(map(" ".join, _COLUMNS.items()))
            # Unlogged, it is filled sooner and read no faster.
            table._execute(f"create unlogged table {table._name} ({columns}, loaded_at timestamptz)")
            stack.callback(table._drop)
            table._execute(f"create index on {table._name} (loaded_at)")
            yield table

    @property
    def section(self) -> str:
        return f'[sources.db]\ndatabase = "{_ADDRESS}"\ntable = "{self._name}"\ncursor = "loaded_at"\n'

    def add(self, files: dict[Path, datetime]) -> None:
        """Each file's rows are appended shortly before the run at that time, in batches of a thousand."""
        copy = f"copy {self._name} from stdin (format csv)"
        for file, clock in files.items():
            log.info("Adding %s to the table", file.name)
            reader = "read_csv({}, all_varchar = true, " if file.suffix == ".csv" else "read_parquet({}, "
            batch = "row_number() over () // 1000"
            cursor = f"{literal(clock - _WRITTEN_BEFORE_THE_RUN)} + to_microseconds({batch} * 12345)"
            query = f"select {', '.join(_COLUMNS)}, {cursor} from {reader.format(file_to_read(file))}"
            with duckdb.connect() as local:
                local.execute(
                    f"copy ({query} hive_partitioning = false)) to {literal(str(self._draft))} (header false)"
                )
            self._execute("set time zone 'UTC'")
            with _reaching(), self._draft.open("rb") as rows, self._connection.connection.cursor() as sender:
                if self._connection.dialect.driver == "psycopg2":
                    sender.copy_expert(copy, rows, 1 << 20)
                else:
                    with sender.copy(copy) as stream:
                        while block := rows.read(1 << 20):
                            stream.write(block)
            self._draft.unlink()
        self._execute(f"vacuum analyze {self._name}")

    def _execute(self, sql: str) -> None:
        with _reaching():
            self._connection.exec_driver_sql(sql)

    def _drop(self) -> None:
        """On a new connection, since an interruption can leave the first in the middle of a copy."""
        self._connection.invalidate()
        with _reaching(), ExitStack() as stack:
            connection = databases.connection_to(_ADDRESS, stack)
            connection.exec_driver_sql(f"drop table {self._name}")
            connection.commit()


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        with reaching(_ADDRESS):
            yield
    except UnreachableError as error:
        raise WaybillError(f"the database in {VARIABLE} can't be used: {error}") from None
