"""Trino with Iceberg tables. Rows in bulk travel as Parquet, through a folder that a Hive catalog shares."""

import logging
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import fsspec
import requests
import trino

from waybill.core.errors import UsageError
from waybill.core.settings.warehouse import WarehouseSettings
from waybill.core.sqltext import file_to_read, identifier, literal
from waybill.warehouse import Warehouse
from waybill.warehouse.engines.engine import Columns, Engine, EngineError, Result, columns_of

log = logging.getLogger(__name__)

USER, PASSWORD, TOKEN = "WAYBILL_TRINO_USER", "WAYBILL_TRINO_PASSWORD", "WAYBILL_TRINO_TOKEN"

MOST_INLINE_ROWS, MOST_INLINE_CHARACTERS = 200, 100_000
"""A table up to this size is written into the statement itself, which saves the trip through staging."""
SECONDS_FOR_STRAYS = 120

_SHARED_TYPES = re.compile(r"varchar|boolean|integer|bigint|double|date|decimal\(.*\)")
_OTHER_TYPES = {"timestamp": "timestamp(6)", "hugeint": "decimal(38,0)", "tinyint": "integer", "smallint": "integer"}
_AS_TEXT = {"json": "json_format(cast({} as json))", "timestamptz": "to_iso8601({} at time zone 'UTC')"}
"""Where a cast would fail, or give a text that DuckDB can't read."""


def connect(settings: WarehouseSettings, home_folder: Path) -> Engine:
    return Trino(settings, home_folder)


class Trino(Engine):
    title, dialect = "Trino", "trino"
    # Iceberg's writers keep 100 partitions open by default.
    most_dates_in_a_write = 100
    by_date = "with (partitioning = array['event_date'], sorted_by = array['carrier_id'])"
    # Rows are added in the order of their readings, and Iceberg knows the range in each file.
    by_reading = ""

    def __init__(self, settings: WarehouseSettings, home_folder: Path) -> None:
        super().__init__(settings)
        self._user = os.environ.get(USER) or "waybill"
        self._password, self._token = os.environ.get(PASSWORD, ""), os.environ.get(TOKEN, "")
        if self._password and self._token:
            raise UsageError(f"Both {PASSWORD} and {TOKEN} are set. Unset one.")
        if (self._password or self._token) and not settings.tls:
            raise UsageError(f"A login is never sent without TLS. Set warehouse.tls, or unset {PASSWORD} and {TOKEN}.")
        usual_authorities = os.environ.get("REQUESTS_CA_BUNDLE") or requests.utils.DEFAULT_CA_BUNDLE_PATH
        self._ca_file = home_folder / (settings.ca_file or Path(usual_authorities).absolute())
        if settings.ca_file and not self._ca_file.is_file():
            raise UsageError(f"warehouse.ca_file names {self._ca_file}, which is not a file.")
        # Given with each request, since the environment's authorities would win over the session's.
        session: Any = requests.Session()
        session.request = partial(session.request, verify=str(self._ca_file))
        login: Any = None
        if self._password:
            login = trino.auth.BasicAuthentication(self._user, self._password)
        elif self._token:
            login = trino.auth.JWTAuthentication(self._token)
        self._connection = trino.dbapi.Connection(
            host=settings.host,
            port=settings.port,
            user=self._user,
            auth=login,
            http_scheme="https" if settings.tls else "http",
            http_session=session,
            source="waybill",
            timezone="UTC",
        )
        self._staging_url = f"{settings.staging_url.rstrip('/')}/{self.work_schema}"
        self._staging_schema = f"{identifier(settings.staging_catalog)}.{identifier(f'{self.work_schema}_staging')}"

    def dbt_environment(self) -> dict[str, str]:
        return {
            "WAYBILL_HOST": self.settings.host,
            "WAYBILL_PORT": str(self.settings.port),
            "WAYBILL_SCHEME": "https" if self.settings.tls else "http",
            "REQUESTS_CA_BUNDLE": str(self._ca_file),
            "WAYBILL_USER": self._user,
            "WAYBILL_LOGIN": "ldap" if self._password else "jwt" if self._token else "none",
            # dbt keeps a variable with this prefix out of its logs.
            "DBT_ENV_SECRET_WAYBILL": self._password or self._token,
        }

    def run(self, sql: str) -> Result:
        where = f"Trino at {self.settings.host}:{self.settings.port}"
        try:
            cursor = self._connection.cursor().execute(sql)
            rows = [tuple(row) for row in cursor.fetchall()]
        except trino.exceptions.TrinoQueryError as error:
            raise EngineError(f"{where} failed query {error.query_id}: {error.message}") from None
        except (trino.exceptions.Error, trino.exceptions.HttpError, requests.RequestException) as error:
            raise EngineError(f"{where} {_trouble(error)}") from None
        return Result({column.name: _local_type(column.type_code) for column in cursor.description or ()}, rows)

    def quote(self, name: str) -> str:
        return identifier(name)

    def type_for(self, local_type: str) -> str:
        is_shared = _SHARED_TYPES.fullmatch(local_type)
        return local_type.replace(" ", "") if is_shared else _OTHER_TYPES.get(local_type, "varchar")

    def tables(self, schema: str) -> dict[str, bool]:
        listing = f"select table_name, table_type = 'VIEW' from {self.table('tables', 'information_schema')}"
        return dict(self.run(f"{listing} where table_schema = '{schema}'").rows)

    def create_schemas(self) -> None:
        for schema in self._schemas():
            self.run(f"create schema if not exists {schema}")

    def drop_schemas(self) -> None:
        for schema in self._schemas():
            self.run(f"drop schema if exists {schema} cascade")
        self._remove_staged("")

    def _schemas(self) -> list[str]:
        own = (f"{identifier(self.database)}.{identifier(name)}" for name in (self.readers_schema, self.work_schema))
        return [*own, self._staging_schema]

    def stop_strays(self) -> None:
        running = f"""
            select query_id from system.runtime.queries
            where state not in ('FINISHED', 'FAILED') and "user" = current_user
                and (source = 'waybill' or source like 'dbt-trino%')
                and strpos(query, {literal(f"{identifier(self.database)}.{identifier(self.work_schema)}.")}) > 0
                and strpos(query, 'system.runtime.') = 0
        """
        deadline = time.monotonic() + SECONDS_FOR_STRAYS
        while strays := self.run(running).rows:
            if time.monotonic() > deadline:
                raise EngineError(f"Trino's query {strays[0][0]}, of an earlier run, won't stop. End it and run again.")
            for (query_id,) in strays:
                log.info("Stopping query %s of an earlier run", query_id)
                # It may have ended meanwhile.
                with suppress(EngineError):
                    self.run(f"call system.runtime.kill_query('{query_id}', 'Its run was stopped')")
            time.sleep(0.5)
        self._remove_staged("")

    @contextmanager
    def sent(self, home: Warehouse, query: str, scratch: Path) -> Iterator[str]:
        columns = columns_of(home, query)
        as_text = ", ".join(f"cast({identifier(name)} as varchar)" for name in columns)
        rows = home.rows(f"select {as_text} from ({query}) limit {MOST_INLINE_ROWS + 1}")
        values = ", ".join(f"row({', '.join(map(literal, row))})" for row in rows or [(None,) * len(columns)])
        if len(rows) <= MOST_INLINE_ROWS and len(values) <= MOST_INLINE_CHARACTERS:
            inline = f"(values {values}) as offered ({', '.join(map(identifier, columns))})"
            yield f"select {self._typed(columns)} from {inline}{'' if rows else ' where false'}"
            return
        in_transit = _in_transit(columns)
        home.execute(
            f"copy (select {_casts(in_transit)} from ({query})) to {literal(str(scratch / 'sent'))} "
            "(format parquet, compression zstd, file_size_bytes '256MB', overwrite)"
        )
        with self._staging_table("sent") as (table, folder):
            with self._staging_files() as (files, root):
                files.makedirs(f"{root}/{folder}", exist_ok=True)
                for part in sorted((scratch / "sent").iterdir()):
                    files.put_file(str(part), f"{root}/{folder}/{part.name}")
                    part.unlink()
            declared = ", ".join(f"{identifier(name)} {kind}" for name, kind in in_transit.items())
            self.run(f"create table {table} ({declared}) {self._stored_in(folder)}")
            yield f"select {self._typed(columns)} from {table}"

    @contextmanager
    def fetched(self, sql: str, scratch: Path) -> Iterator[str]:
        columns, parts = self.run(f"select * from ({sql}) where false").columns, []
        in_transit = ", ".join(
            f"{_AS_TEXT[kind].format(identifier(name))} as {identifier(name)}"
            if kind in _AS_TEXT
            else _casts(_in_transit({name: kind}))
            for name, kind in columns.items()
        )
        with self._staging_table("fetched") as (table, folder):
            row_count = self.value(
                f"create table {table} {self._stored_in(folder)} as select {in_transit} from ({sql})"
            )
            with self._staging_files() as (files, root):
                for name in sorted(files.find(f"{root}/{folder}")):
                    if not name.rpartition("/")[2].startswith((".", "_")):
                        parts.append(scratch / f"{uuid.uuid4().hex}.parquet")
                        files.get_file(name, str(parts[-1]))
        if row_count and not parts:
            raise EngineError(f"Trino wrote to {self._staging_url}, but this machine sees no files there. Share it.")
        if parts:
            source = f"read_parquet([{', '.join(map(file_to_read, parts))}], hive_partitioning = false)"
        else:
            source = f"(select {', '.join(f'null as {identifier(name)}' for name in columns)} where false)"
        yield f"select {_casts(columns)} from {source}"
        for part in parts:
            part.unlink()

    def _typed(self, columns: Columns) -> str:
        return _casts({name: self.type_for(kind) for name, kind in columns.items()})

    def _stored_in(self, folder: str) -> str:
        return f"with (format = 'PARQUET', external_location = {literal(f'{self._staging_url}/{folder}')})"

    @contextmanager
    def _staging_table(self, name: str) -> Iterator[tuple[str, str]]:
        """A table's name, and a folder of its own, so that nothing caches the files of an earlier one."""
        table, folder = f"{self._staging_schema}.{name}", uuid.uuid4().hex
        self.run(f"drop table if exists {table}")
        try:
            yield table, folder
        finally:
            self._remove_staged(folder)

    def _remove_staged(self, folder: str) -> None:
        with self._staging_files() as (files, root):
            if files.exists(path := f"{root}/{folder}"):
                files.rm(path, recursive=True)

    @contextmanager
    def _staging_files(self) -> Iterator[tuple[Any, str]]:
        try:
            files, root = fsspec.core.url_to_fs(self._staging_url)
            files.invalidate_cache()
            yield files, root
        except (ImportError, ValueError, OSError) as error:
            raise EngineError(f"This machine can't use warehouse.staging_url: {error}") from None


def _trouble(error: Exception) -> str:
    """Never the error's own words where they could repeat a header, which may hold the login."""
    if re.match(r"error 40[13]", str(error)):
        return f"refused the login. Check {USER}, and {PASSWORD} or {TOKEN}."
    if isinstance(error, requests.exceptions.InvalidHeader) or "header" in str(error).lower():
        return f"can't be sent this login. Check {USER} and {TOKEN} for line breaks."
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that is not trusted. Name its authority's PEM file in warehouse.ca_file."
    return f"did not answer. Check that it is up, and host, port and tls under [warehouse]. ({error})"


def _local_type(trino_type: str) -> str:
    if trino_type.startswith("timestamp"):
        return "timestamptz" if trino_type.endswith("with time zone") else "timestamp"
    if trino_type.startswith(("array", "map", "row")):
        return "json"
    return trino_type.replace(" ", "") if _SHARED_TYPES.fullmatch(trino_type) else "varchar"


def _in_transit(columns: Columns) -> Columns:
    """Times travel as text: a Hive catalog would round them, and might shift them to its own zone."""
    return {name: kind if _SHARED_TYPES.fullmatch(kind) else "varchar" for name, kind in columns.items()}


def _casts(columns: Columns) -> str:
    return ", ".join(f"cast({identifier(name)} as {kind}) as {identifier(name)}" for name, kind in columns.items())
