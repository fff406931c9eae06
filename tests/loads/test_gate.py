"""Nothing unchecked is visible: each blocking check fails on damaged rows, and readers keep their version."""

import shutil

import duckdb
import pytest

from support.homes import carrier, delivered
from waybill.core.errors import WaybillError
from waybill.landing import deliveries
from waybill.operations import pipeline
from waybill.publishing import gate, holds
from waybill.transform import candidate
from waybill.warehouse import log, raw
from waybill.warehouse.reader import read_published

FACTS = "select shipment_id, revenue from fct_shipments order by all"
FIRST_FACTS = [("S1", 10), ("S2", 20)]
SECOND_FACTS = [("S1", 11), ("S2", 20), ("S3", 30)]
SUMS = ["int_recount", "int_member_changes", "int_member_days"]


def version_one_and_a_night_waiting(site):
    site.night(
        "2026-03-02",
        events=[delivered("S1", "2026-03-01 10:00", revenue=10), delivered("S2", "2026-03-01 11:00", revenue=20)],
        carriers=[carrier("ACME", "Acme", start="2025-01-01"), carrier("ACME", "Apex", start="2026-01-01")],
    )
    site.deliver(
        "events/second.csv",
        [delivered("S1", "2026-03-01 10:00", revenue=11), delivered("S3", "2026-03-02 10:00", revenue=30)],
    )


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(version_one_and_a_night_waiting, tmp_path)


def build(writer):
    pipeline.load(writer, pipeline.Selection(publishes=False))


def rewrite(file, query):
    rows = f"from read_parquet('{file}', hive_partitioning = false)"
    duckdb.execute(f"copy (with rows as ({rows}) {query}) to '{file}.new' (format parquet)")
    shutil.move(f"{file}.new", file)


def changed(shipment_id, change):
    column, value = change.split(" = ")
    new = f"if(shipment_id = '{shipment_id}', {value}, {column})"
    return f"select * replace (cast_to_type({new}, {column}) as {column}) from rows"


DAMAGE = [
    ("duplicate_keys", "added", "from rows union all from rows where shipment_id = 'S3'"),
    ("duplicate_keys", "removed", "from rows where false"),
    ("duplicate_keys", "removed", changed("S1", "line = 9")),
    ("null_foreign_keys", "added", changed("S3", "carrier_key = null")),
    ("null_foreign_keys", "added", changed("S3", "carrier_key = 404")),
    ("conservation", "added", "from rows where shipment_id != 'S3'"),
    ("conservation", "added", changed("S1", "revenue = 11.0001")),
    ("conservation", "added", changed("S3", "hub_id = 'H9'")),
    ("conservation", "removed", changed("S1", "revenue = 9")),
    ("conservation", "int_member_changes", "revenue_delta = 0"),
    ("conservation", "int_member_days", "row_count = row_count + 1"),
    ("carrier_ranges", "int_dim_carrier", "effective_end = '2026-02-01' where carrier_name = 'Acme'"),
    ("carrier_ranges", "int_dim_carrier", "effective_end = '2025-12-01' where carrier_name = 'Acme'"),
]


def test_each_blocking_check_fails_on_damaged_rows_and_publishing_refuses(site, tmp_path):
    with site.session("2026-03-03") as writer:
        build(writer)
        folder = log.change_set_folder(site.home)
        sound = shutil.copytree(folder, tmp_path / "sound")
        for check, where, damage in DAMAGE:
            shutil.copytree(sound, folder, dirs_exist_ok=True)
            if where in log.KINDS:
                rewrite(folder / f"0000.{where}.parquet", damage)
                pipeline.build_candidate(writer, [*SUMS, check])
            else:
                pipeline.build_candidate(writer, [*SUMS, "int_dim_carrier"])
                writer.warehouse.execute(f"update analytics.{where} set {damage}")
                pipeline.build_candidate(writer, [check])

            publication = gate.publish(writer)
            assert (publication.outcome, [reason.split()[0] for reason in publication.reasons]) == (
                "blocked",
                [check],
            ), damage
            # Otherwise this failure would stand beside the next.
            writer.warehouse.execute("update control.check_results set passed = true")
    assert (site.version, site.rows(FACTS)) == (1, FIRST_FACTS)


@pytest.mark.slow
def test_a_row_that_raw_has_lost_blocks_until_its_file_is_read_again(site):
    with site.session("2026-03-03") as writer:
        deliveries.land(writer, "events")
        rewrite(raw.files(writer.warehouse, site.home, "events")[-1].path, "from rows where shipment_id != 'S3'")
        [reason] = pipeline.load(writer).reasons
    assert "events/second.csv had 2 usable rows, and 1 were found in raw" in reason

    assert "Read events/second.csv again" in site.cli("recover").stdout
    assert site.run("2026-03-03 02:00").outcome == "published"
    assert site.rows(FACTS) == SECOND_FACTS


@pytest.mark.slow
def test_a_pass_counts_only_for_the_candidate_that_it_saw_in_whatever_order_models_are_built(site):
    with site.session("2026-03-03") as writer:
        build(writer)
        pipeline.build_candidate(writer, ["int_shipment_changes"])
        assert "duplicate_keys" in str(candidate.nodes_to_build(writer))
        assert gate.publish(writer).outcome == "blocked"

        site.deliver("events/third.csv", [delivered("S2", "2026-03-01 11:00", revenue=22)])
        deliveries.land(writer, "events")
        for name in ("int_member_days", "int_member_changes", "int_shipment_changes"):
            pipeline.build_candidate(writer, [name]).raise_for_errors()
            assert gate.publish(writer).outcome == "blocked"

        build(writer)
        rewrite(log.change_set_folder(site.home) / "0000.added.parquet", changed("S3", "revenue = 3"))
        with pytest.raises(WaybillError, match="differ from its checked changes on 2026-03-02"):
            gate.publish(writer)
    assert site.version == 1

    site.run("2026-03-03 03:00")
    assert site.rows(FACTS) == [("S1", 11), ("S2", 22), ("S3", 30)]


def test_a_dashboard_keeps_its_version_and_a_held_row_is_restated_when_it_is_published(site):
    with site.session("2026-03-03") as writer:
        holds.pause(writer, "a test")
        assert pipeline.load(writer).outcome == "held"
    state = f"select (select max(version) from versions), list(revenue order by revenue) from ({FACTS})"
    with duckdb.connect(str(site.home.catalog), read_only=True) as dashboard, read_published(site.home) as other:
        assert site.resume("2026-03-04").outcome == "published"
        assert dashboard.execute(state).fetchall() == other.rows(state) == [(1, [10, 20])]
    assert site.rows(state) == [(2, [11, 20, 30])]
    assert str(site.value("select max(restated_at) from fct_shipments")) == "2026-03-04 01:00:00"
