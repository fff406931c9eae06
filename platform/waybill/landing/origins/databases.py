"""Reads a table's rows into a CSV file: through SQLAlchemy, or through the warehouse's own engine and login."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from waybill.core.settings.warehouse import WarehouseSettings
from waybill.landing.origins.addresses import expand
from waybill.landing.origins.offers import UnreachableError
from waybill.warehouse import Warehouse
from waybill.warehouse.engines.engine import connect

BATCH_ROWS = 5_000
CONNECT_SECONDS = 30

Rows = Iterator[Sequence[Any]]


@dataclass(frozen=True)
class Database:
    dialect: str
    quote: Callable[[str], str]
    select: Callable[[str], Rows]
    """The columns' names, and then the rows, of which few are in memory at a time."""
    select_few: Callable[[str], Rows]
    """The same for a small result, which a warehouse can give without staging it."""

    def day_of(self, column: str) -> str:
        return f"substr({column}, 1, 10)" if self.dialect == "sqlite" else f"cast({column} as date)"

    def day_literal(self, day: object) -> str:
        """Where text is allowed, it takes the type of the column that it is compared with, whichever that is."""
        return f"date '{day}'" if self.dialect in ("trino", "oracle") else f"'{day}'"


def by_url(address: str, connections: ExitStack) -> Database:
    import sqlalchemy

    url = sqlalchemy.make_url(expand(address))
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg" if find_spec("psycopg") else "postgresql+psycopg2")
    dialect = url.get_backend_name()
    if dialect == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise UnreachableError("its database file does not exist.")
    if url.get_driver_name().startswith("psycopg") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
    connection = connections.enter_context(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect())
    if dialect == "postgresql":
        connection.exec_driver_sql("set local time zone 'UTC'")

    def select(sql: str) -> Rows:
        with connection.exec_driver_sql(sql, execution_options={"yield_per": BATCH_ROWS}) as result:
            yield list(result.keys())
            yield from result

    return Database(dialect, connection.dialect.identifier_preparer.quote, select, select)


def of_warehouse(settings: WarehouseSettings, home_folder: Path, local: Warehouse, scratch: Path) -> Database:
    engine = connect(settings, home_folder)

    def select(sql: str) -> Rows:
        engine.create_schemas()
        with engine.fetched(sql, scratch) as query, local.connection.cursor() as cursor:
            yield [column[0] for column in cursor.execute(query).description]
            while batch := cursor.fetchmany(BATCH_ROWS):
                yield from batch

    def select_few(sql: str) -> Rows:
        result = engine.run(sql)
        return iter([list(result.columns), *result.rows])

    return Database(engine.dialect, engine.quote, select, select_few)


def write_csv(rows: Iterable[Sequence[Any]], target: Path) -> None:
    """A row is known by its text, so a change to how a value is spelled here would land it again."""
    plain = {str, int, type(None)}
    with target.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows([cell if type(cell) in plain else _text(cell) for cell in row] for row in rows)


def _text(cell: object) -> str:
    match cell:
        case datetime() if cell.tzinfo:
            return str(cell.astimezone(UTC))
        case Decimal():
            return f"{cell:f}"
        case bool():
            return "true" if cell else "false"
        case bytes() | memoryview():
            return cell.hex()
        case dict() | list():
            return json.dumps(cell, ensure_ascii=False, sort_keys=True, default=str)
    return str(cell)
