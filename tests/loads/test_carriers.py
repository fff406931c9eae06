"""The carrier dimension, from files to the point-in-time join. dbt's unit tests have the finer rules."""

import os
from dataclasses import replace
from datetime import datetime

import pytest

from support.homes import carrier, delivered
from waybill.landing.rereading import reread
from waybill.operations import pipeline

ALWAYS = "1900-01-01 00:00:00"
HISTORY = "carrier_id,carrier_name,_fivetran_start,_fivetran_end,_fivetran_active,_fivetran_synced\n"
MASTER = "carrier_id,carrier_name,Group,_fivetran_synced\nGROUPED,Grouped,{},2026-{}-01 00:00\n"


def three_versions(site):
    """Each carrier shows one rule, so that three loads serve them all."""
    repeated, flip = (carrier(name, name.title(), synced="2026-01-01 00:00") for name in ("ACME", "FLIP"))
    site.deliver("carriers/master.csv", MASTER.format("north", "02"))
    site.deliver(
        "carriers/history.csv", f"{HISTORY}GONE,Gone,2026-01-01 00:00,2026-02-10 00:00,false,2026-02-10 01:00\n"
    )
    site.deliver(
        "carriers/keyless.csv",
        "carrier_id,carrier_name,_fivetran_deleted,_fivetran_synced,_fivetran_id\n"
        "KEYLESS,Old,true,2026-02-10T07:15:29.566Z,aaa\nKEYLESS,New,false,2026-02-10T07:15:29.560Z,bbb\n",
    )
    site.night(
        "2026-03-02",
        events=[
            delivered("before", "2026-03-01 11:59:59"),
            delivered("on", "2026-03-01 12:00"),
            delivered("held", "2026-03-01 10:00", carrier="HELD"),
        ],
        carriers=[repeated, repeated, flip, carrier("HELD", "Held", synced="2026-03-02 00:00")],
    )

    site.configure('[columns.carriers]\ngroup = "text"')
    site.deliver("carriers/master.csv", MASTER.format("south", "03"))
    site.deliver("carriers/flip.csv", [replace(flip, _fivetran_deleted=True)])
    site.deliver(
        "carriers/history.csv",
        f"{HISTORY}ACME,Acme,2026-01-01 00:00,2026-03-01 11:59:59.999,false,2026-03-02 12:00\n"
        "ACME,Acme Global,2026-03-01 12:00,9999-12-31 23:59:59.999,true,2026-03-02 12:00\n",
    )
    with site.session("2026-03-03") as writer:
        reread(writer, "carriers")
        pipeline.load(writer)
    site.run("2026-03-03 02:01")


@pytest.fixture(scope="module")
def site(prepared, tmp_path_factory):
    return prepared(three_versions, tmp_path_factory.mktemp("carriers"))


def named_facts(site, version):
    query = "select shipment_id, carrier_name from fct_shipments inner join dim_carrier using (carrier_key) order by 1"
    return site.rows(query, version=version)


def ranges(site, carrier_id, column, version=None):
    query = f"select {column}, cast(effective_start as varchar) from dim_carrier where carrier_id = ? order by 2"
    return site.rows(query, carrier_id, version=version)


@pytest.mark.slow
def test_a_repeated_record_multiplies_nothing_and_one_on_the_edge_of_the_hold_back_waits(site):
    assert named_facts(site, 1) == [("before", "Acme"), ("held", None), ("on", "Acme")]
    with site.private() as warehouse:
        first_seen = warehouse.value("select min(dbt_snapshot_at) from analytics.snap_carriers")
    assert first_seen == datetime(2026, 3, 2, 1)


def test_a_back_dated_version_rekeys_just_its_facts_and_an_inferred_members_first_record_none(site):
    assert named_facts(site, 2) == [("before", "Acme"), ("held", "Held"), ("on", "Acme Global")]
    assert site.rows(
        "select distinct shipment_id, cause, path from shipment_changes inner join deliveries using (delivery_id) "
        "where version > 1"
    ) == [("on", "carrier_change", "carriers/history.csv")]


def test_history_modes_last_end_deletes_a_carrier_and_an_update_with_no_key_does_not(site):
    assert ranges(site, "GONE", "is_deleted") == [(False, ALWAYS), (True, "2026-02-10 00:00:00")]
    assert ranges(site, "KEYLESS", "carrier_name, is_deleted") == [("New", False, ALWAYS)]


def test_a_deletion_under_an_old_stamp_is_published_after_its_hold_back_with_no_new_file(site):
    assert ranges(site, "FLIP", "is_deleted", version=2) == [(False, ALWAYS)]
    assert ranges(site, "FLIP", "is_deleted", version=3) == [(False, ALWAYS), (True, "2026-03-03 01:00:00")]


def test_a_column_declared_after_go_live_is_filled_by_reread_and_then_makes_versions(site):
    assert ranges(site, "GROUPED", '"group"') == [("north", ALWAYS), ("south", "2026-03-01 00:00:00")]


def test_the_spelling_that_landed_first_stands_whatever_order_the_files_count_in(home):
    home.configure('[sources.events]\nfile_order = "modified"\n')
    for name, spelling, written in (("a", "Acme", 2_000_000), ("b", "ACME", 1_000_000)):
        home.deliver(f"events/{name}.csv", [delivered(name, "2026-03-01 10:00", carrier=spelling)])
        os.utime(home.home.inbox / "events" / f"{name}.csv", (written, written))
    home.run("2026-03-02")
    assert home.rows("select path from raw.reading_states order by delivery_order") == [
        ("events/b.csv",),
        ("events/a.csv",),
    ]
    assert home.rows("select distinct carrier_id from fct_shipments") == [("Acme",)]
