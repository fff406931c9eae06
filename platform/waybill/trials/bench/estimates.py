"""What `completeness` adds to a night once it has an estimate, which a history that came in one load never has.

Its SQL reads only the sums of each version. So the night's own sums are given to it as those of many nights in a row.
"""

import json
import time
from collections.abc import Iterator

import duckdb

from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.transform.project import load_project
from waybill.trials.bench import processes
from waybill.trials.bench.plan import GROWTH_FACTOR
from waybill.trials.bench.processes import Usage
from waybill.trials.bench.results import Result
from waybill.warehouse import Warehouse, setup

NIGHTS = 180
"""Enough to fill every window that the estimate looks through."""


def of_many_nights(home: Home, size: str, repeats: int) -> Iterator[Result]:
    """A night works out the view once, and the ladder of `row_count_variance` once. The home has loaded the night."""
    from waybill.transform import dbt_runner

    state = {"WAYBILL_RUN": json.dumps({"timezone": "UTC"})}
    ladder = dbt_runner.render(home, load_project(home), "{{ chain_ladder() }}", state)
    lengths = {"estimate": NIGHTS, "estimate-long": NIGHTS * GROWTH_FACTOR}
    turns = [[_estimate(home, ladder, nights) for nights in lengths.values()] for _ in range(repeats)]
    for (name, nights), samples in zip(lengths.items(), zip(*turns, strict=True), strict=True):
        usage, without = processes.median([usage for usage, _ in samples]), max(without for _, without in samples)
        yield Result(name, f"Waybill, completeness after {nights:,} nights", size, usage, without, True)


def _estimate(home: Home, ladder: str, nights: int) -> tuple[Usage, int]:
    """Also gives how many past dates were left without an estimate."""
    with duckdb.connect() as connection:
        sums = Warehouse(connection)
        sums.execute(f"attach {literal(str(home.record))} as real (read_only)")
        sums.execute("attach ':memory:' as warehouse; use warehouse; set enable_progress_bar = false")
        setup.add_tables(sums)
        _repeat_the_night(sums, nights)
        view = sums.value("select query from real.published.definitions where name = 'completeness'")
        started = time.perf_counter()
        sums.execute(f"create table ladder as {ladder}\n; create table completeness as {view}")
        usage = Usage(time.perf_counter() - started)
        return usage, sums.value("select count(*) - count(expected_rows) from completeness where event_date < as_of")


def _repeat_the_night(sums: Warehouse, nights: int) -> None:
    """Sizes vary by a tenth, so that there are errors to take a range from."""
    sums.execute(
        f"""
        create table nights as
        select {nights} - back as version, back::integer as back, published_at - to_days(back::integer) as clock
        from range({nights}) as steps(back), (select max(published_at) as published_at from real.published.versions);
        insert into control.runs (run_id, clock, outcome) select version, clock, 'published' from nights;
        insert into published.versions (version, run_id, published_at) select version, version, clock from nights;
        insert into published.changes
        select nights.version, event_date - back, carrier_id, cause, rows_changed, row_delta,
            revenue_delta * (0.95 + hash(back, event_date, carrier_id) % 100 / 1000), cost_delta
        from nights, real.published.changes as night
        where night.version = (select max(version) from real.published.versions)
        order by 1
        """
    )
