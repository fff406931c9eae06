"""Read a feed from the one sheet of a workbook that has its columns."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from zipfile import ZipFile

from waybill.core.columns import DAY, TIME
from waybill.core.errors import FileRefusedError
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import NUMBER_MARK, Grid, HeaderEchoes, Spool, marked
from waybill.landing.formats.headers import fit, match_header, numbered
from waybill.landing.formats.headings import Heading
from waybill.landing.formats.reference.layouts import POSTCODES
from waybill.landing.formats.tables.preamble import ABOVE_THE_HEADER, first_rows, header_of, is_title, likeliest_header
from waybill.landing.formats.tables.records import Record, is_blank
from waybill.landing.formats.tables.workbook import UNCALCULATED, Cell, Sheet, cell_text, open_sheets
from waybill.landing.formats.values.conventions import Witness
from waybill.landing.formats.values.ids import SHEET_EXACT_BELOW
from waybill.landing.formats.values.times import parse_time
from waybill.landing.formats.wording import EMPTY, remedy, shown

ELSEWHERE = "every day is up to 12, and in the column"
NUMERIC_DATE = re.compile(r"\d\d?([-/.])\d\d?\1\d\d")


@dataclass
class Dates:
    """A spreadsheet that opens text of the other order swaps day and month where it can, and leaves the rest."""

    swappable: Witness = field(default_factory=Witness)
    left_as_text: Witness = field(default_factory=Witness)
    has_a_late_day: bool = False
    """A date cell past the 12th can't have been swapped, so the others weren't either."""

    def add(self, cell: Cell, text: str, line: int, is_1904: bool) -> None:
        if self.has_a_late_day or not text[:1].isdigit():
            return
        day_first, month_first = parse_time(text, None, is_1904)
        if isinstance(cell, str):
            if (day_first is None) != (month_first is None):
                self.left_as_text.add(text, line, 1)
        elif day_first and day_first.wall.day > 12:
            self.has_a_late_day = True
        elif day_first and day_first.wall.day != day_first.wall.month:
            self.swappable.add(str(day_first.wall.date()), line, 1)

    @property
    def could_be_swapped(self) -> bool:
        return bool(self.swappable.rows) and not self.has_a_late_day

    @property
    def doubt(self) -> str | None:
        if not (self.could_be_swapped and self.left_as_text.rows):
            return None
        return (
            f"only the days up to 12 are date cells, as {self.swappable.at('row')}, and the rest are text, as "
            f"{self.left_as_text.at('row')}, so a spreadsheet has probably swapped their day and month"
        )


def read_workbook(path: Path, options: ReadOptions, scratch: Path) -> Grid:
    sheet, (*above, names) = _choose(open_sheets(path, scratch, options.source.sheet), options)
    header = (header_of if options.source.header else match_header)(names.cells, options)
    heading = Heading(tuple(row for row in above if is_title(row, header, options)))
    echoes = HeaderEchoes(header, heading, options)
    times = {column.name for column in options.columns if column.sql_type in (TIME, DAY)}
    times |= {shown(name) for name, setting in options.inputs.items() if setting.partition(".")[2] in times}
    dates = {wanted: Dates() for wanted in header.cells if wanted.label in times}
    every_column = defaultdict(Dates, {wanted.position: seen for wanted, seen in dates.items()})
    dates = {wanted: every_column[wanted.position] for wanted in dates}
    read_as_dates = set(every_column)
    with Spool(scratch / "rows.csv", header.cells) as spool:
        for line, cells in sheet.rows():
            texts = [cell_text(cell) for cell in cells]
            if line == names.line or is_blank(texts) or echoes.include(line, texts):
                continue
            values, flaws = [], {}
            for index, wanted in enumerate(header.cells):
                cell, text = cells[wanted.position], texts[wanted.position]
                if isinstance(cell, float | int):
                    text = marked(text) if wanted.is_number else text + NUMBER_MARK * (wanted.label in POSTCODES)
                    if wanted.label.endswith("_id") and abs(cell) >= SHEET_EXACT_BELOW:
                        flaws[index] = "is stored as a number too long to be exact"
                elif text == UNCALCULATED:
                    flaws[index] = f'"{text}" is an uncalculated formula; open the workbook in Excel and save it'
                values.append(text)
            for position, cell in () if all(seen.has_a_late_day for seen in dates.values()) else enumerate(cells):
                if position in read_as_dates or isinstance(cell, list) or NUMERIC_DATE.match(texts[position]):
                    every_column[position].add(cell, texts[position], line, sheet.is_1904)
            spool.add(line, values, ABOVE_THE_HEADER if line < names.line else "", flaws)
    # A column whose days are all up to 12 shows nothing by itself, but it was opened with the others.
    shows = (f"{ELSEWHERE} {shown(header.names[p])}, {seen.doubt}" for p, seen in every_column.items() if seen.doubt)
    elsewhere = next(shows, None)
    doubts = {w: doubt for w, seen in dates.items() if seen.could_be_swapped and (doubt := seen.doubt or elsewhere)}
    for wanted, doubt in doubts.items():
        if not wanted.is_declared:
            raise FileRefusedError(f"in {wanted.label}, {doubt}. Ask for the file as it was before Excel opened it.")
    form = {"format": "xlsx", "sheet": shown(sheet.name), "header": f"row {names.line}" if names.line else "none"}
    grid = spool.grid(header, form, point_is_usual=False)
    unreadable = {wanted.label: doubt for wanted, doubt in doubts.items()}
    has_percentages = options.feed == "charges" and _has_a_percent_format(path)
    return replace(grid, is_1904=sheet.is_1904, has_percentages=has_percentages, unreadable=unreadable, heading=heading)


def _has_a_percent_format(path: Path) -> bool:
    """Formats 9 and 10 are Excel's own for percentages."""
    with ZipFile(path) as book:
        styles = b"".join(book.read(name) for name in book.namelist() if name.endswith("styles.xml"))
    cell_styles = styles.partition(b"cellXfs")[2]
    return bool(re.search(rb'numFmtId="(9|10)"', cell_styles) or re.search(rb'formatCode="[^"]*[0#] ?%', styles))


def _choose(sheets: list[Sheet], options: ReadOptions) -> tuple[Sheet, list[Record]]:
    """The sheet, and its rows down to the header."""
    if options.source.sheet and not sheets:
        raise FileRefusedError(f"it has no sheet named {shown(options.source.sheet)}. {remedy('sheet', options)}")
    found = []
    for sheet in sheets:
        rows = first_rows(sheet.records())
        if rows and not options.source.header:
            names = Record(0, numbered(len(rows[0].cells)))
            found.append(((*fit(names.cells, options), 0), True, sheet, [names]))
        elif rows:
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
