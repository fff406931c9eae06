"""Open an xlsx workbook, and give its sheets as rows of cells."""

import errno
import json
import re
import signal
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits, workbook_worker
from waybill.landing.formats.containers import USABLE_FORMATS, check_unpacked_size
from waybill.landing.formats.records import Record

Cell = str | float | bool

DAMAGED = "its workbook is damaged or cut short. Ask for the file again."
ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=)["']e["']""")
UNCALCULATED_CELL = re.compile(
    rb"""<c((?:\s+(?!t=)[\w:]+="[^"]*")*)(?:\s+t="n")?((?:\s+(?!t=)[\w:]+="[^"]*")*)>"""
    rb"""<f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"""
)
CELL_END = re.compile(rb".*</(?:\w+:)?(?:c|si)>", re.S)


@dataclass(frozen=True)
class Sheet:
    name: str
    path: Path

    def rows(self) -> Iterator[tuple[int, list[Cell]]]:
        """The rows that are not empty, with their numbers. Dates and times are ISO text."""
        with self.path.open(encoding="ascii") as file:
            yield from map(json.loads, file)

    def records(self) -> Iterator[Record]:
        return (Record(line, [cell_text(cell) for cell in cells]) for line, cells in self.rows())


def cell_text(cell: Cell) -> str:
    """A number has the 15 digits that Excel keeps."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def open_sheets(path: Path, scratch: Path, wanted: str | None = None) -> list[Sheet]:
    """The sheet of that name, or else every visible one."""
    book = scratch / "book.xlsx"
    _repack(path, book)
    arguments = [book, (wanted or "").replace("\0", ""), limits.SHEET_CELLS, limits.WORKBOOK_MEMORY_BYTES]
    command = [sys.executable, "-P", workbook_worker.__file__, *map(str, arguments)]
    with (
        (scratch / "errors").open("wb") as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as worker,
    ):
        assert worker.stdout
        sheets = _store(worker.stdout, scratch)
    if worker.returncode == workbook_worker.UNREADABLE:
        raise FileRefusedError(DAMAGED)
    if worker.returncode in (workbook_worker.TOO_LARGE, -signal.SIGABRT):
        raise FileRefusedError(
            f"a sheet is larger than the limit of {limits.SHEET_CELLS:,} cells or "
            f"{limits.size_text(limits.WORKBOOK_MEMORY_BYTES)} of memory, counting empty cells between filled ones. "
            "Delete stray cells far from the table, or save it as CSV."
        )
    if worker.returncode:
        said = (scratch / "errors").read_text(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"the workbook reader ended with status {worker.returncode}. {said}")
    return sheets


def _store(output: IO[bytes], scratch: Path) -> list[Sheet]:
    sheets: list[Sheet] = []
    size = 0
    line = output.readline()
    while line.endswith(b"\n"):
        sheets.append(Sheet(json.loads(line), scratch / f"sheet-{len(sheets)}"))
        with sheets[-1].path.open("wb") as file:
            while (line := output.readline()).startswith(b"["):
                size += file.write(line)
                check_unpacked_size(size, size, limits.WORKBOOK_BYTES)
    return sheets


def _repack(path: Path, target: Path) -> None:
    """Copy the workbook, within the limits, with its error cells as text: calamine would give them as empty."""
    try:
        with zipfile.ZipFile(path) as source, zipfile.ZipFile(target, "w") as copy:
            members = {member.filename: member for member in source.infolist()}
            if "xl/workbook.xml" not in map(str.lower, members):
                raise FileRefusedError(f"it is {_other_kind(set(members))}. {USABLE_FORMATS}")
            unpacked_bytes = sum(member.file_size for member in members.values())
            check_unpacked_size(path.stat().st_size, unpacked_bytes, limits.WORKBOOK_BYTES)
            for name, member in members.items():
                if name.lower().endswith((".xml", ".rels")):
                    with source.open(member) as reader, copy.open(name, "w") as writer:
                        writer.writelines(map(_with_errors_as_text, _whole_cells(reader)))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError):
        raise FileRefusedError(DAMAGED) from None
    except OSError as error:
        if error.errno not in (errno.EINVAL, None):  # A damaged index points outside the file. A full disk is not that.
            raise
        raise FileRefusedError(DAMAGED) from None


def _other_kind(names: set[str]) -> str:
    if "xl/workbook.bin" in names:
        return "a binary Excel workbook (xlsb)"
    return "an OpenDocument file" if {"mimetype", "content.xml"} <= names else "a zip archive, not an xlsx workbook"


def _whole_cells(reader: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while piece := reader.read(limits.MIB):
        piece = rest + piece
        end = match.end() if (match := CELL_END.match(piece)) else len(piece)
        yield piece[:end]
        rest = piece[end:]
    yield rest


def _with_errors_as_text(xml: bytes) -> bytes:
    if b'"e"' in xml or b"'e'" in xml:
        xml = ERROR_CELL.sub(rb'\1"str"', xml)
    return UNCALCULATED_CELL.sub(rb'<c\1\2 t="str"><v>#UNCALCULATED</v></c>', xml) if b"<f" in xml else xml
