"""The generated files that every contender loads."""

import logging
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from waybill.trials.bench.plan import Size
from waybill.trials.bench.scratch import Scratch
from waybill.trials.synthetic.nights import Benchmark

log = logging.getLogger(__name__)

NIGHT_DAY = date(2025, 12, 1)
"""The day that the night reports. A longer history starts earlier."""


def generator(size: Size) -> Benchmark:
    return Benchmark(parcels_per_day=size.parcels, history_days=size.days, first_day=NIGHT_DAY - timedelta(size.days))


@dataclass(frozen=True)
class Workload:
    """Files are made when they are first asked for."""

    scratch: Scratch
    size: Size

    @property
    def generator(self) -> Benchmark:
        return generator(self.size)

    @property
    def history(self) -> Path:
        """Laid out like an inbox: carriers/all.csv, and a Parquet file for each day in events/."""

        def fill(folder: Path) -> None:
            log.info("Generating the history: %s", self.size)
            self.generator.write_history(folder)

        return self.scratch.state(f"history-{self.size.slug}", fill)

    @property
    def carriers(self) -> Path:
        return self.history / "carriers" / "all.csv"

    @property
    def history_files(self) -> list[Path]:
        return sorted((self.history / "events").iterdir())

    @property
    def night(self) -> Path:
        def fill(folder: Path) -> None:
            log.info("Generating the night: %s", self.size)
            self.generator.write_night(folder)

        return self.scratch.state(f"night-{self.size.slug}", fill) / "events" / f"{NIGHT_DAY}.csv"

    def last_days(self, count: int) -> list[date]:
        """The night's day and that many before it, oldest first."""
        return [NIGHT_DAY - timedelta(back) for back in range(min(count, self.size.days), -1, -1)]
