"""Plays years of nights in a moment, by writing only the sums that the loads would have published."""

import csv
import json
import random
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import pytest

from waybill.warehouse import Warehouse, setup

TRIANGLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "triangles"
START = date(2026, 1, 5)
"""A Monday. Dates and days are counted from it."""


def on(day):
    return START + timedelta(day)


def triangle(name):
    if not (TRIANGLES / name).exists():
        pytest.skip(f"{name} is not in ../shared/data.")
    with (TRIANGLES / name).open() as file:
        return list(csv.DictReader(file))


class Sums(Warehouse):
    def __init__(self, view):
        super().__init__(duckdb.connect())
        self.execute("attach ':memory:' as warehouse; use warehouse")
        setup.add_tables(self)
        self.execute(
            "create table arrivals (carrier varchar, dated int, day int, n int, revenue double, cause varchar)"
        )
        self.execute(f"create view completeness as {view}")

    def add(self, arrivals, cause="late"):
        """Each is a carrier, a date, the day on which it came, and its rows and revenue."""
        self.execute(
            "insert into arrivals select row[1], row[2], row[3], row[4], row[5], ? "
            "from unnest(?::json::varchar[][]) as given(row)",
            *(cause, json.dumps([list(map(str, each)) for each in arrivals])),
        )
        return self

    def load(self, days):
        """On these days, each load takes all that has come by then."""
        self.execute("delete from control.runs; delete from published.versions; delete from published.changes")
        self.execute(
            "insert into control.runs (run_id, clock, outcome) "
            "select day + 1000, ? + to_days(day), 'published' from unnest(?::int[]) as days(day)",
            *(datetime.combine(START, datetime.min.time()) + timedelta(hours=1), list(days)),
        )
        self.execute(
            "insert into published.versions (version, run_id, published_at) select run_id, run_id, clock "
            "from control.runs"
        )
        self.execute(
            "insert into published.changes select run_id, ?::date + dated, carrier, cause, sum(n), sum(n), "
            "sum(revenue), 0 from arrivals asof join control.runs on day + 1000 <= run_id group by all",
            START,
        )
        return self


def steady(carrier, dates, shares, size=100):
    """`shares` by the days after a date. Each row earns 10."""
    return [
        (carrier, dated, dated + age, round(size * share), size * share * 10)
        for dated in dates
        for age, share in shares.items()
    ]


def german_hospitals():
    """Reports of a date's own day count as of the next, as a night's file does."""
    rows = triangle("germany_hospitalisations.csv")
    first = date.fromisoformat(rows[0]["event_date"])
    return [
        (row["age_group"], dated, dated + delay + 1, count, count)
        for row in rows
        for dated in [(date.fromisoformat(row["event_date"]) - first).days]
        for delay in range(41)
        if (count := int(row[f"d{delay}"] or 0))
    ]


def weekly_pattern(dates, seed=1):
    """Weekends are quiet, what is late takes days, and two of the six carriers send nothing on a weekend."""
    chance, arrivals = random.Random(seed), []
    for number, size in enumerate((5000, 2000, 1000, 500, 200, 100)):
        for dated in range(dates):
            left = size * (1.2, 1.1, 1, 1, 0.9, 0.4, 0.15)[dated % 7] * chance.lognormvariate(0, 0.1)
            for age in range(1, 9):
                share = min(chance.lognormvariate(0, 0.15) * (0.8 - 0.1 * number if age == 1 else 0.55), 1)
                count, day = round(left * share), dated + age
                left -= count
                if number in (1, 4) and day % 7 > 4:
                    day += 7 - day % 7
                revenue = round(count * 12 + chance.gauss(0, 4) * max(count, 0) ** 0.5, 2)
                arrivals.append((f"C{number}", dated, day, count, revenue))
    return arrivals
