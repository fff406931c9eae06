"""The engines that the package's tests run on. To add one, subclass Engine and list a way to start it in ENGINES."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pytest
import sqlglot

from engines.fixtures import shared_cluster

SCHEMA = "trial"


class Engine:
    """A database with one scratch schema. `profile` is dbt's target for it; `rows` takes names in that schema."""

    profile: dict

    def rows(self, sql):
        raise NotImplementedError

    def column(self, sql):
        return [row[0] for row in self.rows(sql)]

    def reset(self):
        self.rows(f"drop schema if exists {SCHEMA} cascade")
        self.rows(f"create schema {SCHEMA}")

    def create(self, table, columns, rows=()):
        self.rows(f"drop table if exists {table} cascade")
        self.rows(f"create table {table} ({columns})")
        self.insert(table, rows)

    def insert(self, table, rows):
        if rows:
            values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
            self.rows(f"insert into {table} values {values}")

    def overwrite(self, table, rows):
        self.rows(f"delete from {table}")
        self.insert(table, rows)


def literal(value):
    if value is None:
        return "null"
    if isinstance(value, datetime):
        return f"timestamp '{value}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value)


class DuckDB(Engine):
    def __init__(self, path):
        self.connection = duckdb.connect(path)
        self.connection.execute("set global timezone = 'UTC'")
        self.profile = {"type": "duckdb", "path": str(path), "schema": SCHEMA, "keep_open": False}

    def rows(self, sql):
        return self.connection.execute(sql).fetchall()

    def reset(self):
        self.rows("use main")
        super().reset()
        self.rows(f"use {SCHEMA}")


class PostgreSQL(Engine):
    def __init__(self, login):
        import psycopg2

        self.connection = psycopg2.connect(**login, options=f"-c search_path={SCHEMA}")
        self.connection.autocommit = True
        self.profile = {"type": "postgres", "schema": SCHEMA, **login}

    def rows(self, sql):
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []


class Trino(Engine):
    """Iceberg keeps times to the microsecond, and has no JSON."""

    def __init__(self, cluster):
        self.connection = cluster.connect(SCHEMA)
        address = {"host": self.connection.host, "port": self.connection.port, "user": self.connection.user}
        self.profile = {"type": "trino", **address, "database": "iceberg", "schema": SCHEMA, "timezone": "UTC"}

    def rows(self, sql):
        return without_zones(self.connection.cursor().execute(sql).fetchall())

    def create(self, table, columns, rows=()):
        self.rows(f"drop table if exists {table}")
        self.rows(f"create table {table} ({columns.replace('timestamp', 'timestamp(6)').replace('json', 'varchar')})")
        self.insert(table, rows)


class BigQuery(Engine):
    """ZetaSQL in BigQuery's place. The tests' own SQL is translated, and the package's is not."""

    def __init__(self, client):
        self.client = client
        self.profile = {"type": "bigquery", "method": "oauth", "project": "no-such-project", "dataset": SCHEMA}

    def reset(self):
        from google.cloud.bigquery import Dataset

        self.client.sql.tables.clear()
        self.client.create_dataset(Dataset(f"{self.profile['project']}.{SCHEMA}"))

    def rows(self, sql):
        statement = sqlglot.parse_one(re.sub(r"timestamp( with time zone)?", "timestamptz", sql), "duckdb")
        for table in statement.find_all(sqlglot.exp.Table):
            table.replace(sqlglot.exp.table_(table.name, SCHEMA, self.profile["project"], quoted=True))
        return without_zones(self.client.query_and_wait(statement.sql("bigquery")))

    def create(self, table, columns, rows=()):
        self.rows(f"create table {table} ({columns.replace('json', 'varchar')})")
        self.insert(table, rows)

    def overwrite(self, table, rows):
        self.rows(f"delete from {table} where true")
        self.insert(table, rows)


def without_zones(rows):
    return [tuple(cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell for cell in row) for row in rows]


@contextmanager
def start_trino(request, tmp_path_factory):
    yield Trino(shared_cluster(request.config, tmp_path_factory))


@contextmanager
def start_bigquery(_request, _tmp_path_factory):
    from engines.stand_in import standing_in

    with standing_in() as client:
        yield BigQuery(client)


@contextmanager
def start_duckdb(_request, tmp_path_factory):
    engine = DuckDB(tmp_path_factory.mktemp("duckdb") / "warehouse.duckdb")
    with closing(engine.connection):
        yield engine


@contextmanager
def start_postgres(_request, _tmp_path_factory):
    """A server of our own on loopback. It refuses to run as root, and another user can't enter pytest's folders."""
    programs = find_postgres()
    user = "nobody" if os.geteuid() == 0 else None
    login = {"host": "127.0.0.1", "port": free_port(), "user": "dbt", "password": secrets.token_hex()}
    with tempfile.TemporaryDirectory(prefix="snapshot-tools-") as name:
        folder = Path(name)
        (folder / "password").write_text(login["password"])
        if user:
            for path in (folder, folder / "password"):
                shutil.chown(path, user)
        log_path = folder / "server.log"
        with log_path.open("w") as log:
            launch = {"cwd": folder, "user": user, "stdout": log, "stderr": log}
            options = ["--username=dbt", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--locale=C"]
            if subprocess.run([programs / "initdb", "--no-sync", *options, "data"], **launch).returncode:
                pytest.fail(f"initdb failed:\n{log_path.read_text()}")
            settings = [
                f"--listen_addresses={login['host']}",
                f"--port={login['port']}",
                "--unix_socket_directories=",
                "--timezone=UTC",
                "--fsync=off",
                "--jit=off",
            ]
            server = subprocess.Popen([programs / "postgres", "-D", "data", *settings], **launch)
        try:
            deadline = time.monotonic() + 60
            while "ready to accept connections" not in log_path.read_text():
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"PostgreSQL did not start:\n{log_path.read_text()}")
                time.sleep(0.05)
            engine = PostgreSQL({**login, "dbname": "postgres"})
            with closing(engine.connection):
                yield engine
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


def find_postgres():
    """The folder of the server's programs. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found and find_spec("dbt.adapters.postgres"):
        return Path(found).resolve().parent
    reason = "dbt-postgres is not installed" if found else "PostgreSQL's initdb was not found"
    if os.environ.get("WAYBILL_REQUIRE_POSTGRES") == "1":
        pytest.fail(f"{reason}, and WAYBILL_REQUIRE_POSTGRES is set")
    pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


ENGINES = {"duckdb": start_duckdb, "postgres": start_postgres, "trino": start_trino, "bigquery": start_bigquery}
SLOW_ENGINES = ("trino", "bigquery")
"""Each has a marker of its name, and runs only the tests that are `on_every_engine`."""


def on_every_engine(test):
    test.on_every_engine = True
    return test
