"""Open an xlsx workbook, and give its sheets as rows of cells."""

import json
import re
import signal
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import IO

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.formats.containers.unpacking import check_unpacked_size, open_zip, part_name
from waybill.landing.formats.tables import workbook_worker
from waybill.landing.formats.tables.records import Record

Cell = str | float | bool | list[str]
"""A date or a time is its ISO text in a list."""

DAMAGED = "its workbook is damaged or cut short. Ask for the file again."
ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=)["']e["']""")
FORMULA_CELL = re.compile(
    rb"<(?P<space>(?:\w+:)?)c(?P<attributes>\s[^<>]*)?(?<!/)>\s*<(?P=space)f\b[^<>]*(?:/>|>[^<]*</(?P=space)f>)\s*"
    rb"(?:(?P<stored><(?P=space)v\b[^<>]*(?:/>|>(?P<value>[^<]*)</(?P=space)v>))\s*)?</(?P=space)c>"
)
CELL_TYPE = re.compile(rb"""\st=["'](\w+)["']""")
ASKS_TO_BE_CALCULATED = re.compile(rb"""\b(?:fullCalcOnLoad=["'](?:1|true)|calc(?:OnSave|Completed)=["'](?:0|false))""")
COUNTS_FROM_1904 = re.compile(rb"""\bdate1904=["'](?:1|true)""")
UNCALCULATED = "#UNCALCULATED"
FAR_CELL = re.compile(rb"""\sr=["'][A-Z]{3}\d""")
FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,7})["'][^<>]*(?<!/)>.*?</(?:\w+:)?c>""", re.S
)
SPARE_COLUMNS = 64
"""An empty column this near the data keeps its name, since a setting may look for it."""
CELL_END = re.compile(rb".*</(?:\w+:)?(?:c|si)>", re.S)


@dataclass(frozen=True)
class Sheet:
    name: str
    path: Path
    is_1904: bool

    def rows(self) -> Iterator[tuple[int, list[Cell]]]:
        """The rows that are not empty, with their numbers."""
        with self.path.open(encoding="ascii") as file:
            yield from map(json.loads, file)

    def records(self) -> Iterator[Record]:
        return (Record(line, [cell_text(cell) for cell in cells]) for line, cells in self.rows())


def cell_text(cell: Cell) -> str:
    """A number has the 15 digits that Excel keeps."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell if isinstance(cell, str) else cell[0] if isinstance(cell, list) else f"{cell:.15g}"


def open_sheets(path: Path, scratch: Path, wanted: str | None = None) -> list[Sheet]:
    """The sheet of that name, or else every visible one."""
    book = scratch / "book.xlsx"
    is_1904 = _repack(path, book)
    arguments = [book, (wanted or "").replace("\0", ""), limits.SHEET_CELLS, limits.WORKBOOK_MEMORY_BYTES]
    command = [sys.executable, "-P", workbook_worker.__file__, *map(str, arguments)]
    with (
        (scratch / "errors").open("wb") as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as worker,
    ):
        assert worker.stdout
        sheets = _store(worker.stdout, scratch, is_1904)
    if worker.returncode == workbook_worker.UNREADABLE:
        raise FileRefusedError(DAMAGED)
    if worker.returncode in (workbook_worker.TOO_LARGE, -signal.SIGABRT):
        raise FileRefusedError(
            f"a sheet is larger than the limit of {limits.SHEET_CELLS:,} cells or "
            f"{size(limits.WORKBOOK_MEMORY_BYTES)} of memory, counting empty cells between filled ones. "
            "Delete stray cells far from the table, or save it as CSV."
        )
    if worker.returncode:
        said = (scratch / "errors").read_text(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"the workbook reader ended with status {worker.returncode}. {said}")
    return sheets


def _store(output: IO[bytes], scratch: Path, is_1904: bool) -> list[Sheet]:
    sheets: list[Sheet] = []
    size = 0
    line = output.readline()
    while line.endswith(b"\n"):
        sheets.append(Sheet(json.loads(line), scratch / f"sheet-{len(sheets)}", is_1904))
        with sheets[-1].path.open("wb") as file:
            while (line := output.readline()).startswith(b"["):
                size += file.write(line)
                check_unpacked_size(size, size, limits.WORKBOOK_BYTES)
    return sheets


def _repack(path: Path, target: Path) -> bool:
    """Copy the workbook, within the limits, with errors as text: calamine would give them as empty. Is it from 1904?"""
    with open_zip(path, "workbook") as source, zipfile.ZipFile(target, "w") as copy:
        members = {part_name(member): member for member in source.infolist()}
        unpacked_bytes = sum(member.file_size for member in members.values())
        check_unpacked_size(path.stat().st_size, unpacked_bytes, limits.WORKBOOK_BYTES)
        with source.open(next(member for name, member in members.items() if name.lower() == "xl/workbook.xml")) as part:
            about = part.read(16 * limits.MIB)
        is_stale = bool(ASKS_TO_BE_CALCULATED.search(about))
        for name, member in members.items():
            if name.lower().endswith((".xml", ".rels")):
                with source.open(member) as reader:
                    trim = _without_names_of_empty_columns(reader)
                with source.open(member) as reader, copy.open(name, "w") as writer:
                    pieces = (_with_errors_as_text(trim(xml), is_stale) for xml in _whole_cells(reader))
                    writer.writelines(xml.replace(b"\\", b"/") if name.endswith(".rels") else xml for xml in pieces)
    return bool(COUNTS_FROM_1904.search(about))


def _without_names_of_empty_columns(reader: IO[bytes]) -> Callable[[bytes], bytes]:
    """A table that was made of whole rows names all 16,384 columns. Only its header reaches that far."""
    pieces = _whole_cells(reader)
    first = next(pieces)
    if len(FAR_CELL.findall(first)) < SPARE_COLUMNS:
        return bytes
    widths: dict[bytes, int] = {}
    for letters, row in chain.from_iterable(map(FILLED_CELL.findall, chain([first], pieces))):
        widths[row] = max(widths.get(row, 0), _column_number(letters))
    header = max(widths, key=widths.__getitem__, default=b"")
    last = max((width for row, width in widths.items() if row != header), default=0) + SPARE_COLUMNS
    return partial(FILLED_CELL.sub, lambda cell: b"" if _column_number(cell[1]) > last else cell[0])


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)


def _whole_cells(reader: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while piece := reader.read(limits.MIB):
        piece = rest + piece
        end = match.end() if (match := CELL_END.match(piece)) else len(piece)
        yield piece[:end]
        rest = piece[end:]
    yield rest


def _with_errors_as_text(xml: bytes, is_stale: bool) -> bytes:
    """A program that doesn't calculate leaves no result, or leaves 0 and asks for the workbook to be calculated."""

    def mended(cell: re.Match[bytes]) -> bytes:
        attributes, value = cell["attributes"] or b"", (cell["value"] or b"").strip()
        is_empty_text = bool(cell["stored"]) and CELL_TYPE.findall(attributes) == [b"str"]
        if (value or is_empty_text) and not (is_stale and value in (b"", b"0", b"0.0")):
            return cell[0]
        text = b'<:c%s t="str"><:v>%s</:v></:c>'.replace(b":", cell["space"])
        return text % (CELL_TYPE.sub(b"", attributes), UNCALCULATED.encode())

    if b'"e"' in xml or b"'e'" in xml:
        xml = ERROR_CELL.sub(rb'\1"str"', xml)
    return FORMULA_CELL.sub(mended, xml) if b"<f" in xml or b":f" in xml else xml
