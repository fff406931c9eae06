"""Nothing unchecked is visible: each blocking check fails on damaged rows, and readers keep their version."""

import duckdb
import pytest

from support.homes import carrier, delivered
from waybill.core.errors import WaybillError
from waybill.operations import pipeline
from waybill.publishing import gate
from waybill.transform import candidate
from waybill.transform.project import load_project
from waybill.warehouse.reader import read_published

FACTS = "select shipment_id, revenue from fct_shipments order by all"
FIRST_FACTS = [("S1", 10), ("S2", 20)]
SECOND_FACTS = [("S1", 11), ("S2", 20), ("S3", 30)]


def version_one_and_a_night_waiting(site):
    site.night(
        "2026-03-02",
        events=[
            delivered("S1", "2026-03-01 10:00", revenue=10),
            delivered("S2", "2026-03-01 11:00", revenue=20),
            delivered("gone", "2026-03-01 11:00", is_void=True, updated="2026-03-01 23:00"),
        ],
        carriers=[carrier("ACME", "Acme", start="2025-01-01"), carrier("ACME", "Apex", start="2026-01-01")],
    )
    site.deliver(
        "events/second.csv",
        [
            delivered("S1", "2026-03-01 10:00", revenue=11),
            delivered("S3", "2026-03-02 10:00", revenue=30),
            delivered("gone", "2026-03-01 11:00", updated="2026-03-01 12:00"),
        ],
    )


def an_unpublished_candidate(site):
    version_one_and_a_night_waiting(site)
    site.pause("2026-03-02 02:00")
    assert site.run("2026-03-03").outcome == "held"
    with site.private() as warehouse:
        warehouse.execute("delete from control.pause")


@pytest.fixture
def waiting(prepared, tmp_path):
    return prepared(version_one_and_a_night_waiting, tmp_path)


@pytest.fixture
def built(prepared, tmp_path):
    return prepared(an_unpublished_candidate, tmp_path)


def publish_after(site, damage, nodes):
    with site.session("2026-03-03 02:00") as writer:
        writer.warehouse.execute(f"use analytics; {damage}; use main")
        pipeline.build_candidate(writer, nodes).raise_for_errors()
    # In a run of its own, as when the asset is materialized alone.
    with site.session("2026-03-03 03:00") as writer:
        return gate.publish(writer)


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("duplicate_keys", "insert into fct_shipments from fct_shipments where shipment_id = 'S3'"),
        (
            "duplicate_keys",
            "insert into fct_shipments select * replace (date '2025-06-01' as event_date, 1 as added_version) "
            "from fct_shipments where shipment_id = 'S3'",
        ),
        ("null_foreign_keys", "update fct_shipments set carrier_key = null where shipment_id = 'S3'"),
        ("null_foreign_keys", "update fct_shipments set carrier_key = 404 where shipment_id = 'S3'"),
        ("carrier_ranges", "update dim_carrier set effective_end = '2026-02-01' where carrier_name = 'Acme'"),
        ("carrier_ranges", "update dim_carrier set effective_end = '2025-12-01' where carrier_name = 'Acme'"),
        ("conservation", "delete from fct_shipments where shipment_id = 'S3'"),
        ("conservation", "update fct_shipments set revenue = 11.0001 where shipment_id = 'S1'"),
        ("conservation", "update fct_shipments set hub_id = 'H9' where shipment_id = 'S3'"),
        ("conservation", "update fct_shipments set revenue = 21 where shipment_id = 'S2'"),
        ("conservation", "update changes set revenue_delta = 0"),
        (
            "conservation",
            "delete from raw.events where shipment_id = 'S3'; delete from fct_shipments where shipment_id = 'S3'; "
            "delete from changes where cause = 'new'",
        ),
    ],
)
def test_a_blocking_check_fails_on_damaged_rows_and_publishing_refuses(built, check, damage):
    publication = publish_after(built, damage, ["int_member_days", check])

    assert publication.outcome == "blocked"
    assert publication.reasons[0].startswith(f"{check} failed")
    assert built.rows("select distinct check_name from check_results where not passed and severity = 'block'") == [
        (check,)
    ]
    assert (built.version, built.rows(FACTS)) == (1, FIRST_FACTS)


@pytest.mark.parametrize(("key", "check"), [("S1", "duplicate_keys"), ("gone", "conservation")])
def test_a_lookup_that_misses_a_keys_history_is_caught(built, key, check):
    project = load_project(built.home)
    later = [name for name in project.nodes if "int_pending_keys" in project.ancestors([name])]
    damage = f"""
        update int_pending_keys set is_contested = false, first_reading_id = (select max(reading_id) from raw.events)
        where key_hash = hash('{key}', 'delivered')
    """
    assert publish_after(built, damage, later).reasons[0].startswith(f"{check} failed")


def test_a_pass_counts_only_for_the_candidate_that_it_saw(built):
    publication = publish_after(built, "select 1", ["fct_shipments"])
    assert publication.outcome == "blocked"
    assert "duplicate_keys" in publication.reasons[0]

    assert built.run("2026-03-03 04:00").outcome == "published"
    assert built.rows(FACTS) == SECOND_FACTS


def test_a_change_set_edited_after_its_checks_is_not_published(built):
    with pytest.raises(WaybillError, match="differ from its checked changes on 2026-03-02"):
        publish_after(built, "update shipment_changes set revenue = 3 where shipment_id = 'S3'", [])
    assert built.version == 1


def test_a_damaged_working_copy_blocks_until_its_date_is_backfilled(waiting):
    with waiting.private() as warehouse:
        warehouse.execute("insert into analytics.fct_shipments from analytics.fct_shipments where shipment_id = 'S2'")
    assert waiting.run("2026-03-03").outcome == "blocked"

    assert waiting.backfill("2026-03-03 02:00", "2026-03-01").outcome == "published"
    assert waiting.rows(FACTS) == SECOND_FACTS


def test_building_the_models_backwards_or_from_stale_tables_does_no_harm(built):
    built.deliver("events/third.csv", [delivered("S2", "2026-03-01 11:00", revenue=22)])
    with built.session("2026-03-03 02:00") as writer:
        pipeline.deliveries.land(writer, "events")
        for name in ("daily_revenue", "fct_shipments", "shipment_changes", "fct_shipments", "int_pending_keys"):
            pipeline.build_candidate(writer, [name]).raise_for_errors()
            assert gate.publish(writer).outcome == "blocked"
        assert "conservation" in candidate.nodes_to_build(writer)

    built.run("2026-03-03 03:00")
    assert built.rows(FACTS) == [("S1", 11), ("S2", 22), ("S3", 30)]


def test_a_dashboard_keeps_one_whole_version_through_a_publish(waiting):
    with waiting.session("2026-03-02 02:00"):
        pass
    state = f"select (select max(version) from versions), list(revenue order by revenue) from ({FACTS})"
    with duckdb.connect(str(waiting.home.catalog), read_only=True) as dashboard, read_published(waiting.home) as other:
        assert waiting.run("2026-03-03").outcome == "published"
        assert dashboard.execute(state).fetchall() == other.rows(state) == [(1, [10, 20])]
        assert waiting.rows(state) == [(2, [11, 20, 30])]
