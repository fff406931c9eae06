"""Whole runs on files that cost most to read: X12, a JSON document, and many small files."""

import logging
import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from waybill.core.wording import counted
from waybill.trials.bench import homes
from waybill.trials.bench.plan import FULL_SIZE_PARCELS, Part, Plan
from waybill.trials.bench.results import Result
from waybill.trials.bench.scratch import Scratch
from waybill.trials.synthetic import documents
from waybill.warehouse.reader import read_published

log = logging.getLogger(__name__)

_CLOCK = datetime(2026, 3, 7)
_EVENTS, _SMALL_FILES, _ROWS_IN_A_SMALL_FILE = 1_000_000, 2_000, 20
"""At full size."""


def landing(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    events, files = _scaled(_EVENTS, plan), _scaled(_SMALL_FILES, plan)
    rows, size, run = files * _ROWS_IN_A_SMALL_FILE, counted(events, "event"), partial(_run, plan, scratch)
    yield run("X12", "an X12 file", size, events, lambda folder: documents.write_x12(folder / "214.edi", events))
    yield run("small-files", "small CSV files", counted(files, "file"), rows, lambda at: _write_csv(at, rows, files))
    yield run("one-file", "their rows in one file", counted(rows, "row"), rows, lambda at: _write_csv(at, rows, 1))


def json_document(plan: Plan, scratch: Scratch) -> Iterator[Result]:
    """Only the source JSON has settings. In the other, the same file is found to fit EasyPost's preset."""
    events = _scaled(_EVENTS, plan)

    def write(folder: Path) -> None:
        documents.write_json(folder / "a.json", events)

    for name, title in (("JSON", "a JSON document"), ("preset", "that document through a preset")):
        yield _run(plan, scratch, name, title, counted(events, "event"), events, write)


def _scaled(count: int, plan: Plan) -> int:
    return max(count * plan.size.parcels // FULL_SIZE_PARCELS, 4)


def _run(
    plan: Plan, scratch: Scratch, name: str, title: str, size: str, expected: int, write: Callable[[Path], object]
) -> Result:
    with scratch.trial(Part.FORMATS) as folder:
        home = homes.open_home(folder, plan)
        (source := home.inbox / "events" / name).mkdir()
        (home.inbox / "events" / "JSON").mkdir(exist_ok=True)
        home.settings_file.write_text(f"{home.settings_file.read_text()}[sources.JSON]\n{documents.JSON_SOURCE}")
        homes.load_untimed(home, _CLOCK)
        homes.warm_up(home)
        write(source)
        for file in source.iterdir():
            # Otherwise the run would first watch it, to see whether it grows.
            os.utime(file, (0, 0))
        log.info("Running Waybill on %s", title)
        usage = homes.timed(home, _CLOCK, "run")
        with read_published(home) as reader:
            rows_off = abs(expected - reader.value("select count(*) from fct_shipments"))
    return Result(name, f"Waybill, {title}", size, usage, rows_off, is_waybill=True)


def _write_csv(folder: Path, rows: int, files: int) -> None:
    for number in range(files):
        lines = (f"S{row},delivered,2026-03-05 10:00:00,ACME,12.50\n" for row in range(number, rows, files))
        header = "shipment_id,event_type,event_timestamp,carrier_id,revenue\n"
        (folder / f"{number:05}.csv").write_text(header + "".join(lines))
