"""Turn rows that are dicts into a grid. JSON documents, X12 and a home's own readers all give such rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from waybill.landing.formats import limits
from waybill.landing.formats.containers.unpacking import check_unpacked_size
from waybill.landing.formats.grid import FLAW, Grid, Spool, marked
from waybill.landing.formats.headers import Header

Fields = Mapping[str, str | bytes]
"""Bytes are the digits of a value that was stored as a number. A text after FLAW says why there is no value.

The key FLAW itself says why the row as a whole is unusable.
"""


def keyed_grid(
    rows: Iterable[tuple[int, Fields]], header: Header, source: Path, scratch: Path, form: dict[str, str], unit: str
) -> Grid:
    wanted = [(header.names[cell.position], cell) for cell in header.cells]
    source_bytes, size = source.stat().st_size, 0
    with Spool(scratch / "rows.csv", header.cells) as spool:
        for line, fields in rows:
            values: list[str] = []
            flaws = {}
            for name, cell in wanted:
                value = fields.get(name, "")
                if isinstance(value, bytes):
                    value = value.decode()
                    is_id = cell.label.endswith("_id")
                    value = marked(value) if cell.is_number else value if is_id else value.removesuffix(".0")
                elif value.startswith(FLAW):
                    flaws[len(values)], value = value[1:], ""
                values.append(value)
            # A field of an enclosing object is repeated in each row, so a small file can make a huge table.
            size += spool.add(line, values, str(fields.get(FLAW, "")), flaws)
            if size > limits.PACKING_GRACE_BYTES:
                check_unpacked_size(source_bytes, size, limits.UNPACKED_BYTES)
    return replace(spool.grid(header, form | {"line": f"the {unit}'s number"}, point_is_usual=True), unit=unit)
