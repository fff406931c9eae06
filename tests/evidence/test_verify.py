"""A replay takes seconds, so each test plants several faults that don't hide one another."""

import shutil

import duckdb
import pytest

from support.evidence import command, contents
from support.homes import carrier, delivered
from waybill import finance
from waybill.core.errors import WaybillError
from waybill.core.files import sha256_of
from waybill.evidence.verification import verify
from waybill.landing import deliveries, store
from waybill.landing.rereading import reread


def assert_faults(site, *expected):
    faults = [str(fault) for fault in verify(site.home).findings.faults]
    assert len(faults) == len(expected), faults
    for words in expected:
        assert any(words in fault for fault in faults), (words, faults)


def raw_copy(site, path):
    return store.location(site.home, site.value("select sha256 from deliveries where path = ?", path))


def test_a_moved_and_paused_home_with_changed_settings_and_no_inbox_verifies_untouched(own_week):
    shutil.rmtree(own_week.home.inbox)
    own_week.configure(
        'billable_events = ["none"]\nafter_publish = ["touch", "called"]\n[sources.acme]\nid_prefix = "x"'
    )
    before = contents(own_week)
    shown = command(own_week, "verify")
    assert "ok fct_shipments, 7 rows: equal to a fresh computation" in shown
    assert "ok the ledger sums to the fact" in shown
    assert "note This home was at" in shown
    assert "Version 3 is verified." in shown
    assert contents(own_week) == before


def test_a_run_that_stopped_after_landing_leaves_no_fault(own_week):
    own_week.deliver("events/acme/0307.csv", [delivered("N1", "2026-03-06 10:00")])
    with pytest.raises(KeyboardInterrupt), own_week.session("2026-03-07") as writer:
        deliveries.land(writer, "events")
        raise KeyboardInterrupt
    findings = verify(own_week.home).findings
    assert findings.faults == []
    assert any("A run stopped" in note and "deliveries" in note for note in findings.notes)


def test_edited_and_missing_files_are_each_named(own_week):
    published = own_week.home.published
    raw_copy(own_week, "events/acme/0301.csv").unlink()
    shutil.copyfile(raw_copy(own_week, "costs/first.csv"), raw_copy(own_week, "costs/second.csv"))
    cut = raw_copy(own_week, "carriers/first.csv")
    cut.write_bytes(cut.read_bytes()[:-1])
    for file in (raw_copy(own_week, "events/broken.csv"), published / "changes/000001.added.parquet"):
        file.write_bytes(file.read_bytes() + b"\0")
    (own_week.home.inbox / "carriers/first.csv").unlink()
    (published / "changes/000003.removed.parquet").unlink()
    own_week.home.catalog.write_bytes(b"not a database" * 1000)

    shown = " ".join(own_week.cli("verify", expect=1).stdout.split())
    for expected in (
        "the raw copy of events/acme/0301.csv, is missing. The inbox still has these bytes: run `zstd",
        "the raw copy of costs/second.csv, is not what was delivered.",
        "the raw copy of events/broken.csv, is not what was delivered.",
        "the raw copy of carriers/first.csv, is not what was delivered. Restore it from a backup",
        "published/changes/000001.added.parquet has been changed",
        "published/changes/000003.removed.parquet is missing",
        "published/current.duckdb is damaged",
        "Not checked: the facts against raw",
    ):
        assert expected in shown
    assert shown.count("FAULT") == 7


def test_edits_to_the_catalog_and_the_private_warehouse_are_found(own_week):
    with duckdb.connect(str(own_week.home.catalog)) as edited:
        edited.execute("update history.dim_carrier set carrier_name = 'Other' where version = 1")
        edited.execute("delete from deliveries where status = 'withdrawn'")
        edited.execute("create or replace view restatements as from history.changes where false")
    with own_week.private() as private:
        private.execute("update raw.events set revenue = 11 where shipment_id = 'S5'")
        private.execute("delete from raw.costs where shipment_id = 'S3'")
        private.execute("update analytics.fct_shipments set hub_id = 'X' where carrier_id = 'BOLT'")
        private.execute("update published.member_days set revenue = 0 where event_date = '2026-03-02'")
    assert_faults(
        own_week,
        "records in deliveries, history.dim_carrier, restatements. Run `waybill run`",
        "rows of events/acme/0301.csv are not what the raw bytes give. Run `waybill reread acme`",
        "rows of costs/second.csv are not",
        "working fact differs from the published one on 2026-02-28. Run `waybill backfill 2026-02-28`",
        "day totals differ from the published fact on 2026-03-02",
    )


def test_an_edit_whose_hash_and_catalog_were_made_to_agree_is_found_by_recomputing(own_week, tmp_path):
    name = "changes/000001.added.parquet"
    file = own_week.home.published / name
    duckdb.execute(
        f"""
        copy (
            select * replace (cast(revenue + if(shipment_id in ('S3', 'S5'), 0.0001, 0) as decimal(18, 4)) as revenue)
            from '{file}'
        ) to '{tmp_path}/edited.parquet'
        """
    )
    (tmp_path / "edited.parquet").replace(file)
    with own_week.session("2026-03-07") as writer:
        writer.warehouse.execute("update published.files set sha256 = ? where name = ?", sha256_of(file), name)
        writer.warehouse.execute("update published.dim_carrier set carrier_name = 'x' where carrier_id = 'IDLE'")
        writer.warehouse.execute("update published.versions set row_count = 0 where version = 2")
    assert_faults(
        own_week,
        "fct_shipments is not what raw gives on 2026-03-01, as for shipment S5.",
        "dim_carrier is not what raw gives for IDLE.",
        "Version 2 removes rows that the one before it lacks, on 2026-03-01.",
        "In version 1, `changes` is not the sum of the changed rows on 2026-03-01.",
        "The totals of version 2 are not",
        "The ledger does not sum to the fact on 2026-03-01.",
        "working fact differs",
        "day totals differ",
    )


def test_the_remedies_mend_a_missing_catalog_and_damaged_private_rows(home):
    held_back = carrier("ACME", "Acme", synced="2026-03-02 00:30")
    home.night("2026-03-02", [delivered("S1", "2026-03-01 10:00", revenue=10)], [held_back])
    home.home.catalog.unlink()
    with home.private() as private:
        private.execute("update analytics.fct_shipments set hub_id = 'X'; update raw.events set revenue = 99")
    assert_faults(
        home,
        "current.duckdb is missing. Run `waybill run`",
        "Run `waybill reread events`",
        "Run `waybill backfill 2026-03-01`",
    )
    with home.session("2026-03-02 01:05") as writer:
        reread(writer, "events")
    assert home.backfill("2026-03-02 01:05", "2026-03-01").outcome == "unchanged"
    assert_faults(home)


def test_a_changed_statement_a_lost_report_and_a_booking_to_a_closed_month_are_found(home):
    home.deliver("reports/rates.csv", "lane,rate\nA,1\n")
    home.night("2026-02-01", [delivered("S1", "2026-01-30 10:00", revenue=1000)])
    with home.session("2026-02-05") as writer:
        finance.signoff(writer, "2026-01", "preparer")
        finance.close(writer, "2026-01", "approver")
    home.night("2026-02-06", [delivered("S2", "2026-01-30 11:00", revenue=5)])
    assert "+5.00 0.00 2 1,005.00 0.00 2026-02, as an adjustment" in command(home, "explain", "2026-01-30")

    [(page,)] = home.rows("select name from history.statements where name like '%.html'")
    (home.home.published / page).write_text("All is well.")
    report = home.value("select rows_file from report_versions")
    with home.session("2026-02-07") as writer:
        writer.warehouse.execute("delete from finance.ledger_windows")
    (home.home.published / report).unlink()
    assert_faults(
        home,
        f"{report} is missing",
        f"{page} has been changed",
        "2026-01 was frozen at version 1, and version 2 is booked to it",
    )


def test_a_home_with_nothing_published_verifies_and_one_without_its_warehouse_does_not(home):
    with pytest.raises(WaybillError, match="Nothing has run"):
        verify(home.home)
    with home.session("2026-03-01"):
        pass
    assert "Nothing is published yet" in command(home, "verify")
    home.run("2026-03-02")
    assert_faults(home)

    home.home.warehouse.write_bytes(b"not a database" * 1000)
    with pytest.raises(WaybillError, match=r"can't be read\. Restore it"):
        verify(home.home)
    home.home.warehouse.unlink()
    with pytest.raises(WaybillError, match="is missing"):
        verify(home.home)
