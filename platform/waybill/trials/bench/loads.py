"""Waybill's loads: the first one, the night, a backfill, and the night on a longer history."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from waybill.core.home import Home
from waybill.core.wording import counted
from waybill.trials.bench import homes
from waybill.trials.bench.answer import answer_after_night
from waybill.trials.bench.plan import GROWTH_FACTOR, Part, Plan
from waybill.trials.bench.results import Result
from waybill.trials.bench.scratch import Scratch, bytes_in
from waybill.trials.bench.workload import Workload
from waybill.warehouse import Warehouse, connect

log = logging.getLogger(__name__)


class Loads:
    def __init__(self, plan: Plan, scratch: Scratch) -> None:
        self._plan, self._scratch = plan, scratch
        self._workload = Workload(scratch, plan.size)

    def first_load(self) -> Iterator[Result]:
        """All the history in one `waybill run`. The night starts from the home that this leaves."""
        workload, usages = self._workload, []

        def fill(folder: Path) -> None:
            home = homes.open_home(folder, self._plan)
            homes.deliver_history(home, workload)
            log.info("Running Waybill's first load")
            usages.append(homes.timed(home, workload.generator.history_clock, "run"))

        self._scratch.discard(_home_name(workload))
        self._scratch.state(_home_name(workload), fill)
        yield Result(Part.FIRST_LOAD, "Waybill, first load", str(workload.size), usages[0], is_waybill=True)

    def night(self) -> Iterator[Result]:
        """And the backfill where it is asked for, which goes on in the same home."""
        with self._before_night(self._workload) as home:
            yield self._night(home, self._workload, Part.NIGHT, "Waybill, the night")
            if Part.BACKFILL in self._plan.parts:
                yield self._backfill(home, self._workload)

    def growth(self) -> Iterator[Result]:
        short = self._plan.small_size
        for name, size in (("short", short), ("long", replace(short, days=short.days * GROWTH_FACTOR))):
            workload = Workload(self._scratch, size)
            with self._before_night(workload) as home:
                yield self._night(home, workload, f"growth-{name}", f"Waybill, night on {counted(size.days, 'day')}")

    @contextmanager
    def _before_night(self, workload: Workload) -> Iterator[Home]:
        """A home that has published the history, and has the night's file in its inbox."""

        def fill(folder: Path) -> None:
            home = homes.open_home(folder, self._plan)
            homes.deliver_history(home, workload)
            homes.load_untimed(home, workload.generator.history_clock)

        start = self._scratch.state(_home_name(workload), fill)
        with self._scratch.trial(Part.NIGHT, start, is_last_use=True) as folder:
            home = homes.open_home(folder, self._plan)
            self._scratch.link(workload.night, home.inbox / "events" / workload.night.name)
            yield home

    def _night(self, home: Home, workload: Workload, name: str, title: str) -> Result:
        homes.warm_up(home)
        before = _bytes_beside_raw(home)
        log.info("Running Waybill's night: %s", workload.size)
        usage = homes.timed(home, workload.generator.night_clock, "run")
        added = _bytes_beside_raw(home) - before
        rows_off = answer_after_night(workload).rows_off(home.catalog)
        return Result(name, title, str(workload.size), usage, rows_off, is_waybill=True, added_bytes=added)

    def _backfill(self, home: Home, workload: Workload) -> Result:
        log.info("Running Waybill's backfill")
        days = workload.last_days(workload.size.days - 1)
        usage = homes.timed(home, workload.generator.night_clock, "backfill", days[0], days[-1])
        rows_off = answer_after_night(workload).rows_off(home.catalog)
        title = f"Waybill, backfill of {counted(len(days), 'day')}"
        return Result(Part.BACKFILL, title, str(workload.size), usage, rows_off, is_waybill=True)


def _home_name(workload: Workload) -> str:
    return f"home-{workload.size.slug}"


def _bytes_beside_raw(home: Home) -> int:
    """The writer's file counts by the fact's blocks: its size would hide a night in room that a first load freed."""
    with connect(home.warehouse) as connection:
        warehouse = Warehouse(connection)
        warehouse.execute("set enable_progress_bar = false")
        fact_bytes = warehouse.value(
            """
            select count(distinct block) * (select block_size from pragma_database_size())
            from pragma_storage_info('analytics.fct_shipments'), unnest([block_id] || additional_block_ids) as t (block)
            where block >= 0
            """
        )
    return bytes_in(home.root) - bytes_in(home.raw) - home.warehouse.stat().st_size + int(fact_bytes)
