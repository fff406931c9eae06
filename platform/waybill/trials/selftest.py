"""Plays one seeded history on DuckDB and in a scratch schema of the configured engine, and compares every table."""

import json
import logging
import os
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from waybill import finance
from waybill.core.home import Home
from waybill.core.settings.warehouse import WarehouseSettings
from waybill.landing.withdrawals import set_withdrawn
from waybill.operations import pipeline
from waybill.trials.synthetic.histories import CloseMonth, EventRow, History, Night, Withdraw, random_history
from waybill.warehouse.engines.engine import Engine, EngineError, connect
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

DEFAULT_SEED = 116
_NOT_COMPARED = ("recorded_at", "statement_sha256")
"""They follow the real clock."""

Rows = Counter[tuple[Any, ...]]


@dataclass(frozen=True)
class Comparison:
    table: str
    where: str
    """`home`, or the engine's title."""
    expected: Rows
    found: Rows

    @property
    def agrees(self) -> bool:
        return self.expected == self.found


def run(home: Home, seed: int = DEFAULT_SEED) -> list[Comparison]:
    """Of the home, only [warehouse] is read. Nothing is written in it or in its schemas."""
    configured = home.require().settings().warehouse
    scratch = configured.model_copy(
        update={
            "schema_name": f"{configured.schema_name[:50]}_selftest_{secrets.token_hex(4)}",
            "carrier_table": None,
            "ca_file": configured.ca_file and home.root / configured.ca_file,
        }
    )
    engine = None if scratch.engine == "duckdb" else connect(scratch, home.root)
    if engine:
        engine.run("select 1")
    with TemporaryDirectory(prefix="waybill-selftest-") as folder:
        try:
            tried = play(Path(folder, "tried"), scratch, seed)
            return compare(play(Path(folder, "reference"), WarehouseSettings(), seed), tried, engine)
        finally:
            if engine:
                _clean_up(engine)


def _clean_up(engine: Engine) -> None:
    try:
        engine.drop_schemas()
    except EngineError as error:
        log.warning("The schemas named %s... were left behind, and can be dropped: %s", engine.readers_schema, error)


def seeded_history(seed: int) -> History:
    """A night, its month's close, a night that restates that month, and a withdrawal. Each load costs minutes."""
    drawn = random_history(seed, steps=6, operations=False)
    first, *others = (step for step in drawn.steps if isinstance(step, Night))
    # The first night is two days before a month's end, and the last step is well into a later month.
    later = drawn.steps[-1].now
    # Of two files with the same rows, the first by path is the one that lands.
    events = (file for file in first.files if file.feed == "events")
    withdrawn = min(events, key=lambda file: (-len(file.rows), file.path))
    files = tuple(file for night in others[:1] for file in night.files if file.path != withdrawn.path)
    close = CloseMonth(later, f"{drawn.start_date:%Y-%m}")
    return replace(
        drawn, steps=(first, close, Night(later, files), Withdraw(later + timedelta(hours=8), withdrawn.path))
    )


def play(folder: Path, warehouse: WarehouseSettings, seed: int) -> Home:
    history = seeded_history(seed)
    home = Home(folder).create()
    home.settings_file.write_text(_settings(history, warehouse), encoding="utf-8")
    for place, step in enumerate(history.steps, 1):
        log.info("Playing step %d of %d on %s", place, len(history.steps), warehouse.engine)
        with pipeline.session(home, "selftest", step.now) as writer:
            match step:
                case Night():
                    _night(step, writer)
                case CloseMonth():
                    _close(step.month, writer)
                case Withdraw():
                    set_withdrawn(writer, step.path, True)
                    pipeline.load(writer, land=False)
    return home


def _settings(history: History, warehouse: WarehouseSettings) -> str:
    section = warehouse.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return "\n".join(
        [
            f"timezone = {json.dumps(history.timezone)}",
            f"start_date = {history.start_date}",
            f"billable_events = {json.dumps(history.billable_events)}",
            *(f"sources.{source}.ignore_resent_rows = true" for source in history.resent_sources),
            *(f"warehouse.{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in section.items()),
            "",
        ]
    )


def _night(night: Night, writer: Writer) -> None:
    files = {file.path: file.to_csv() for file in night.files}
    files[f"costs/{night.now:%Y-%m-%d}.csv"] = "".join(_cost_lines(night)).encode()
    for path, content in files.items():
        target = writer.home.inbox / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        # Old enough that the load doesn't wait to see whether it grows.
        os.utime(target, (time.time() - 5,) * 2)
    pipeline.load(writer)


def _cost_lines(night: Night) -> Iterator[str]:
    """The night's costs as its carriers would bill them, with every third one too high."""
    rows = (row for file in night.files for row in file.rows if isinstance(row, EventRow))
    yield "carrier_id,event_date,amount,shipment_id,invoice_id\n"
    for place, row in enumerate(rows):
        if row.carrier_cost and row.carrier_id and row.shipment_id:
            amount = row.carrier_cost + (0 if place % 3 else 25)
            cells = (row.carrier_id, row.event_timestamp.date(), f"{amount:.4f}", row.shipment_id, f"I{place % 2}")
            yield ",".join('"{}"'.format(str(cell).replace('"', '""')) for cell in cells) + "\n"


def _close(month: str, writer: Writer) -> None:
    finance.refresh(writer)
    if writer.warehouse.rows("from finance.breaks where status = 'open' and strftime(event_date, '%Y-%m') = ?", month):
        finance.resolve(writer, month=month, by="selftest", reason="planted")
    finance.signoff(writer, month, by="selftest signer")
    finance.close(writer, month, by="selftest closer")


def compare(reference: Home, tried: Home, engine: Engine | None) -> list[Comparison]:
    """Each published table, as the tried home has it and as the engine's own readers see it."""
    comparisons = []
    with read_published(reference) as expected, read_published(tried) as found:
        for table in sorted(expected.tables("main")):
            log.info("Comparing %s", table)
            columns = [name for name in expected.column(f"describe {table}") if name not in _NOT_COMPARED]
            query = f"select {', '.join(columns)} from {table}"
            rows = _counted(expected.rows(query))
            comparisons.append(Comparison(table, "home", rows, _counted(found.rows(query))))
            if engine:
                sql = (
                    f"select {', '.join(map(engine.quote, columns))} from {engine.table(table, engine.readers_schema)}"
                )
                comparisons.append(Comparison(table, engine.title, rows, _counted(engine.run(sql).rows)))
    return comparisons


def _counted(rows: list[tuple[Any, ...]]) -> Rows:
    """Only what the checks measure is a float, and engines may differ in its last digits. Money is exact."""
    return Counter(tuple(float(f"{cell:.9g}") if isinstance(cell, float) else cell for cell in row) for row in rows)
