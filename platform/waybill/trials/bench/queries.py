"""An analyst's query on the published tables, once every day of the history has been a night of its own."""

import logging
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import duckdb

from waybill.core.sqltext import file_to_read, literal
from waybill.core.wording import counted
from waybill.trials.bench import homes, processes
from waybill.trials.bench.answer import Answer
from waybill.trials.bench.plan import Part, Plan
from waybill.trials.bench.processes import Usage
from waybill.trials.bench.results import Result
from waybill.trials.bench.scratch import Scratch
from waybill.trials.bench.workload import generator
from waybill.warehouse.reader import read_published

log = logging.getLogger(__name__)

_REVENUE = "select carrier_id, sum(revenue) from {} where event_date = {} group by carrier_id"
_SAMPLES_PER_REPEAT = 5


def day_query(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    size, nights = plan.small_size, generator(plan.small_size)

    def fill(folder: Path) -> None:
        home = homes.open_home(folder, plan)
        for night in nights.write_each_night(home.inbox):
            log.info("Loading the night of %s", night.clock.date())
            homes.load_untimed(home, night.clock)

    name = f"nights-{size.slug}"
    home = homes.open_home(scratch.state(name, fill), plan)
    # Writes the catalog again, so that a kept home has the views of today's code.
    homes.load_untimed(home, nights.history_clock)
    answer = Answer(scratch, name, home.inbox / "carriers" / "all.csv", sorted((home.inbox / "events").iterdir()))
    rows_off = answer.rows_off(home.catalog)
    day = literal(nights.first_day + timedelta(size.days // 2))
    with scratch.trial(Part.QUERY) as folder:
        file = folder / "facts.parquet"
        with read_published(home) as reader:
            versions = reader.value("select count(*) from versions")
            reader.execute(f"set temp_directory = {literal(str(folder / 'spill'))}")
            reader.execute(f"copy (from fct_shipments order by event_date) to {literal(str(file))} (format parquet)")
        published, plain = [], []
        for _ in range(plan.repeats * _SAMPLES_PER_REPEAT):
            published.append(_timed(home.catalog, _REVENUE.format("fct_shipments", day)))
            plain.append(_timed(None, _REVENUE.format(f"read_parquet({file_to_read(file)})", day)))
    described = f"{size}, {counted(versions, 'version')}"
    yield Result(Part.QUERY, "a day's revenue, published", described, processes.median(published), rows_off, True)
    yield Result("plain-query", "a day's revenue, one Parquet file", str(size), processes.median(plain))


def _timed(catalog: Path | None, query: str) -> Usage:
    """On a new connection, so that DuckDB has nothing cached."""
    with duckdb.connect() as connection:
        if catalog:
            connection.execute(f"attach {literal(str(catalog))} as waybill (read_only); use waybill")
        started = time.perf_counter()
        connection.execute(query).fetchall()
        return Usage(time.perf_counter() - started)
