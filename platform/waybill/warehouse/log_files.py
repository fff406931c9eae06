"""Reads the change log's Parquet files as one table."""

from collections.abc import Sequence
from pathlib import Path

import duckdb

from waybill.core.columns import FEEDS
from waybill.core.sqltext import file_to_read
from waybill.warehouse import Warehouse

_NOT_IN_THE_FACT = ("currency", "updated_at", "is_void")


def read_log(warehouse: Warehouse, files: Sequence[Path]) -> str:
    """Something that can follow FROM. The oldest file comes first.

    Files are never written again, so a column that the fact gained later is NULL in the earlier ones.
    """
    try:
        present = warehouse.column(f"describe from {read_files(files[:1])}")
    except duckdb.Error:
        # A missing or damaged file is for the query to report.
        return read_files(files)
    gained = [column for column in FEEDS["events"] if column.name not in (*present, *_NOT_IN_THE_FACT)]
    if not gained:
        return read_files(files)
    # Only where needed, since matching by name opens every file before a query starts.
    nulls = ", ".join(f"cast(null as {column.sql_type}) as {column.name}" for column in gained)
    return f"(from {read_files(files, by_name=True)} union all by name select {nulls} where false)"


def read_files(files: Sequence[Path], by_name: bool = False) -> str:
    options = ", union_by_name = true" if by_name else ""
    return f"read_parquet([{', '.join(map(file_to_read, files))}], hive_partitioning = false{options})"
