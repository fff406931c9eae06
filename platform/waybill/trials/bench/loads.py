"""Waybill's loads: the first one, the night, the commands that follow it, and the night on a longer history."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from waybill.core.home import Home
from waybill.core.wording import counted
from waybill.trials.bench import homes, invoices, processes
from waybill.trials.bench.answer import answer_after_night
from waybill.trials.bench.plan import BACKFILL_DAYS, GROWTH_FACTOR, Part, Plan
from waybill.trials.bench.results import Result
from waybill.trials.bench.scratch import Scratch, bytes_in
from waybill.trials.bench.workload import Workload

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
        """And each part that is asked for and goes on in the same home."""
        workload, plan = self._workload, self._plan
        days, landed_on = workload.last_days(BACKFILL_DAYS - 1), workload.generator.night_clock.date()
        with self._before_night(workload) as home:
            yield self._night(home, workload, Part.NIGHT, "Waybill, the night")
            if Part.INVOICE in plan.parts:
                yield invoices.load(home, workload.generator, Part.INVOICE, "a week's invoice of one carrier")
            for part, title, words in (
                (Part.BACKFILL, f"backfill of {counted(len(days), 'day')}", ["backfill", days[0], days[-1]]),
                (Part.VERIFY, "verify", ["verify"]),
                (Part.REREAD, "reread of the night's file", ["reread", "events", "--since", landed_on]),
            ):
                if part not in plan.parts:
                    continue
                if part == Part.REREAD:
                    # A reading is kept only under other settings.
                    home.settings_file.write_text(
                        f'{home.settings_file.read_text()}[sources.events]\nnull_values = ["-"]'
                    )
                log.info("Running Waybill's %s", title)
                usage = homes.timed(home, None if part == Part.VERIFY else workload.generator.night_clock, *words)
                rows_off = None if part == Part.VERIFY else answer_after_night(workload).rows_off(home.catalog)
                yield Result(part, f"Waybill, {title}", str(workload.size), usage, rows_off, is_waybill=True)

    def growth(self) -> Iterator[Result]:
        """The two lengths take turns, since these runs are short enough for noise to decide a single ratio."""
        short, samples = self._plan.small_size, defaultdict(list)
        for left in reversed(range(self._plan.repeats)):
            for name, size in (("short", short), ("long", replace(short, days=short.days * GROWTH_FACTOR))):
                workload, days = Workload(self._scratch, size), counted(size.days, "day")
                with self._before_night(workload, is_repeated=left > 0) as home:
                    night = self._night(home, workload, f"growth-{name}", f"Waybill, night on {days}")
                    invoice = invoices.load(home, workload.generator, f"invoice-{name}", f"invoice on {days}")
                for result in (night, invoice):
                    samples[result.name].append(result)
        for results in samples.values():
            usage = processes.median([result.usage for result in results])
            yield replace(max(results, key=lambda result: result.rows_off or 0), usage=usage)

    @contextmanager
    def _before_night(self, workload: Workload, is_repeated: bool = False) -> Iterator[Home]:
        """A home that has published the history, and has the night's file in its inbox."""

        def fill(folder: Path) -> None:
            home = homes.open_home(folder, self._plan)
            homes.deliver_history(home, workload)
            homes.load_untimed(home, workload.generator.history_clock)

        start = self._scratch.state(_home_name(workload), fill)
        is_last_use = not (is_repeated or self._is_needed_later(workload))
        with self._scratch.trial(Part.NIGHT, start, is_last_use) as folder:
            home = homes.open_home(folder, self._plan)
            self._scratch.link(workload.night, home.inbox / "events" / workload.night.name)
            yield home

    def _is_needed_later(self, workload: Workload) -> bool:
        return (Part.EXPORTS if workload is self._workload else Part.EXPORTS_GROWTH) in self._plan.parts

    def _night(self, home: Home, workload: Workload, name: str, title: str) -> Result:
        homes.warm_up(home)
        before = _bytes_beside_deliveries(home)
        log.info("Running Waybill's night: %s", workload.size)
        usage = homes.timed(home, workload.generator.night_clock, "run")
        added = _bytes_beside_deliveries(home) - before
        rows_off = answer_after_night(workload).rows_off(home.catalog)
        return Result(name, title, str(workload.size), usage, rows_off, is_waybill=True, added_bytes=added)


def _home_name(workload: Workload) -> str:
    return f"home-{workload.size.slug}"


def _bytes_beside_deliveries(home: Home) -> int:
    delivered = sum(file.stat().st_size for file in home.raw.glob("*/*.zst"))
    return bytes_in(home.root) - bytes_in(home.inbox) - delivered
