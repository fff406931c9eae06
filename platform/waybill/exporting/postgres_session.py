"""A connection to PostgreSQL, with the few ways in which an export uses it."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any, BinaryIO

from waybill.core.settings.exports import ExportSettings
from waybill.core.sqltext import identifier, literal
from waybill.exporting.contact import Contact
from waybill.landing.origins.addresses import expand
from waybill.landing.origins.offers import UnreachableError
from waybill.landing.origins.tables.databases import connection_to
from waybill.warehouse import Warehouse

_SLOWEST_ROWS_A_SECOND = 20_000
_BLOCK_BYTES = 1 << 20
_SETTINGS = {
    "standard_conforming_strings": "on",
    "statement_timeout": "0",
    # DuckDB may work for minutes between two statements. A client that has vanished is found by the keepalives.
    "idle_in_transaction_session_timeout": "0",
    "tcp_keepalives_idle": "60",
    "application_name": "waybill",
    # Removed rows are looked up by their key, however many they are, so that no night reads all of a table.
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_material": "off",
    "jit": "off",
}


class Session:
    def __init__(self, section: ExportSettings, contact: Contact, connections: ExitStack) -> None:
        self._contact, self._lock_seconds = contact, section.timeout_seconds / 2
        self.rows_sent = self.bytes_sent = self.rows_changed = 0
        with contact.calling():
            if not expand(section.database or "").startswith("postgres"):
                raise UnreachableError("its database must start with postgresql://, as no other kind can be filled.")
            self._connection = connection_to(section.database or "", connections).connection
            self._cursor = self._connection.cursor()

    def begin(self, subject: str) -> None:
        """One transaction at a time has a subject, and sees all that the one before it did."""
        self.run("set transaction isolation level read committed")
        settings = _SETTINGS | {"lock_timeout": f"{self._lock_seconds * 1000:.0f}"}
        self.run(";".join(f"set local {name} = {literal(value)}" for name, value in settings.items()))
        self.run(f"select pg_advisory_xact_lock(hashtext({literal(subject)}))")

    def commit(self) -> None:
        with self._contact.calling(self.rows_changed / _SLOWEST_ROWS_A_SECOND):
            self._connection.commit()

    def run(self, sql: str, most_rows: int = 0) -> int:
        """Returns how many rows it changed. It is given time for `most_rows`."""
        with self._contact.calling(most_rows / _SLOWEST_ROWS_A_SECOND):
            self._cursor.execute(sql)
        self.rows_changed += self._cursor.rowcount if sql.startswith("delete") else 0
        return int(self._cursor.rowcount)

    def rows(self, sql: str, most_rows: int = 0) -> list[tuple[Any, ...]]:
        self.run(sql, most_rows)
        return list(self._cursor.fetchall())

    def lock(self, tables: list[str]) -> None:
        """Against readers. Each wait is short, since readers line up behind it, and a long one could deadlock one."""
        deadline = time.monotonic() + self._lock_seconds
        while tables:
            self.run("savepoint unlocked")
            try:
                self.run(f"set local lock_timeout = 200; lock table {', '.join(tables)}")
                self.run(f"set local lock_timeout = {self._lock_seconds * 1000:.0f}")
                return
            except UnreachableError:
                if time.monotonic() > deadline:
                    raise
            self.run("rollback to unlocked")
            time.sleep(0.2)

    def copy(self, source: Warehouse, query: str, table: str, columns: list[str]) -> None:
        """Through a pipe, so that DuckDB writes while PostgreSQL reads, and nothing is staged."""
        reading, writing = os.pipe()
        # Alone on a line, \. would end the rows.
        options = f"format csv, header false, use_tmp_file false{', force_quote *' * (len(columns) == 1)}"

        def write() -> int:
            try:
                return int(source.value(f"copy ({query}) to '/dev/fd/{writing}' ({options})"))
            finally:
                os.close(writing)

        with ThreadPoolExecutor(1) as pool, os.fdopen(reading, "rb") as pipe:
            written = pool.submit(write)
            self.feed(table, columns, pipe)
        self.rows_sent += written.result()
        self.rows_changed += written.result()

    def feed(self, table: str, columns: list[str], csv: BinaryIO) -> None:
        def read(size: int = _BLOCK_BYTES) -> bytes:
            self._contact.rest()
            block = csv.read(size)
            self._contact.expect()
            self.bytes_sent += len(block)
            return block

        statement = f"copy {table} ({', '.join(map(identifier, columns))}) from stdin (format csv, encoding 'UTF8')"
        with self._contact.calling():
            if hasattr(self._cursor, "copy_expert"):
                self._cursor.copy_expert(statement, SimpleNamespace(read=read, readline=read), _BLOCK_BYTES)
            else:
                with self._cursor.copy(statement) as stream:
                    while block := read():
                        stream.write(block)
