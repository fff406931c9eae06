"""Small files for the readers' tests."""

import csv
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter

from waybill.core.sqltext import identifier, literal

HEADER = "shipment_id,event_type,event_timestamp,carrier_id,revenue"
NAMES = HEADER.split(",")


def separated(rows, delimiter=",", end="\n", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **dialect).writerows(rows)
    return text.getvalue()


def events(times=(), amounts=(), delimiter=","):
    """One event for each of the times, or for each of the amounts."""
    pairs = [(time, "1") for time in times] + [("2026-03-01T10:00:00Z", amount) for amount in amounts]
    rows = [[f"S{number}", "delivered", time, "ACME", amount] for number, (time, amount) in enumerate(pairs)]
    return separated([NAMES, *rows], delimiter)


def in_each_form(read, rows):
    """A table of texts, with its header, as each format would hold it."""
    names, *body = rows
    records = [dict(zip(names, row, strict=True)) for row in body]
    values = ", ".join(f"({', '.join(map(literal, row))})" for row in body)
    return {
        "csv": separated(rows),
        "xlsx": workbook(A=rows),
        "json": json.dumps(records),
        "json lines": "\n".join(map(json.dumps, records)),
        "parquet": read.parquet(f"from (values {values}) as t({', '.join(map(identifier, names))})"),
        "zip": zipped({"a.csv": separated(rows)}),
    }


def workbook(hidden=(), is_1904=False, **sheets):
    """A cell is a value, or a function that writes one."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "date_1904": is_1904}) as book:
        as_time = book.add_format({"num_format": "dd/mm/yyyy hh:mm"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if callable(cell):
                        cell(sheet, row, column)
                    else:
                        sheet.write(row, column, cell, as_time if isinstance(cell, datetime) else None)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def rezipped(content, change):
    """The zip with each part's name and bytes passed through `change`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped(dict(change(name, archive.read(name)) for name in archive.namelist()))


def interchange(*sets, usage="P"):
    """Each set is its kind and its segments."""
    segments = [
        f"ISA*00**00**02*ACME*ZZ*US*260315*0100*U*00401*000000007*0*{usage}*>",
        "GS*QM*ACME*US*20260315*0100*7*X",
    ]
    for kind, *body in sets:
        segments += [f"ST*{kind}*1", *body, f"SE*{len(body) + 2}*1"]
    return "~".join([*segments, f"GE*{len(sets)}*7", "IEA*1*000000007", ""])


def public_data(name):
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"the public data set {name} is not in ../shared/data")
    return folder
