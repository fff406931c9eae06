"""What Waybill costs when there is nothing to load: an idle run, and the imports of the commands that only read."""

import logging
import re
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from waybill.core.home import Home
from waybill.core.wording import counted
from waybill.landing.origins.offers import COARSEST_FILE_CLOCK_SECONDS
from waybill.trials.bench import homes, processes
from waybill.trials.bench.plan import Part, Plan
from waybill.trials.bench.results import Result
from waybill.trials.bench.scratch import Scratch
from waybill.trials.synthetic.histories import CarrierRow, EventRow, File

log = logging.getLogger(__name__)

READING_COMMANDS = {"sql": ("sql", "select count(*) from fct_shipments"), "status": ("status",), "--help": ("--help",)}
_CLOCK = datetime(2025, 12, 2, 1)
_BARE_IMPORT = "import dagster, dagster_dbt"
_HEAVY_IMPORT = re.compile(r"^import time:.*\| +(dagster|dbt)(?:[._]\S*)?$", re.MULTILINE)


def idle_run(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    start = _home_with_old_files(plan, scratch, plan.old_files, plan.distinct_files)
    home = homes.open_home(start, plan)
    homes.warm_up(home)
    # A kept home may have been moved or loaded by other code, and catching up is not what is measured.
    homes.load_untimed(home, _CLOCK)
    log.info("Running with nothing new")
    runs, imports = [], []
    for _ in range(plan.repeats):
        runs.append(homes.timed(home, _CLOCK, "run"))
        imports.append(processes.run((sys.executable, "-c", _BARE_IMPORT), home.root).usage)
    size = counted(plan.old_files, "old file")
    if plan.distinct_files < plan.old_files:
        size += f", {plan.distinct_files:,} of them distinct"
    yield Result(Part.IDLE, "Waybill, nothing new", size, processes.median(runs), is_waybill=True)
    yield Result("bare-import", _BARE_IMPORT, "", processes.median(imports))


def reading_imports(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    folder = _home_with_old_files(plan, scratch, 1, 1)
    env = {"WAYBILL_HOME": folder, "PYTHONPROFILEIMPORTTIME": 1}
    for name, words in READING_COMMANDS.items():
        finished = processes.run((*processes.WAYBILL, *words), folder, env)
        heavy = heavy_imports(finished.output)
        yield Result(f"imports-{name}", f"waybill {name}", "1 row", finished.usage, heavy_imports=heavy)


def heavy_imports(output: str) -> tuple[str, ...]:
    """Which of Dagster and dbt are in Python's list of what it imported."""
    return tuple(sorted(set(_HEAVY_IMPORT.findall(output))))


def _home_with_old_files(plan: Plan, scratch: Scratch, files: int, distinct: int) -> Path:
    def fill(folder: Path) -> None:
        home = homes.open_home(folder, plan)
        _deliver(home, File("carriers/all.csv", (CarrierRow(),)))
        for number in range(files):
            row = EventRow(f"S{number % distinct}", event_timestamp=_CLOCK - timedelta(hours=12))
            _deliver(home, File(f"events/{number:06}.csv", (row,)))
        if files > 1:
            # Only a file that has been at rest counts as old.
            time.sleep(COARSEST_FILE_CLOCK_SECONDS)
        homes.load_untimed(home, _CLOCK)

    return scratch.state(f"idle-{files}x{distinct}", fill)


def _deliver(home: Home, file: File) -> None:
    (home.inbox / file.path).write_bytes(file.to_csv())
