"""Reads a table's rows into a CSV file: through SQLAlchemy, or through the warehouse's own engine and login.

A row is known by its text. PostgreSQL and MySQL are asked to spell each value as `write_csv` does, so that they can
hash a row to the same number as Waybill, and say which rows differ without sending the rest.
"""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from datetime import UTC, date, datetime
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
PSYCOPG = ("psycopg", "psycopg2")
_MYSQL_SESSION = ("set time_zone = '+00:00'", "set transaction isolation level repeatable read")
_SESSIONS = {
    "postgresql": (
        "set transaction isolation level repeatable read",
        "set local time zone 'UTC'",
        "set local datestyle = 'ISO'",
    ),
    "mysql": _MYSQL_SESSION,
    "mariadb": _MYSQL_SESSION,
    "snowflake": ("alter session set timezone = 'UTC'",),
    "sqlite": ("begin",),
}
"""Days are UTC's, and where that is cheap, all of a run's queries see the table as it was at one moment."""


class Database:
    dialect: str

    def quote(self, name: str) -> str:
        raise NotImplementedError

    def select(self, sql: str) -> Iterable[Sequence[Any]]:
        """For a small result."""
        raise NotImplementedError

    def columns(self, table: str) -> dict[str, str]:
        """Each column's name, and what to select for it."""
        raise NotImplementedError

    def write(self, sql: str, target: Path) -> None:
        """As CSV, with no header."""
        raise NotImplementedError

    def row_hash(self, cells: Sequence[str]) -> str | None:
        """The same as `Layout.rows_of` gives, if the database can."""
        return None

    def checksum(self, names: Sequence[str]) -> str | None:
        """An aggregate of these columns that is far cheaper than `row_hash`, but means nothing outside the database."""
        return None

    def cheapest(self, usual: str, other: str) -> str:
        """Of two queries with one result."""
        return usual

    def day_of(self, column: str) -> str:
        return f"substr({column}, 1, 10)" if self.dialect == "sqlite" else f"cast({column} as date)"

    def day_literal(self, day: date) -> str:
        """Where text is allowed, it takes the type of the column that it is compared with, whichever that is."""
        if self.dialect == "mssql":
            # As a datetime, the same text would be 3 October under a British login. As a date it never is.
            return f"cast('{day}' as date)"
        return f"date '{day}'" if self.dialect in ("trino", "oracle") else f"'{day}'"


class _ByUrl(Database):
    def __init__(self, connection: Any) -> None:
        self._connection, self.dialect = connection.execution_options(no_parameters=True), connection.dialect.name
        for statement in _SESSIONS.get(self.dialect, ()):
            self._connection.exec_driver_sql(statement)

    def quote(self, name: str) -> str:
        """SQLAlchemy doubles a % for drivers that fill in parameters, and these queries have none."""
        quoted: str = self._connection.dialect.identifier_preparer.quote(name)
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def select(self, sql: str) -> Iterable[Sequence[Any]]:
        return list(self._connection.exec_driver_sql(sql))

    def columns(self, table: str) -> dict[str, str]:
        with self._connection.exec_driver_sql(f"select * from {table} where 1 = 0") as result:
            self._types = {name: about[1] for name, about in zip(result.keys(), result.cursor.description, strict=True)}
        return {name: self._spelled(self.quote(name), type_code) for name, type_code in self._types.items()}

    def _spelled(self, column: str, type_code: object) -> str:
        return column

    def write(self, sql: str, target: Path) -> None:
        with self._connection.exec_driver_sql(sql, execution_options={"yield_per": BATCH_ROWS}) as result:
            write_csv((row for batch in result.partitions() for row in batch), target)


class _PostgreSQL(_ByUrl):
    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        # Compiling a query with a branch for each day takes longer than it saves.
        self._connection.exec_driver_sql("set local jit = off")

    def _spelled(self, column: str, type_code: object) -> str:
        padded = f"rpad({column}::timestamp::text, 26, '0')"
        match type_code:
            case 1114:  # timestamp
                return f"case when {column}::timestamp(0) = {column} then {column}::text else {padded} end"
            case 1184:  # timestamptz
                is_round = f"{column}::timestamptz(0) = {column}"
                return f"case when {is_round} then {column}::text || ':00' else {padded} || '+00:00' end"
            case 700 | 701:  # real, double precision
                is_whole = f"{column} = trunc({column}) and abs({column}) < 1e15"
                return f"{column}::text || case when {is_whole} then '.0' else '' end"
            case 17:  # bytea
                return f"encode({column}, 'hex')"
            case 1042:  # char(n), which a cast would trim
                return f"concat({column})"
        return f"{column}::text"

    def row_hash(self, cells: Sequence[str]) -> str:
        text = " || chr(31) || ".join(f"coalesce({cell}, '')" for cell in cells)
        return f"('x' || left(encode(sha256(convert_to({text}, 'UTF8')), 'hex'), 15))::bit(60)::bigint"

    def checksum(self, names: Sequence[str]) -> str | None:
        if self._connection.dialect.server_version_info < (14,):
            return None
        # Only dates and times go in as they are. A number's hash ignores its sign, and a collation may ignore case.
        cells = (
            self.quote(name) + '::text collate "C"' * (self._types[name] not in (1082, 1114, 1184)) for name in names
        )
        # A record's hash is a weighted sum, so unless it is hashed again two rows could swap a value unseen.
        return f"sum(hashint8extended(hash_record_extended(row({', '.join(cells)}), 0), 0))"

    def cheapest(self, usual: str, other: str) -> str:
        def cost(sql: str) -> float:
            [(whole,), *_] = self.select(f"explain {sql}")
            return float(re.findall(r"\(cost=[\d.]+\.\.([\d.]+)", whole)[-1])

        return min(usual, other, key=cost)

    def write(self, sql: str, target: Path) -> None:
        copy = f"copy ({sql}) to stdout (format csv, encoding 'UTF8')"
        with target.open("wb") as file, self._connection.connection.cursor() as cursor:
            if self._connection.dialect.driver == "psycopg2":
                cursor.copy_expert(copy, file)
            else:
                with cursor.copy(copy) as blocks:
                    file.writelines(blocks)


class _MySQL(_ByUrl):
    def _spelled(self, column: str, type_code: object) -> str:
        text = f"cast({column} as char)"
        match type_code:
            case 7 | 12:  # timestamp, which is an instant, and datetime
                zone = "'+00:00'" if type_code == 7 else "''"
                return f"concat(if(microsecond({column}), rpad({text}, 26, '0'), left({text}, 19)), {zone})"
            case 4 | 5:  # float, double
                return f"concat({text}, if({text} regexp '[.e]', '', '.0'))"
            case 16:  # bit
                return f"cast({column} + 0 as char)"
            case 249 | 250 | 251 | 252 | 253 | 254:  # text or bytes
                return f"if(charset({column}) = 'binary', lower(hex({column})), {text})"
        return text

    def row_hash(self, cells: Sequence[str]) -> str:
        texts = ", ".join(f"coalesce(convert({cell} using utf8mb4), '')" for cell in cells)
        return f"cast(conv(left(sha2(concat_ws(char(31 using utf8mb4), {texts}), 256), 15), 16, 10) as signed)"


def connection_to(address: str, connections: ExitStack) -> Any:
    """SQLAlchemy's."""
    import sqlalchemy

    url = sqlalchemy.make_url(expand(address))
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg" if find_spec("psycopg") else "postgresql+psycopg2")
    if url.drivername in ("mysql", "mariadb") and find_spec("pymysql"):
        url = url.set(drivername=f"{url.drivername}+pymysql")
    dialect, is_psycopg = url.get_backend_name(), url.get_driver_name() in PSYCOPG
    if dialect == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise UnreachableError("its database file does not exist.")
    if is_psycopg and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
    return connections.enter_context(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect())


def by_url(address: str, connections: ExitStack) -> Database:
    connection = connection_to(address, connections)
    dialect = connection.dialect
    # Earlier ones, as which Redshift passes, have no sha256.
    if dialect.driver in PSYCOPG and (dialect.server_version_info or ()) >= (11,):
        return _PostgreSQL(connection)
    return _MySQL(connection) if dialect.name in ("mysql", "mariadb") else _ByUrl(connection)


class OfWarehouse(Database):
    def __init__(self, settings: WarehouseSettings, home_folder: Path, local: Warehouse, scratch: Path | None) -> None:
        """Rows are staged in `scratch`. Without it they are few, and come in the engine's answer."""
        self._engine, self._local, self._scratch = connect(settings, home_folder), local, scratch
        self.dialect = self._engine.dialect

    def quote(self, name: str) -> str:
        return self._engine.quote(name)

    def select(self, sql: str) -> Iterable[Sequence[Any]]:
        return self._engine.run(sql).rows

    def columns(self, table: str) -> dict[str, str]:
        return {name: self.quote(name) for name in self._engine.run(f"select * from {table} where 1 = 0").columns}

    def write(self, sql: str, target: Path) -> None:
        if not self._scratch:
            write_csv(self.select(sql), target)
            return
        self._engine.create_schemas()
        with self._engine.fetched(sql, self._scratch) as query, self._local.connection.cursor() as cursor:
            cursor.execute(query)
            write_csv((row for batch in iter(lambda: cursor.fetchmany(BATCH_ROWS), []) for row in batch), target)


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
