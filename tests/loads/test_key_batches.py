"""More keys with history than fit in memory are compared in batches, with the same result."""

from datetime import date

import pytest

from support.homes import carrier, delivered
from waybill.core.settings import Settings
from waybill.operations import pipeline
from waybill.transform import builds, checks

KEYS = range(24)
FACTS = "select shipment_id, revenue from fct_shipments"


@pytest.fixture(autouse=True)
def seven_keys_a_batch(monkeypatch):
    monkeypatch.setattr(builds, "KEYS_PER_MB", 7 / Settings().warehouse.memory_limit_mb)


def event(key, revenue, **more):
    return delivered(f"S{key}", f"2026-03-0{1 + key % 2} 10:00", revenue=revenue, **more)


def corrections_held_back(site):
    """Of every four keys, one is corrected, one void, one sent again as it was, and one left alone."""
    site.night("2026-03-03", events=[event(key, 10) for key in KEYS], carriers=[carrier("ACME", "Acme")])
    site.pause("2026-03-03 02:00")
    again = [event(key, 11 if key % 4 == 0 else 10, is_void=key % 4 == 1) for key in KEYS if key % 4 < 3]
    site.deliver("events/second.csv", [*again, event(99, 5)])
    with site.session("2026-03-03 03:00") as writer:
        pipeline.request_backfill(writer, date(2026, 3, 1), date(2026, 3, 2))
    assert site.run("2026-03-03 04:00").outcome == "held"


@pytest.fixture
def held(prepared, tmp_path):
    return prepared(corrections_held_back, tmp_path)


def test_every_batch_reaches_the_version_once(held):
    with held.private() as warehouse:
        dates = warehouse.column("select event_date from analytics.shipment_changes")
    assert dates != sorted(dates), "each batch is sorted by itself, so there was only one"

    held.resume("2026-03-03 05:00")

    expected = [(f"S{key}", 11 if key % 4 == 0 else 10) for key in KEYS if key % 4 != 1] + [("S99", 5)]
    assert sorted(held.rows(FACTS)) == sorted(expected)
    assert held.rows("select cause, sum(rows_changed) from changes where version = 2 group by all order by all") == [
        ("correction", 6),
        ("late", 1),
        ("void", 6),
    ]


@pytest.mark.parametrize("end", ["min", "median", "max"])
def test_conservation_looks_at_every_batch(held, end):
    chosen = "quantile_disc(key_hash, 0.5)" if end == "median" else f"{end}(key_hash)"
    with held.session("2026-03-03 05:00") as writer:
        writer.warehouse.execute(
            "update analytics.fct_shipments set hub_id = 'H9' "
            f"where key_hash = (select {chosen} from analytics.fct_shipments)"
        )
        pipeline.build_candidate(writer, ["conservation"]).raise_for_errors()
        [failure] = checks.failed(writer, "block")
    assert str(failure).startswith("conservation failed")
