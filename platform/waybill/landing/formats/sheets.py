"""Read a feed from the one sheet of a workbook that has its columns."""

from pathlib import Path

from waybill.core.errors import FileRefusedError
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import Grid, HeaderEchoes, Spool, marked
from waybill.landing.formats.headers import match_header
from waybill.landing.formats.preamble import ABOVE_THE_HEADER, first_rows, is_title, likeliest_header
from waybill.landing.formats.records import Record, is_blank
from waybill.landing.formats.wording import EMPTY, remedy, shown
from waybill.landing.formats.workbook import Sheet, cell_text, open_sheets

EXACT_BELOW = 10**15


def read_workbook(path: Path, options: ReadOptions, scratch: Path) -> Grid:
    sheet, (*above, names) = _choose(open_sheets(path, scratch, options.source.sheet), options)
    header = match_header(names.cells, options)
    echoes = HeaderEchoes(header, [row.cells for row in above if is_title(row, header, options)])
    with Spool(scratch / "rows.csv", header.cells) as spool:
        for line, cells in sheet.rows():
            texts = [cell_text(cell) for cell in cells]
            if line == names.line or is_blank(texts) or echoes.include(line, texts):
                continue
            fault = ABOVE_THE_HEADER if line < names.line else ""
            values, flaws = [], {}
            for index, wanted in enumerate(header.cells):
                cell, text = cells[wanted.position], texts[wanted.position]
                if not isinstance(cell, str) and wanted.label.endswith("_id") and abs(cell) >= EXACT_BELOW:
                    flaws[index] = "is stored as a number too long to be exact"
                values.append(marked(text) if wanted.is_number and not isinstance(cell, str) else text)
            spool.add(line, values, fault, flaws)
    form = {"format": "xlsx", "sheet": shown(sheet.name), "header": f"row {names.line}"}
    return Grid(spool.select, header, spool.sample, point_is_usual=False, form=form)


def _choose(sheets: list[Sheet], options: ReadOptions) -> tuple[Sheet, list[Record]]:
    """The sheet, and its rows down to the header."""
    if options.source.sheet and not sheets:
        raise FileRefusedError(f"it has no sheet named {shown(options.source.sheet)}. {remedy('sheet', options)}")
    found = []
    for sheet in sheets:
        if rows := first_rows(sheet.records()):
            score, index = likeliest_header(rows, options)
            found.append((score, len(rows) > index + 1, sheet, rows[: index + 1]))
    if not found:
        raise FileRefusedError(EMPTY)
    fitting = [(sheet, head) for score, has_rows, sheet, head in found if score[0] and has_rows]
    if len(fitting) > 1:
        first, second = (shown(sheet.name) for sheet, _ in fitting[:2])
        raise FileRefusedError(
            f"its sheets {first} and {second} both have the columns of {options.feed}. "
            f"Send each as a file, or name the one to read. {remedy('sheet', options)}"
        )
    return fitting[0] if fitting else max(found, key=lambda entry: entry[0])[2:]
