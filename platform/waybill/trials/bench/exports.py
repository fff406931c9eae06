"""The night's exports, at full size and on two lengths of history. In PostgreSQL it makes a schema, and drops it."""

import json
import logging
import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

from waybill import exporting
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.settings.exports import ExportSettings
from waybill.core.sqltext import literal
from waybill.exporting.contact import Contact
from waybill.exporting.folder import MANIFEST
from waybill.exporting.postgres_session import Session
from waybill.landing.origins.offers import UnreachableError
from waybill.operations import copies
from waybill.trials.bench import estimates, homes, processes
from waybill.trials.bench.landing_table import VARIABLE
from waybill.trials.bench.loads import Loads
from waybill.trials.bench.plan import GROWTH_FACTOR
from waybill.trials.bench.processes import Usage
from waybill.trials.bench.results import Result
from waybill.trials.bench.workload import NIGHT_DAY, Workload
from waybill.warehouse import Warehouse, parcels, parquet
from waybill.warehouse.reader import read_published

log = logging.getLogger(__name__)

_ADDRESS = f"${{{VARIABLE}}}"
_EXPORT = """
import datetime, pathlib, sys
from waybill import exporting
from waybill.core.home import Home
exporting.bring_up_to_date(Home(pathlib.Path.cwd()), sys.argv[1:2], datetime.datetime.fromisoformat(sys.argv[2]))
"""
_BY_DATE = "select event_date, count(*), sum(revenue) from {} group by 1"


class Exports(Loads):
    """Without a database in the environment, only the folder's is measured."""

    def of_the_night(self) -> Iterator[Result]:
        yield from self._measure(self._workload, "")

    def of_growth(self) -> Iterator[Result]:
        short = self._plan.small_size
        for name, size in (("-short", short), ("-long", replace(short, days=short.days * GROWTH_FACTOR))):
            yield from self._measure(Workload(self._scratch, size), name)

    def _is_needed_later(self, workload: Workload) -> bool:
        return False

    def _measure(self, workload: Workload, suffix: str) -> Iterator[Result]:
        size, clocks = str(workload.size), workload.generator
        with self._before_night(workload) as home, ExitStack() as stack:
            sections, plain = {"folder": 'url = "export"'}, home.settings_file.read_text()
            if schema := os.environ.get(VARIABLE) and stack.enter_context(_new_schema()):
                sections["postgres"] = f'database = "{_ADDRESS}"\nschema = "{schema}"'

            def export(name: str, now: object) -> Usage:
                """Alone in the settings, so that it has all the memory."""
                home.settings_file.write_text(f"{plain}[exports.{name}]\n{sections[name]}")
                usage = processes.run((sys.executable, "-c", _EXPORT, name, now), home.root).usage
                home.settings_file.write_text(plain)
                outcome = exporting.last_outcome(home, name)
                if outcome.problem:
                    raise WaybillError(f"the export failed: {outcome.problem}")
                return replace(usage, written_bytes=outcome.bytes_sent)

            # The home is a copy, and its catalog must name its own files, as after any run.
            copies.write_catalog(home, "init", clocks.history_clock)
            log.info("Exporting the history: %s", size)
            for name in sections:
                export(name, clocks.history_clock)
            homes.load_untimed(home, clocks.night_clock)
            log.info("Exporting the night: %s", size)
            usage = export("folder", clocks.night_clock)
            rows_off, changed_bytes = _look_at_folder(home)
            yield Result(
                f"to-folder{suffix}", "Waybill, the night to a folder", size, usage, rows_off, True, changed_bytes
            )
            yield Result(f"parcels{suffix}", "Waybill, the last week's parcels", size, _read_parcels(home), None, True)
            if not suffix:
                yield from estimates.of_many_nights(home, size, self._plan.repeats)
            if schema:
                usage = export("postgres", clocks.night_clock)
                with _session() as session, read_published(home) as reader:
                    rows_off = _rows_off(reader, session.rows(_BY_DATE.format(f"{schema}.fct_shipments")))
                    bare = _bare_copies(session, reader, schema, home)
                yield Result(f"to-postgres{suffix}", "Waybill, the night to PostgreSQL", size, usage, rows_off, True)
                for name, title in (("copy", "no keys"), ("keyed-copy", "the same keys")):
                    yield Result(f"{name}{suffix}", f"bare COPY of the changed rows, {title}", size, Usage(bare[name]))


def _read_parcels(home: Home) -> Usage:
    """The night itself does nothing for the view, so its cost is its readers'."""
    with read_published(home) as reader:
        started = time.perf_counter()
        reader.rows(
            "select carrier_id, sum(margin), avg(transit_hours) from parcels where first_event_date >= ? group by 1",
            NIGHT_DAY - timedelta(6),
        )
        return Usage(time.perf_counter() - started)


def _look_at_folder(home: Home) -> tuple[int, int]:
    """The rows that are off, and the size of all present files of the dates on which facts changed."""
    folder = home.root / "export"
    tables = json.loads((folder / MANIFEST).read_bytes())["tables"]
    with read_published(home) as reader:
        facts = parquet.read(folder / path for path in tables["fct_shipments"])
        days = reader.column(
            "select distinct event_date::varchar from changes where version = (select max(version) from versions)"
        )
        changed = (path for paths in tables.values() for path in paths if path.partition("=")[2][:10] in days)
        return _rows_off(reader, reader.rows(_BY_DATE.format(facts))), sum(
            (folder / path).stat().st_size for path in changed
        )


def _rows_off(reader: Warehouse, by_date: list[tuple[Any, ...]]) -> int:
    """All the rows of each date whose count or revenue differs."""
    right = reader.rows("select event_date, sum(row_count), sum(revenue) from daily_revenue group by 1")
    return sum({day: rows for day, rows, _ in {*right} ^ {*by_date}}.values())


def _bare_copies(session: Session, reader: Warehouse, schema: str, home: Home) -> dict[str, float]:
    """Of the night's facts and their parcels, from a file that is ready, into empty tables. Nothing is deleted."""
    file, logged = home.root / "rows.csv", home.root / "logged.parquet"
    ids = parcels.changed_ids("shipment_id", reader.value("select max(version) - 1 from versions"))
    parquet.write(reader, parcels.logged(reader, home, "shipment_id", ids), logged)
    seconds = {"copy": 0.0, "keyed-copy": 0.0}
    for table, rows in (
        ("fct_shipments", "select * exclude (cause) from changed_shipments"),
        ("parcels", parcels.of_ids(reader, "shipment_id", ids, logged)),
    ):
        reader.execute(f"copy ({rows}) to {literal(str(file))} (header false)")
        for name, options in zip(seconds, ("", "including indexes"), strict=True):
            session.run(f"create table {schema}.bare (like {schema}.{table} {options})")
            session.commit()
            started = time.perf_counter()
            with file.open("rb") as text:
                session.feed(f"{schema}.bare", reader.column(f"describe {table}"), text)
            session.commit()
            seconds[name] += time.perf_counter() - started
            session.run(f"drop table {schema}.bare")
    return seconds


@contextmanager
def _new_schema() -> Iterator[str]:
    schema = f"waybill_bench_{secrets.token_hex(6)}"
    try:
        yield schema
    finally:
        with _session() as session:
            session.run(f"drop schema if exists {schema} cascade")
            session.commit()


@contextmanager
def _session() -> Iterator[Session]:
    section = ExportSettings(database=_ADDRESS)
    try:
        with ExitStack() as stack:
            yield Session(section, Contact(section), stack)
    except UnreachableError as error:
        raise WaybillError(f"the database in {VARIABLE} can't be used: {error}") from None
