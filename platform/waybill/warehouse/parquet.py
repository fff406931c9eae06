"""Writes rows to Parquet, and reads many such files as one table, though they may not all have the same columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from waybill.core.sqltext import file_to_read, identifier, literal
from waybill.warehouse.connection import Warehouse

Columns = Mapping[str, str]
"""DuckDB's types, by name."""

OPTIONS = (
    "format parquet, parquet_version v2, compression zstd, compression_level 1, "
    "dictionary_size_limit 4096, data_page_size_limit 65536"
)
"""Small pages, so that fetching a few corrected rows unpacks a part of each row group and not all of it."""


def write(warehouse: Warehouse, query: str, file: Path) -> int:
    """Returns how many rows that was."""
    return int(warehouse.value(f"copy ({query}\n) to {literal(str(file))} ({OPTIONS}, use_tmp_file false)"))


def without_loss(warehouse: Warehouse, rows: str) -> str:
    """A select list for all columns of any rows. DuckDB would write a sum of whole numbers as a float."""
    columns = ((identifier(name), kind) for name, kind, *_ in warehouse.rows(f"describe from {rows}"))
    return ", ".join(
        f"cast({name} as {re.sub('U?HUGEINT', 'DECIMAL(38, 0)', kind)}) as {name}" for name, kind in columns
    )


def read(files: Iterable[Path], folder_column: Columns | None = None) -> str:
    """With a `folder_column`, whose value is in each file's folder name, a filter on it opens no other files."""
    folders = "".join(f"true, hive_types = {{'{name}': '{kind}'}}" for name, kind in (folder_column or {}).items())
    return f"read_parquet([{', '.join(map(file_to_read, files))}], hive_partitioning = {folders or 'false'})"


def columns_in(warehouse: Warehouse, file: Path) -> str:
    """What `scan` needs to know of a file, for the record."""
    return json.dumps({name: kind for name, kind, *_ in warehouse.rows(f"describe from {read([file])}")})


def scan(files: Iterable[tuple[Path, str]], columns: Columns, folder_column: Columns | None = None) -> str:
    """Something that can follow FROM. A column that a file lacks is NULL in its rows.

    Files are grouped by their recorded columns, since DuckDB's own matching by name opens every file first.
    """
    groups = defaultdict(list)
    for file, recorded in files:
        groups[recorded].append(file)
    selects = [
        f"select {_as(_present(recorded), columns)} from {read(group, folder_column)}"
        for recorded, group in groups.items()
    ]
    return f"({' union all '.join(selects) or f'select {_as({}, columns)} where false'})"


@cache
def _present(recorded: str) -> Columns:
    return {"file_row_number": "bigint", **json.loads(recorded)}


def _as(present: Columns, wanted: Columns) -> str:
    def value(name: str, kind: str) -> str:
        if name not in present:
            return f"cast(null as {kind})"
        if present[name].lower().replace(" ", "") == kind.lower().replace(" ", ""):
            return identifier(name)
        # A declared column's type has changed since.
        return f"try_cast(cast({identifier(name)} as varchar) as {kind})"

    return ", ".join(f"{value(name, kind)} as {identifier(name)}" for name, kind in wanted.items())
