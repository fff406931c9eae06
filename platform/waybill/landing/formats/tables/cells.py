"""Read an undated report: any table, with no declared columns and every cell as text."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, DAMAGE, GUESSED, WESTERN, Text, lines_of, open_text
from waybill.landing.formats.containers.unpacking import check_is_a_table, files_of, unpack
from waybill.landing.formats.documents.jsonlines import NOT_JSON_LINES, checked_blocks, is_json
from waybill.landing.formats.documents.nested import is_document
from waybill.landing.formats.edi.edifact import is_edifact
from waybill.landing.formats.tables.parquet import ParquetFile, refusing_damage
from waybill.landing.formats.tables.preamble import evenness, first_rows, split_lines, usual_width
from waybill.landing.formats.tables.records import (
    DELIMITERS,
    Dialect,
    Record,
    RecordReader,
    declared_delimiter,
    is_blank,
)
from waybill.landing.formats.tables.workbook import open_sheets
from waybill.landing.formats.wording import check_width, shown


@dataclass(frozen=True)
class Table:
    columns: list[str]
    """As the file names them, trimmed. A name may be blank or repeated. An empty file has none."""
    rows: list[list[str]]
    """In the file's order. A row may be shorter or longer than `columns`. A null is empty text."""
    warnings: tuple[str, ...] = field(default=(), compare=False)


def read_cells(path: Path, scratch: Path) -> Table:
    """Raises FileRefusedError. `scratch` is an empty folder, which the caller removes."""
    content = unpack(path, scratch, limits.REPORT_BYTES)
    if content.kind == "zip":
        if len(list(islice(files_of(content.path, scratch / "member", limits.REPORT_BYTES), 2))) > 1:
            raise FileRefusedError("it is a zip archive of several files. Save each as a report.")
        (scratch / "inner").mkdir()
        content = unpack(scratch / "member", scratch / "inner", limits.REPORT_BYTES)
    if content.kind == "zip":
        raise FileRefusedError("it is a zip within a zip. Pack the file once.")
    content.check_is_usable()
    if content.kind == "parquet":
        return _parquet_table(content.path)
    if content.kind == "xlsx":
        return _workbook_table(content.path, scratch)
    text = open_text(content.path, None, "Save it as UTF-8.")
    check_is_a_table(text)
    if is_edifact(text):
        raise FileRefusedError("it is EDIFACT, not a table. Statuses go in inbox/events/.")
    if is_document(text) and ("\n" in text.head or not is_json(text)):
        raise FileRefusedError(f"it is one JSON document, not JSON Lines. {NOT_JSON_LINES}")
    table = _json_table(text) if is_json(text) else _delimited_table(text)
    return replace(table, warnings=(f"{GUESSED} Save it as UTF-8.",)) if text.encoding == WESTERN else table


def _parquet_table(path: Path) -> Table:
    with duckdb.connect() as con, refusing_damage(con, path):
        con.execute("set timezone = 'UTC'")
        file = ParquetFile(con, path, limits.REPORT_BYTES)
        _check_size(file.row_count * len(file.names), 0)
        texts = ", ".join(f"coalesce({file.text_sql(position)}, '')" for position in range(len(file.names)))
        con.execute(f"select {texts} from {file.scan}")
        return _table(file.names, map(list, iter(con.fetchone, None)))


def _workbook_table(path: Path, scratch: Path) -> Table:
    sheets = [sheet for sheet in open_sheets(path, scratch) if first_rows(sheet.records())]
    if len(sheets) > 1:
        names = f"{shown(sheets[0].name)} and {shown(sheets[1].name)}"
        raise FileRefusedError(f"its sheets {names} are both filled. Hide all but one, or save each as a report.")
    return _below_the_titles(sheets[0].records()) if sheets else Table([], [])


def _delimited_table(text: Text) -> Table:
    lines = text.head_lines()
    declared = declared_delimiter(next((line for line in lines if line.strip(BLANKS)), ""))
    dialect = Dialect(declared or max(DELIMITERS, key=lambda delimiter: evenness(lines, delimiter)))
    width = usual_width(split_lines(lines, dialect))
    records = (row for row in RecordReader(text.blocks(), dialect, width) if not is_blank(row.cells))
    if declared:
        next(records)
    return _below_the_titles(records)


def _below_the_titles(records: Iterator[Record]) -> Table:
    head = first_rows(records)
    if not head:
        return Table([], [])
    index = _header_index(head)
    names = head[index].cells
    rows = (row.cells for row in chain(head[index:], records))
    if len(names) > 1 and all(name.startswith(" ") for name in names[1:]):  # The space belongs to the separator.
        rows = ([first, *(cell.removeprefix(" ") for cell in rest)] for first, *rest in rows)
    return _table(next(rows), rows)


def _header_index(rows: list[Record]) -> int:
    """The first row, unless it is clearly a title: a row taken for one is in no version."""
    ends = [len(_without_empty_end(row.cells)) for row in rows]
    width = min(usual_width(rows), sorted(ends)[-min(2, len(ends))])
    index = next(index for index, end in enumerate(ends) if end >= width)
    if not 0 < index <= limits.TITLE_ROWS:
        return 0
    fullest_above = max(sum(map(bool, row.cells)) for row in rows[:index])
    follows_a_gap = rows[index].line > rows[index - 1].line + 1
    are_names = all(any(map(str.isalpha, name)) and not name.startswith(" ") for name in rows[index].cells if name)
    if fullest_above == 1:
        return index if follows_a_gap or are_names else 0
    return index if follows_a_gap and are_names and fullest_above <= max(2, width // 2) else 0


def _without_empty_end(cells: list[str], keep: int = 0) -> list[str]:
    end = len(cells)
    while end > keep and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _json_table(text: Text) -> Table:
    positions: dict[str, int] = {}
    rows = []
    for start, block in checked_blocks(text):
        for number, line in enumerate(lines_of(block), start):
            if line := line.strip(BLANKS):
                values = _json_object(line, number)
                for key in values:
                    positions.setdefault(key, len(positions))
                check_width(len(positions))
                rows.append([values.get(key, "") for key in positions])
                _check_size(len(rows) * len(positions), 0)
    return _table(list(positions), (row + [""] * (len(positions) - len(row)) for row in rows))


def _json_object(line: str, number: int) -> dict[str, str]:
    """Numbers keep their digits, and a list or an object is its JSON text."""
    try:
        values = json.loads(line, parse_float=str, parse_int=str, parse_constant=str)
        if any(isinstance(value, list | dict) for value in values.values()):
            values |= {key: value for key, value in json.loads(line).items() if isinstance(value, list | dict)}
    except (ValueError, AttributeError):
        raise FileRefusedError(f"line {number} is not a whole JSON object. {NOT_JSON_LINES}") from None
    return {
        key: value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
        for key, value in values.items()
    }


def _table(names: list[str], rows: Iterable[list[str]]) -> Table:
    """Without empty rows, repeats of the header, and empty columns that have no name."""
    check_width(len(names))
    kept, cell_count, size = [], 0, 0
    for cells in rows:
        check_width(len(cells))
        joined = "".join(cells)
        cell_count, size = cell_count + len(cells), size + len(joined)
        _check_size(cell_count, size)
        if not is_blank([joined]) and (cells != names or len(names) == 1):
            kept.append(cells if joined.isprintable() else [_storable(cell) for cell in cells])
    columns = [_storable(name).strip(BLANKS) for name in names]
    used = {p for row in kept for p, cell in enumerate(row) if cell} if not all(columns) else set()
    if unused := {position for position, name in enumerate(columns) if not name} - used:
        columns, *kept = ([cell for p, cell in enumerate(row) if p not in unused] for row in (columns, *kept))
    return Table(columns, [_without_empty_end(row, len(columns)) for row in kept])


def _storable(cell: str) -> str:
    return cell.replace(DAMAGE, "\ufffd").replace("\r\n", "\n").encode(errors="replace").decode()


def _check_size(cell_count: int, characters: int) -> None:
    if cell_count > limits.REPORT_CELLS:
        raise FileRefusedError(f"it has more cells than the limit of {limits.REPORT_CELLS:,} for a report. Split it.")
    if characters > limits.REPORT_BYTES:
        limit = size(limits.REPORT_BYTES)
        raise FileRefusedError(f"it has more text than the limit of {limit} for a report. Split it.")
