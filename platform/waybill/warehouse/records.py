"""Writes many rows of a bookkeeping table in one statement. As JSON, since DuckDB binds a long list slowly."""

import json
from collections.abc import Mapping, Sequence

from waybill.warehouse import Warehouse


def insert(warehouse: Warehouse, table: str, rows: Sequence[Mapping[str, object]], replacing: str = "") -> None:
    """`replacing` names a key, whose earlier rows go."""
    if replacing:
        delete(warehouse, table, replacing, [row[replacing] for row in rows])
    if rows:
        warehouse.execute(
            f"insert into {table} by name select unnest(from_json(?, ?), recursive := true)",
            *(json.dumps(rows, default=str), json.dumps([dict.fromkeys(rows[0], "varchar")])),
        )


def delete(warehouse: Warehouse, table: str, column: str, values: Sequence[object]) -> None:
    if values:
        warehouse.execute(
            f"""delete from {table} where cast({column} as varchar) in (select unnest(from_json(?, '["varchar"]')))""",
            json.dumps(values),
        )
