"""A home to play scenarios on. It calls what the commands and Dagster's jobs call; `cli` runs the real command."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb

from waybill.core.home import Home
from waybill.operations import on_call, pipeline
from waybill.trials.synthetic.histories import CarrierRow, EventRow, File
from waybill.warehouse import CONNECTION_CONFIG, Warehouse
from waybill.warehouse.reader import read_published

WAYBILL = str(Path(sys.executable).with_name("waybill"))


def moment(text):
    """A bare date is that night's 01:00."""
    if not isinstance(text, str):
        return text
    return datetime.fromisoformat(f"{text} 01:00" if len(text) == len("2026-03-01") else text)


def event(shipment_id, event_type, at, carrier="ACME", revenue=None, cost=None, updated=None, **more):
    revenue, cost = (None if amount is None else Decimal(str(amount)) for amount in (revenue, cost))
    return EventRow(
        shipment_id,
        event_type,
        moment(at),
        carrier,
        revenue=revenue,
        carrier_cost=cost,
        updated_at=moment(updated),
        **more,
    )


def delivered(shipment_id, at, **more):
    return event(shipment_id, "delivered", at, **more)


def carrier(carrier_id, name, start=None, synced=None, **more):
    return CarrierRow(carrier_id, name, effective_start=moment(start), _fivetran_synced=moment(synced), **more)


_last_read = {}


def _reader(home, version):
    """Opening costs more than most queries, so a reader is kept for as long as its catalog is the newest."""
    status = home.catalog.stat() if home.catalog.exists() else None
    key = (home, version, status and (status.st_ino, status.st_mtime_ns))
    if key not in _last_read:
        for stack, _ in _last_read.values():
            stack.close()
        _last_read.clear()
        stack = ExitStack()
        _last_read[key] = stack, stack.enter_context(read_published(home, version))
    return _last_read[key][1]


@dataclass(frozen=True)
class Site:
    home: Home

    @classmethod
    def create(cls, folder):
        return cls(Home(folder).create())

    @property
    def root(self):
        return self.home.root

    def configure(self, toml):
        self.home.settings_file.write_text(toml, encoding="utf-8")

    def deliver(self, path, content):
        """Put a file in the inbox: text, bytes, or rows of events or carriers."""
        if not isinstance(content, str | bytes):
            content = File(path, tuple(content)).to_csv()
        target = self.home.inbox / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        # Old enough that the load doesn't wait to see whether it grows.
        os.utime(target, (time.time() - 5, time.time() - 5))
        return target

    def session(self, now=None):
        return pipeline.session(self.home, "test", moment(now))

    def run(self, now=None):
        with self.session(now) as writer:
            return pipeline.load(writer)

    def night(self, now, events=(), carriers=()):
        name = f"{moment(now):%Y-%m-%d-%H%M}.csv"
        for feed, rows in (("events", events), ("carriers", carriers)):
            if rows:
                self.deliver(f"{feed}/{name}", rows)
        return self.run(now)

    def backfill(self, now, first, last=None):
        with self.session(now) as writer:
            pipeline.request_backfill(writer, date.fromisoformat(str(first)), date.fromisoformat(str(last or first)))
            return pipeline.load(writer, land=False)

    def withdraw(self, now, path, is_withdrawn=True):
        with self.session(now) as writer:
            (on_call.withdraw if is_withdrawn else on_call.restore)(writer, path)
            return pipeline.load(writer, land=False)

    def restore(self, now, path):
        return self.withdraw(now, path, is_withdrawn=False)

    def pause(self, now):
        with self.session(now) as writer:
            on_call.pause(writer, "a test")

    def resume(self, now):
        with self.session(now) as writer:
            on_call.resume(writer)
            return pipeline.load(writer, land=False)

    def accept(self, now, by="ana", reason="a test"):
        with self.session(now) as writer:
            on_call.accept(writer, by, reason)
            return pipeline.load(writer, land=False)

    def questions(self):
        """The kinds of the open ones."""
        return [kind for (kind,) in self.rows("select kind from questions where status = 'open' order by question_id")]

    def answer(self, now, kind, answer, **options):
        """Answer the first open question of a kind."""
        question_id = self.value("select min(question_id) from questions where status = 'open' and kind = ?", kind)
        with self.session(now) as writer:
            on_call.answer(writer, question_id, answer, **options)
            return pipeline.load(writer, land=False)

    def cli(self, *words, expect=0, env=None):
        """Run `waybill WORDS --home HOME` as a process, and check its exit status."""
        finished = subprocess.run(
            [WAYBILL, *map(str, words), "--home", str(self.root)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
        )
        assert finished.returncode == expect, finished.stdout + finished.stderr
        assert "Traceback" not in finished.stderr, finished.stderr
        return finished

    def rows(self, query, *parameters, version=None):
        return _reader(self.home, version).rows(query, *parameters)

    def value(self, query, *parameters, version=None):
        [(value,)] = self.rows(query, *parameters, version=version)
        return value

    @property
    def version(self):
        return self.value("select count(*) from versions")

    def rows_by_date(self):
        return dict(self.rows("select cast(event_date as varchar), count(*) from fct_shipments group by all"))

    @contextmanager
    def private(self):
        """The writer's own warehouse, to look into or to damage."""
        with duckdb.connect(str(self.home.warehouse), config=CONNECTION_CONFIG) as connection:
            yield Warehouse(connection)
