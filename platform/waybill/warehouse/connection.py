"""A DuckDB connection, with the few ways in which the product queries it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.sqltext import literal

# The same as config_options in dbt's profile: DuckDB shares an open file only between equal configurations.
CONNECTION_CONFIG: dict[str, Any] = {"custom_user_agent": "waybill", "autoinstall_known_extensions": False}


class Warehouse:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._recalled: dict[str, list[tuple[Any, ...]]] = {}

    def execute(self, sql: str, *parameters: object) -> None:
        self._recalled.clear()
        self.connection.execute(sql, parameters)

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        if sql.lstrip().startswith(("insert", "update", "delete")):
            self._recalled.clear()
        return self.connection.execute(sql, parameters).fetchall()

    def recall(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Rows of the record's tables, read again only after a write. Even a small query takes milliseconds."""
        if (key := repr((sql, parameters))) not in self._recalled:
            self._recalled[key] = self.rows(sql, *parameters)
        return list(self._recalled[key])

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def tables(self, schema: str) -> set[str]:
        """Views too."""
        return set(
            self.column(
                "select table_name from information_schema.tables "
                "where table_catalog = current_database() and table_schema = ?",
                schema,
            )
        )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self._recalled.clear()
            with suppress(duckdb.Error):
                self.connection.rollback()
            raise
        self.connection.commit()


@contextmanager
def setting(connection: duckdb.DuckDBPyConnection, name: str, value: str) -> Iterator[None]:
    [(before,)] = connection.execute(f"select current_setting('{name}')").fetchall()
    connection.execute(f"set {name} = {literal(value)}")
    try:
        yield
    finally:
        connection.execute(f"set {name} = {literal(before)}")


def log_of(database: Path) -> Path:
    """DuckDB's write-ahead log, which it replays on whatever file has that name."""
    return database.with_name(f"{database.name}.wal")


@contextmanager
def connect(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        connection = duckdb.connect(str(path), config=CONNECTION_CONFIG)
    except duckdb.IOException as error:
        if "set lock" not in str(error):
            raise
        raise WaybillError(
            f"Another program has {path} open. Close it there: readers should open published/current.duckdb. ({error})"
        ) from None
    with connection:
        yield connection
