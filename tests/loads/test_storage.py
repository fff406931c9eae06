"""Batches, the index and compaction change no result. Their limits are made tiny here, so that all of them work."""

import random
from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import pytest

from support.homes import carrier, delivered
from support.storage import shrink
from waybill.core import clock
from waybill.operations import pipeline
from waybill.warehouse import files, tiers
from waybill.warehouse.key_index import KeyIndex
from waybill.warehouse.keys import FAMILY_HASH
from waybill.warehouse.raw import Rows
from waybill.warehouse.reader import read_published

pytestmark = pytest.mark.slow

FACTS = "select shipment_id, revenue from fct_shipments"


def event(key, revenue, **more):
    return delivered(f"S{key}", f"2026-03-0{1 + key % 2} 10:00", revenue=revenue, **more)


def test_a_backfill_in_batches_and_compacted_days_give_every_row_once(home, monkeypatch):
    """Of every four keys, one is corrected, one void, one sent again as it was, and one left alone."""
    shrink(monkeypatch, rows_per_batch=24)
    keys = range(24)
    home.deliver("events/0.csv", [event(key, 10) for key in keys[:12]])
    home.night("2026-03-09", events=[event(key, 10) for key in keys[12:]], carriers=[carrier("ACME", "Acme")])
    first_files = set(home.home.published.glob("days/*/*"))
    assert len(first_files) == 2
    for column, is_joined in (("revenue", False), ("restated_at", True)):
        [(_, plan)] = home.rows(f"explain select max({column}) from fct_shipments")
        assert ("published.versions" in plan) == is_joined
    again = [event(key, 11 if key % 4 == 0 else 10, is_void=key % 4 == 1) for key in keys if key % 4 < 3]
    home.deliver("events/again.csv", [*again, event(99, 5)])

    with read_published(home.home) as open_reader:
        with home.session("2026-03-10") as writer:
            pipeline.request_backfill(writer, date(2026, 3, 1), date(2026, 3, 2))
            pipeline.load(writer)
        assert open_reader.value("select sum(revenue) from fct_shipments") == 240

    expected = [(f"S{key}", 11 if key % 4 == 0 else 10) for key in keys if key % 4 != 1] + [("S99", 5)]
    assert sorted(home.rows(FACTS)) == sorted(expected)
    assert sorted(home.rows(FACTS, version=1)) == sorted((f"S{key}", 10) for key in keys)
    assert home.rows("select cause, sum(rows_changed) from changes where version = 2 group by all order by all") == [
        ("correction", 6),
        ("late", 1),
        ("void", 6),
    ]
    assert len(list(home.home.published.glob("changes/000002.*.added.*"))) > 1, "there was only one batch"

    # A day is read from its own file, and the one that it replaced goes once no reader can still have it open.
    for file in home.home.published.glob("changes/*"):
        file.rename(file.with_suffix(".away"))
    assert home.value("select count(*) from fct_shipments where event_date = '2026-03-01'") == 12
    for file in home.home.published.glob("changes/*"):
        file.rename(file.with_suffix(".parquet"))
    with home.session("2026-03-11") as writer:
        files.remove_retired(writer.warehouse, home.home)
        assert all(file.exists() for file in first_files)
        later = clock.real_now() + files.KEPT_FOR_OPEN_READERS + timedelta(hours=1)
        with monkeypatch.context() as patch:
            patch.setattr(clock, "real_now", lambda: later)
            files.remove_retired(writer.warehouse, home.home)
    assert not any(file.exists() for file in first_files)
    assert sorted(home.rows(FACTS)) == sorted(expected)


def listed(keys):
    found = (key for part in keys.split(3) for key in np.split(part.places, part.sizes.cumsum()))
    return sorted(sorted(key) for key in found if len(key))


@pytest.mark.parametrize("seed", [1, 2])
def test_the_index_finds_every_place_of_a_key_through_merges_and_damaged_files(home, monkeypatch, seed):
    shrink(monkeypatch)
    chance, places, place, most_tiers = random.Random(seed), defaultdict(list), 0, 0
    with home.session("2026-03-01") as writer:
        warehouse, voided = writer.warehouse, set()
        for reading_id in range(1, 15):
            scans = [
                {"id": chance.randrange(-1, 20), "hour": chance.randrange(3), "is_void": chance.random() < 0.05}
                for _ in range(chance.choice([0, 1, 9, 9, 30]))
            ]
            rows = Rows(writer, "events", reading_id)
            rows.write(
                "select id::varchar as shipment_id, 'x' as event_type, make_timestamp(hour) as event_timestamp, "
                "is_void, if(id < 0, 'bad', null) as reason "
                f"from (select unnest({scans}::struct(id int, hour bigint, is_void boolean)[], recursive := true))"
            )
            rows.keep()
            for scan in scans:
                places[scan["id"]].append((scan["hour"], place))
                place += 1
            voided.update(scan["id"] for scan in scans if scan["is_void"])
            stored = sorted(home.home.index.glob("*/*.keys"))
            most_tiers = max(most_tiers, len(stored))
            if reading_id % 4 == 0 and stored:
                tier = chance.choice(stored)
                tier.write_bytes(b"cut" if reading_id % 8 else chance.randbytes(tier.stat().st_size))

            index = KeyIndex(warehouse, home.home).catch_up()

            expected = defaultdict(list)
            for each in places.keys() - {-1}:
                for hour, at in places[each]:
                    expected[each, each in voided or str(hour)].append(at)
            ids = "(select range::varchar as shipment_id, 'x' as event_type from range(0, 26, 2))"
            families = np.array(warehouse.column(f"select {FAMILY_HASH} from {ids} order by 1"), np.uint64)
            assert listed(index.keys(families)) == sorted(key for (each, _), key in expected.items() if each % 2 == 0)
            stretch, is_wanted = range(9, place - 4), np.arange(place) % 3 == 0
            assert listed(index.rivals(stretch, is_wanted)) == sorted(
                key for key in expected.values() if len(key) > 1 and any(at in stretch and at % 3 == 0 for at in key)
            )
            assert index.agrees_with_raw()
        assert 1 < most_tiers < 8
        warehouse.execute("delete from raw.files")


def test_the_index_gives_a_rows_copies_as_they_landed_whichever_file_duckdb_reads_first(home, monkeypatch):
    hashed = KeyIndex._hashed
    monkeypatch.setattr(KeyIndex, "_hashed", lambda *given: f"{hashed(*given)} order by place desc")
    with home.session("2026-03-01") as writer:
        for reading_id in (1, 2, 3):
            rows = Rows(writer, "events", reading_id)
            rows.write("select range::varchar as shipment_id, 'delivered' as event_type from range(4)")
            rows.keep()
        index = KeyIndex(writer.warehouse, home.home).catch_up()
        keys = index.rivals(range(12), np.ones(12, np.bool_))
        writer.warehouse.execute("delete from raw.files")
    assert sorted(keys.places.reshape(4, 3).tolist()) == [[row, row + 4, row + 8] for row in range(4)]


def test_the_index_sorts_hashes_that_differ_only_in_their_lowest_bits():
    chance = np.random.default_rng(1)
    hashes = chance.choice(np.array([0, 2**40, 2**64 - 64], np.uint64), 500) + chance.integers(0, 64, 500, np.uint64)
    assert tiers._order(hashes).tolist() == np.argsort(hashes, kind="stable").tolist()
