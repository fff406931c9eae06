"""Reads an export as its users do, and holds it against the published tables."""

import importlib
import json
import multiprocessing
import os
import signal
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from tempfile import TemporaryDirectory

import duckdb
import fsspec

from support.homes import moment
from waybill.core.sqltext import identifier
from waybill.exporting import outcomes, places, worker
from waybill.exporting.contact import Contact
from waybill.exporting.postgres_session import Session
from waybill.transform.project import load_project
from waybill.warehouse.reader import read_published

NEVER_EXPORTED = {
    *("event_fates", "cost_line_fates", "quarantine", "shipment_changes", "changed_shipments", "questions"),
    "all_parcels",
}
BLANK = {"check_results": "detail", "waivers": "detail", "deliveries": "refusal"}


def export(home, name, now="2026-03-20"):
    """In this process, which spares the start of another."""
    settings = home.settings()
    return worker.export(home, settings, name, moment(now), Contact(settings.exports[name]))


def killed_at_call(home, number):
    """Returns the exit status. Call it in a process that has no threads, which then imports once for many kills."""
    load_project(home).stage("published")
    for name in ("sqlalchemy.dialects.postgresql", "s3fs", "waybill.exporting.folder", "waybill.exporting.postgres"):
        importlib.import_module(name)
    process = multiprocessing.get_context("fork").Process(target=_die_at_call, args=(home, number))
    process.start()
    process.join()
    return process.exitcode


def _die_at_call(home, number):
    """The calls that count are those that write."""
    calls = count()

    def watch(owner, name, writes=lambda *_: True):
        original = getattr(owner, name)

        def watched(*arguments):
            if writes(*arguments) and next(calls) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments)

        setattr(owner, name, watched)

    watch(places, "move_into_place")
    watch(places.Place, "put")
    watch(places.Place, "remove")
    watch(Session, "run", lambda _, sql, *more: not sql.startswith(("select", "set", "\n")))
    watch(Session, "copy")
    watch(Session, "commit")
    watch(outcomes, "record")
    assert not export(home, "out").problem


def rows_of(cursor, blank=None):
    names = [column[0] for column in cursor.description]
    return Counter(
        tuple(sorted((name, repr(None if name == blank else value)) for name, value in zip(names, row, strict=True)))
        for row in cursor.fetchall()
    )


def published(home, names=None, version=None):
    with read_published(home, version) as reader:
        return {
            name: rows_of(reader.connection.execute(f"from {identifier(name)}"), BLANK.get(name))
            for name in names or reader.tables("main") - NEVER_EXPORTED
        }


@dataclass
class Folder:
    url: str

    @property
    def section(self):
        return f'url = "{self.url}"\n'

    @property
    def files(self):
        return fsspec.url_to_fs(self.url, skip_instance_cache=True, use_listings_cache=False)[0]

    def manifest(self):
        return json.loads(self.files.cat_file(f"{self.url}/manifest.json"))

    def tables(self):
        found, files = {}, self.files
        with TemporaryDirectory() as folder, duckdb.connect() as reader:
            for name, paths in self.manifest()["tables"].items():
                copies = [f"{folder}/{len(found)}-{number}" for number in range(len(paths))]
                for path, copy in zip(paths, copies, strict=True):
                    files.get_file(f"{self.url}/{path}", copy)
                found[name] = rows_of(reader.execute("from read_parquet(?)", [copies]))
        return found


@dataclass
class Schema:
    server: object
    name: str

    @property
    def section(self):
        return f"database = \"postgresql://waybill@127.0.0.1:{self.server.port}/postgres\"\nschema = '{self.name}'\n"

    def execute(self, *statements):
        self.server.execute(f"set search_path = {identifier(self.name)}", *statements)

    def rows(self, query):
        with closing(self.server.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(f"set search_path = {identifier(self.name)}; {query}")
            return cursor.fetchall()

    def snapshot(self):
        """A cursor in a transaction that sees one moment."""
        cursor = self.server.connect().cursor()
        cursor.execute(f"set search_path = {identifier(self.name)}; set extra_float_digits = 3")
        cursor.execute("begin isolation level repeatable read; select 1")
        return cursor

    def tables(self, cursor=None):
        with closing((cursor := cursor or self.snapshot()).connection):
            cursor.execute("select tablename from pg_tables where schemaname = current_schema and tablename !~ '^_'")
            found = {}
            for (name,) in cursor.fetchall():
                cursor.execute(f"select * from {identifier(name)}")
                found[name] = rows_of(cursor)
            return found
