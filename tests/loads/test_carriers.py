"""The carrier dimension, from files to the point-in-time join."""

from dataclasses import replace
from datetime import datetime

from support.homes import carrier, delivered
from waybill.landing.rereading import reread
from waybill.operations import pipeline

ALWAYS = "1900-01-01 00:00:00"
NAMED_FACTS = """
    select shipment_id, carrier_name from fct_shipments inner join dim_carrier using (carrier_key) order by all
"""


def test_a_record_that_a_file_repeats_is_one_version_and_multiplies_nothing(home):
    record = carrier("ACME", "Acme", synced="2026-03-01 12:00")
    home.night("2026-03-02", events=[delivered("S1", "2026-03-01 10:00", revenue=10)], carriers=[record, record])

    assert home.rows(NAMED_FACTS) == [("S1", "Acme")]
    with home.private() as warehouse:
        assert warehouse.rows(
            "select carrier_id, dbt_snapshot_at from analytics.snap_carriers where dbt_valid_to is null"
        ) == [("ACME", datetime(2026, 3, 2, 1))]


def test_a_held_back_record_takes_over_the_inferred_member_with_no_new_file(home):
    record = carrier("ACME", "Acme", synced="2026-03-02 00:30")
    home.night("2026-03-02", events=[delivered("S1", "2026-03-01 10:00")], carriers=[record])
    assert home.rows(NAMED_FACTS) == [("S1", None)]
    assert home.run("2026-03-02 01:30").outcome == "unchanged"

    assert home.run("2026-03-02 01:31").outcome == "published"
    assert home.rows(NAMED_FACTS) == [("S1", "Acme")]
    assert home.rows("from changes where version = 2") == []


def test_history_mode_rekeys_just_the_facts_that_a_back_dated_version_covers(home):
    events = [delivered("before", "2026-03-01 11:59:59", revenue=1), delivered("on", "2026-03-01 12:00", revenue=2)]
    home.night("2026-03-02", events=events, carriers=[carrier("ACME", "Acme", synced="2026-01-01 00:00")])
    home.deliver(
        "carriers/history.csv",
        "carrier_id,carrier_name,_fivetran_start,_fivetran_end,_fivetran_active,_fivetran_synced\n"
        "ACME,Acme,2026-01-01 00:00,2026-03-01 11:59:59.999,false,2026-03-02 12:00\n"
        "ACME,Acme Global,2026-03-01 12:00,9999-12-31 23:59:59.999,true,2026-03-02 12:00\n",
    )
    home.run("2026-03-03")

    assert home.rows(NAMED_FACTS) == [("before", "Acme"), ("on", "Acme Global")]
    assert home.rows(
        "select distinct shipment_id, cause, path from shipment_changes inner join deliveries using (delivery_id) "
        "where version = 2"
    ) == [("on", "carrier_change", "carriers/history.csv")]


def ranges(home, columns="carrier_name, is_deleted"):
    return home.rows(
        f"select carrier_id, {columns}, cast(effective_start as varchar) from dim_carrier "
        "where carrier_id is not null order by carrier_id, effective_start"
    )


def test_fivetrans_ways_of_deleting_from_files_to_the_dimension(home):
    home.deliver(
        "carriers/history.csv",
        "carrier_id,carrier_name,_fivetran_start,_fivetran_end,_fivetran_active,_fivetran_synced\n"
        "GONE,Gone,2026-01-01T00:00:00Z,2026-02-10T00:00:00Z,false,2026-02-10T01:00:00Z\n",
    )
    home.deliver(
        "carriers/keyless.csv",
        "carrier_id,carrier_name,_fivetran_deleted,_fivetran_synced,_fivetran_id\n"
        "KEYLESS,Old,true,2026-02-10T07:15:29.566Z,aaa\nKEYLESS,New,false,2026-02-10T07:15:29.560Z,bbb\n",
    )
    live = carrier("FLIP", "Flip", synced="2026-02-01 00:00")
    home.night("2026-03-02", carriers=[live])
    assert home.night("2026-03-03", carriers=[replace(live, _fivetran_deleted=True)]).outcome == "unchanged"

    home.run("2026-03-03 02:01")
    assert ranges(home) == [
        ("FLIP", "Flip", False, ALWAYS),
        ("FLIP", "Flip", True, "2026-03-03 01:00:00"),
        ("GONE", "Gone", False, ALWAYS),
        ("GONE", "Gone", True, "2026-02-10 00:00:00"),
        ("KEYLESS", "New", False, ALWAYS),
    ]


def test_a_column_declared_after_go_live_is_filled_by_reread_and_then_makes_versions(home):
    master = "carrier_id,carrier_name,Group,_fivetran_synced\nACME,Acme,{},2026-0{}-01 00:00\n"
    home.deliver("carriers/master.csv", master.format("north", 2))
    home.run("2026-03-02")
    home.configure('[columns.carriers]\ngroup = "text"')
    home.deliver("carriers/master.csv", master.format("south", 3))
    with home.session("2026-03-03") as writer:
        reread(writer, "carriers")
        pipeline.load(writer)
    assert ranges(home, '"group"') == [("ACME", "north", ALWAYS), ("ACME", "south", "2026-03-01 00:00:00")]
