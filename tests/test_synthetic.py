"""The generators of made-up input, judged by the files that they write. The stories that plant faults test those."""

import csv
import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pytest

from waybill.trials.synthetic.histories import random_history
from waybill.trials.synthetic.nights import (
    Benchmark,
    LateBatch,
    Network,
    OverbilledInvoice,
    OverweighedParcel,
    SilentCarrier,
)

QUIET = Network(
    seed=7, parcels_per_day=2000, carriers=8, rename_carrier=False, unknown_carrier=False, billing_days_behind=3
)
NIGHTS = 10


def test_a_seed_fixes_a_history():
    assert random_history(1, priced=True) == random_history(1, priced=True) != random_history(2, priced=True)


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def key_of(row):
    return row["shipment_id"], row["event_type"]


def day_of(row):
    return date.fromisoformat(row["event_timestamp"][:10])


def events(network, inbox, night):
    network.write_night(inbox, night)
    return read(inbox / f"events/{network.day(night)}.csv")


@dataclass
class Books:
    """Facts and invoices after each night. Each row that the generator sends outranks those before it."""

    facts: dict = field(default_factory=dict)
    revenue: Counter = field(default_factory=Counter)
    billed: Counter = field(default_factory=Counter)
    rows: list = field(default_factory=list)
    restated_shares: list = field(default_factory=list)
    disputed: list = field(default_factory=list)

    def load(self, network, inbox, night):
        self.rows.append(events(network, inbox, night))
        before = self.revenue.copy()
        for row in self.rows[-1]:
            if old := self.facts.pop(key_of(row), None):
                self._book(old, -1)
            if not row["is_void"]:
                self.facts[key_of(row)] = row
                self._book(row, 1)
        for (day, carrier), revenue in self.revenue.items():
            if day < network.day(night):
                self.restated_shares.append(abs(revenue / before[day, carrier] - 1))
        if (inbox / f"costs/{network.day(night)}.csv").exists():
            self.billed.update(invoices(inbox / f"costs/{network.day(night)}.csv"))
        for parcel, amount in self.billed.items():
            if amount != Decimal(self.facts.get((parcel, "delivered"), {}).get("carrier_cost", 0)):
                self.disputed.append(parcel)

    def _book(self, row, sign):
        if row["revenue"]:
            self.revenue[day_of(row), row["carrier_id"]] += sign * Decimal(row["revenue"])


def invoices(path):
    billed = Counter()
    for row in read(path):
        billed[row["shipment_id"]] += Decimal(row["amount"])
    return billed


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    return tmp_path_factory.mktemp("inbox")


@pytest.fixture(scope="module")
def books(inbox):
    books = Books()
    for night in range(NIGHTS):
        books.load(QUIET, inbox, night)
    return books


def test_a_night_made_alone_has_the_bytes_that_it_always_had(books, inbox, tmp_path):
    summary = QUIET.write_night(tmp_path, 4)
    assert summary.clock == datetime(2026, 3, 6, 1)
    digest = hashlib.sha256()
    for path, rows in summary.rows_by_path.items():
        assert (tmp_path / path).read_bytes() == (inbox / path).read_bytes()
        assert len(read(tmp_path / path)) == rows
        digest.update((tmp_path / path).read_bytes())
    assert digest.hexdigest()[:16] == "adaa1c922b6507c4"
    assert {key_of(row) for row in events(replace(QUIET, seed=8), tmp_path, 0)}.isdisjoint(books.facts)


def test_three_percent_come_one_to_three_nights_late_and_a_few_later(books):
    delays = Counter(
        (QUIET.day(night) - day_of(row)).days
        for night, rows in enumerate(books.rows)
        for row in rows
        if not row["updated_at"] and day_of(row) <= QUIET.day(2)
    )
    for delay in (1, 2, 3):
        assert delays[delay] / delays.total() == pytest.approx(0.01, abs=0.002)
    assert 0 < sum(count for delay, count in delays.items() if delay > 3) < 0.003 * delays.total()


def test_corrections_of_each_kind_are_stamped_after_the_first_report_landed(books):
    first_reports, changed = {}, Counter()
    for night, rows in enumerate(books.rows):
        for row in rows:
            if not row["updated_at"]:
                assert key_of(row) not in first_reports
                first_reports[key_of(row)] = night, row
                continue
            first_night, first = first_reports[key_of(row)]
            assert QUIET.clock(first_night) < datetime.fromisoformat(row["updated_at"][:-1]) < QUIET.clock(night)
            changed.update(column for column in row if row[column] != first[column])
    assert set(changed) == {"updated_at", "revenue", "carrier_cost", "hub_id", "event_timestamp", "is_void"}
    assert changed["updated_at"] / len(first_reports) == pytest.approx(0.0045, abs=0.001)


def test_ordinary_nights_stay_inside_the_default_thresholds(books):
    assert max(books.restated_shares) < 0.1
    for night, rows in enumerate(books.rows):
        sent = Counter(row["carrier_id"] for row in rows)
        late = Counter(row["carrier_id"] for row in rows if day_of(row) < QUIET.day(night))
        assert len(sent) == 8
        assert all(late[carrier] < 0.1 * sent[carrier] for carrier in sent)
    sizes = [len(rows) for rows in books.rows]
    assert 1.05 < max(sizes) / min(sizes) < 1.3


def test_invoices_match_each_parcel_on_every_night_and_are_dated_in_three_ways(books, inbox):
    assert books.disputed == []
    due = {key[0] for key, row in books.facts.items() if row["carrier_cost"] and day_of(row) < QUIET.day(NIGHTS - 4)}
    assert due <= set(books.billed)
    lines = read(inbox / f"costs/{QUIET.day(NIGHTS - 1)}.csv")
    assert {line["charge_code"] for line in lines} == {"BASE", "FUEL", "HANDLING", "ADJUSTMENT"}
    assert any(line["amount"].startswith("-") for path in inbox.glob("costs/*") for line in read(path))
    usual_dates = Counter(line["event_date"] for line in lines).most_common(3)
    assert {day for day, _ in usual_dates} == {str(QUIET.day(NIGHTS - 1 - days)) for days in (0, 3, 5)}


def test_a_file_now_and_then_comes_again_under_a_new_name(books, inbox):
    copies = sorted(inbox.glob("events/*_resent.csv"))
    assert len(copies) == 2
    for copy in copies:
        assert copy.read_bytes() == copy.with_name(copy.name.replace("_resent", "")).read_bytes()


def test_a_file_for_each_carrier_holds_the_same_rows(books, tmp_path):
    replace(QUIET, file_per_carrier=True).write_night(tmp_path, 2)
    assert {path.parent.name.upper(): read(path) for path in tmp_path.glob("events/*/*")} == {
        carrier.carrier_id: [row for row in books.rows[2] if row["carrier_id"] == carrier.carrier_id]
        for carrier in QUIET.fleet
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parcels_per_day": 0}, "parcels_per_day must be from 1"),
        ({"carriers": 1}, "carriers must be from 3"),
        ({"faults": (SilentCarrier(1, "NOBODY"),)}, "names no carrier"),
        ({"faults": (OverbilledInvoice(29),)}, "before night 30"),
        ({"faults": (LateBatch(1),)}, "before night 2"),
        ({"faults": (OverweighedParcel(30),)}, "needs a network that is priced"),
    ],
)
def test_a_network_that_cannot_be_made_says_why(options, message):
    with pytest.raises(ValueError, match=message):
        Network(**options).clock(0)


def test_the_benchmark_night_has_its_stated_shares(tmp_path):
    benchmark = Benchmark(parcels_per_day=10_000, history_days=6)
    history = benchmark.write_history(tmp_path)
    [path] = benchmark.write_night(tmp_path).rows_by_path
    assert benchmark.night_clock - history.clock == timedelta(1)
    assert list(history.rows_by_path.values()) == pytest.approx(
        [40, 30_000, 30_000, 30_000, 29_700, 29_400, 29_100], abs=6
    )
    counts = duckdb.execute(
        """
        select count(*) filter (night.updated_at is null and old.shipment_id is null), count(old.shipment_id)
        from read_csv(?, types = {'event_timestamp': 'timestamp'}) as night
        left join read_parquet(?) as old using (shipment_id, event_type)
        group by coalesce(old.event_timestamp, night.event_timestamp)::date
        order by coalesce(old.event_timestamp, night.event_timestamp)::date
        """,
        [str(tmp_path / path), str(tmp_path / "events/*.parquet")],
    ).fetchall()
    assert [first for first, _ in counts] == pytest.approx([0, 0, 0, 300, 300, 300, 29_100], abs=6)
    assert [corrected for _, corrected in counts] == pytest.approx([3, 3, 3, 3, 3, 150, 0], abs=2)
    assert list(benchmark.write_invoice(tmp_path).rows_by_path.values()) == pytest.approx([3 * 10_000 / 2.1], rel=0.02)
