"""Type a small file's rows in Python, since DuckDB takes longer to plan typed.py's query than that.

This only ever accepts. At the first row that might need a reason it gives up, so the rules have one home.
"""

import csv
from collections import Counter
from pathlib import Path
from typing import Any

from waybill.core.columns import FLAG, MONEY, TEXT
from waybill.landing.formats.containers.text import BLANKS
from waybill.landing.formats.contract import CURSOR, ReadOptions, RowSink
from waybill.landing.formats.grid import LONGEST_CELL, Grid, read_csv_sql
from waybill.landing.formats.values.amounts import NO_AMOUNT
from waybill.landing.formats.values.spellings import ColumnReader, Spellings, settle_all
from waybill.landing.formats.values.typed import bounds, constant_text


def write_small(grid: Grid, options: ReadOptions, sink: RowSink, scratch: Path) -> Spellings | None:
    """None if the file is not small and clean, and then nothing is written."""
    source, rows = options.source, grid.few_rows
    needs_sql = source.expressions or source.where or grid.unreadable or CURSOR in grid.header.positions
    if rows is None or options.is_all_or_nothing or (rows and needs_sql):
        return None
    lines = [line for line, _ in rows]
    texts = _texts(grid, options, [values for _, values in rows])
    if any(text.startswith('="') or len(text) * 4 > LONGEST_CELL for cells in texts.values() for text in cells if text):
        return None
    if {text.upper() for text in texts.get("currency", ()) if text} - {options.currency}:
        return None

    readers = {column.name: ColumnReader(column, grid, options) for column in options.readable if column.name in texts}
    readings: dict[str, dict[str, Any]] = {}
    for name, reader in readers.items():
        first_lines = dict(zip(reversed(texts[name]), reversed(lines), strict=True))
        readings[name] = {t: reader.read(t, first_lines[t], count) for t, count in Counter(texts[name]).items() if t}
    spellings = settle_all(readers.values())
    values = {
        name: [readings[name][text][spellings.sides[name]] if text else None for text in texts[name]] for name in texts
    }
    if rows and not (_are_usable(texts, values, options) and _finish(values, options, len(rows))):
        return None

    path = scratch / "typed.csv"
    blank = [None] * len(rows)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        columns = (values.get(column.name, blank) for column in options.columns)
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(zip(lines, *columns, blank, strict=True))
    types = {"line": "bigint"} | {column.name: column.sql_type for column in options.columns} | {"reason": TEXT}
    sink.write(f"select * from {read_csv_sql(path, types)}")
    return spellings


def _texts(grid: Grid, options: ReadOptions, rows: list[list[str]]) -> dict[str, list[str | None]]:
    blanks = {"", *(text.strip(BLANKS) for text in options.source.null_values)}
    texts = {
        cell.label: [None if (text := row[index].strip(BLANKS)) in blanks else text for row in rows]
        for index, cell in enumerate(grid.header.cells)
        if cell.alias.startswith("t_")
    }
    constants = (column for column in options.readable if column.name in options.source.constants)
    texts |= {column.name: [constant_text(column, options)] * len(rows) for column in constants}
    for name in (column.name for column in options.columns if column.sql_type == MONEY and column.name in texts):
        texts[name] = [None if text and text.upper() in NO_AMOUNT else text for text in texts[name]]
    if rows and options.feed == "events" and "timezone" in texts:
        pairs = zip(texts["event_timestamp"], texts["timezone"], strict=True)
        texts["event_timestamp"] = [f"{time}[{zone}]" if time and zone else time for time, zone in pairs]
    return texts


def _are_usable(texts: dict[str, list[str | None]], values: dict[str, list[Any]], options: ReadOptions) -> bool:
    earliest, latest = bounds(options)
    return (
        all(values[name].count(None) == texts[name].count(None) for name in texts if name not in options.declared)
        and all(None not in values.get(name, [None]) for name in options.never_blank)
        and all(min(values[name]) >= first for name, first in earliest.items())
        and all(value <= last for name, last in latest.items() for value in values.get(name, ()) if value)
    )


def _finish(values: dict[str, list[Any]], options: ReadOptions, count: int) -> bool:
    """Apply the source's settings to the values. False if that is not straightforward."""
    source, blank = options.source, [None] * count
    for column in options.columns:
        if column.sql_type == FLAG and not column.is_declared:
            other = values.get("_fivetran_deleted", blank) if column.name == "is_void" else blank
            values[column.name] = [any(flags) for flags in zip(values.get(column.name, blank), other, strict=True)]
    if "shipment_id" in values and "shipment_id" not in options.declared:
        values["shipment_id"] = [text and source.id_prefix + text for text in values["shipment_id"]]
    if "currency" in values and "currency" not in options.declared:
        values["currency"] = [text and options.currency for text in values["currency"]]
    if options.feed != "events":
        return True
    if source.latest_scan_stands:
        pairs = zip(values.get("updated_at", blank), values.get("event_timestamp", blank), strict=True)
        values["updated_at"] = [updated_at or event_timestamp for updated_at, event_timestamp in pairs]
    codes = {code.strip(BLANKS): name.strip(BLANKS) for code, name in source.event_types.items()}
    loose = {code.lower(): name for code, name in reversed(codes.items())}
    types = [codes.get(text, loose.get(text.lower(), text)) for text in values["event_type"]]
    is_ascii = "".join([*values["event_type"], *types]).isascii()  # DuckDB lowers a few letters differently.
    values["event_type"] = [text.lower() for text in types]
    return is_ascii and all(types)
