"""Read a file through a function of the home's own, in project/readers.py."""

import pickle
import sys
import traceback
from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from types import ModuleType

from waybill.core.errors import FileRefusedError
from waybill.landing.formats import limits
from waybill.landing.formats.containers.unpacking import check_unpacked_size
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.documents.keyed import keyed_grid
from waybill.landing.formats.grid import FLAW, KEPT_CHARACTERS, Grid
from waybill.landing.formats.headers import Header, match_header
from waybill.landing.formats.wording import check_width, remedy


def read_with_reader(path: Path, options: ReadOptions, scratch: Path, project: Path | None) -> Grid:
    """The rows wait in a file, since the last of them may bring a new column."""
    names: dict[str, None] = {}
    count, source_bytes = 0, path.stat().st_size
    with (scratch / "yielded").open("w+b") as file:
        for fields in _yielded(path, options, project):
            names |= dict.fromkeys(fields)
            check_width(len(names))
            pickle.dump(fields, file)
            check_unpacked_size(source_bytes, file.tell(), limits.UNPACKED_BYTES)
            count += 1
        file.seek(0)
        header = match_header(list(names), options, is_sparse=True) if count else Header([], {}, [])
        if not count:
            header.warnings.append(f"its reader {options.source.reader} found no rows in it.")
        rows = ((number, pickle.load(file)) for number in range(1, count + 1))
        return keyed_grid(rows, header, path, scratch, {"format": f"read by {options.source.reader}"}, "record")


def _yielded(path: Path, options: ReadOptions, project: Path | None) -> Iterator[dict[str, str | bytes]]:
    name, _, function = (options.source.reader or "").partition(":")
    code = project / f"{name}.py" if project else None
    if code is None or not code.is_file():
        raise FileRefusedError(f"its reader is in project/{name}.py, which is missing. {remedy('reader', options)}")
    # Run afresh each time, so that a process that stays up sees an edit.
    module = sys.modules[f"waybill_project_{name}"] = ModuleType(f"waybill_project_{name}")
    module.__file__, count = str(code), 0
    try:
        exec(compile(code.read_bytes(), code, "exec"), module.__dict__)
        for row in getattr(module, function)(path):
            if not isinstance(row, Mapping):
                raise TypeError(f"it must yield a dict for each row, not a {type(row).__name__}")
            yield {str(key).strip(): _text(value) for key, value in row.items()}
            count += 1
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(code)]
        said = " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".")
        raise FileRefusedError(
            f"its reader {options.source.reader} failed after {count:,} rows, in project/{name}.py"
            f"{f' on line {lines[-1]}' if lines else ''}: {said}. Mend the reader or the file."
        ) from None


def _text(value: object) -> str | bytes:
    if value is None or value != value:  # A dataframe's blank is NaN.
        return ""
    if isinstance(value, str | bool | date | time):
        return str(value)[:KEPT_CHARACTERS]
    if isinstance(value, int | float | Decimal):
        return str(value).encode()
    return f"{FLAW}is a {type(value).__name__}, not a text"
