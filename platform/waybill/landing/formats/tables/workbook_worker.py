"""Write a workbook's sheets as lines of JSON. This is a script, run in a process of its own under a cap on memory.

calamine lays a sheet out as a full rectangle, and aborts the process if that doesn't fit. One stray cell far from the
table is enough.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

UNREADABLE, TOO_LARGE = 3, 4


def cap_memory(memory_bytes: int) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every system has the cap, and it may be lower already.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def dump(path: Path, wanted: str, most_cells: int) -> int:
    """Print each sheet's name, then its filled rows as `[row number, cells]`. A date or time is a list of one text."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_path(path)
        for about in book.sheets_metadata:
            is_wanted = about.name == wanted if wanted else about.visible == SheetVisibleEnum.Visible
            if about.typ != SheetTypeEnum.WorkSheet or not is_wanted:
                continue
            print(json.dumps(about.name))
            sheet = book.get_sheet_by_name(about.name)
            if sheet.height * sheet.width > most_cells:
                return TOO_LARGE
            margin = [""] * (sheet.start[1] if sheet.start else 0)  # So that column A is the first.
            for number, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
                if row.count("") < len(row):
                    print(json.dumps([number, margin + row], default=lambda time: [str(time)]))
    except MemoryError:
        return TOO_LARGE
    except BaseException as error:
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        return TOO_LARGE if "limit exceeded" in str(error) else UNREADABLE
    return 0


if __name__ == "__main__":
    cap_memory(int(sys.argv[4]))
    sys.exit(dump(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
