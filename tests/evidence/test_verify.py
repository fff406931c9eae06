"""A replay takes seconds, so each test plants several faults that don't hide one another."""

import shutil

import duckdb
import pytest

from support.evidence import command, contents
from support.homes import delivered, moment
from waybill import finance
from waybill.core.errors import WaybillError
from waybill.core.files import sha256_of
from waybill.evidence.verification import verify
from waybill.landing import deliveries, store
from waybill.operations.recovery import recover
from waybill.warehouse import raw
from waybill.warehouse.writer import open_writer

pytestmark = pytest.mark.slow


def assert_faults(site, *expected):
    findings = verify(site.home).findings
    faults = [str(fault) for fault in findings.faults]
    assert len(faults) == len(expected), faults
    for words in expected:
        assert any(words in fault for fault in faults), (words, faults)
    return findings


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
    assert "note This home has moved" in shown
    assert "Version 3 is verified." in shown
    assert contents(own_week) == before


def test_a_run_that_was_killed_after_landing_leaves_no_fault(own_week):
    own_week.deliver("events/acme/0307.csv", [delivered("N1", "2026-03-06 10:00")])
    with open_writer(own_week.home, "run", moment("2026-03-07")) as writer:
        deliveries.land(writer, "events")
    findings = verify(own_week.home).findings
    assert findings.faults == []
    assert any("A run stopped" in note and "deliveries" in note for note in findings.notes)


def log_file(site, pattern):
    [file] = site.home.published.glob(f"changes/{pattern}.*")
    return file


def test_edited_and_missing_files_are_each_named(own_week):
    changed, lost = log_file(own_week, "000001.0000.added"), log_file(own_week, "000003.0000.removed")
    raw_copy(own_week, "events/acme/0301.csv").unlink()
    shutil.copyfile(raw_copy(own_week, "costs/first.csv"), raw_copy(own_week, "costs/second.csv"))
    cut = raw_copy(own_week, "carriers/first.csv")
    cut.write_bytes(cut.read_bytes()[:-1])
    for file in (raw_copy(own_week, "events/broken.csv"), changed):
        file.write_bytes(file.read_bytes() + b"\0")
    (own_week.home.inbox / "carriers/first.csv").unlink()
    lost.unlink()
    next(own_week.home.rows.glob("costs/*/*")).write_bytes(b"")

    shown = " ".join(own_week.cli("verify", expect=1).stdout.split())
    for expected in (
        "the raw copy of events/acme/0301.csv, is missing. The inbox still has these bytes: run `zstd",
        "the raw copy of costs/second.csv, is not what was delivered.",
        "the raw copy of events/broken.csv, is not what was delivered.",
        "the raw copy of carriers/first.csv, is not what was delivered. Restore it from a backup",
        f"published/changes/{changed.name} has been changed",
        f"published/changes/{lost.name} is missing",
        "rows.parquet is missing or has changed. Run `waybill recover`",
        "Not checked: the change log and the facts",
    ):
        assert expected in shown
    assert shown.count("FAULT") == 7


def test_an_edited_catalog_and_a_corrupted_index_are_found_and_recover_mends_them(own_week):
    with own_week.session("2026-03-07"):
        pass
    with duckdb.connect(str(own_week.home.record)) as edited:
        edited.execute("update published.dim_carrier set carrier_name = 'Other' where version = 1")
        edited.execute("create or replace view restatements as from changes where false")
    tier = max(own_week.home.index.glob("*/*.keys"), key=lambda file: file.stat().st_size)
    tier.write_bytes(bytes([tier.read_bytes()[0] ^ 1]) + tier.read_bytes()[1:])
    assert_faults(
        own_week,
        "records in published.dim_carrier, restatements. Run `waybill recover`",
        "current.duckdb is damaged, or another program has written to it. Run `waybill recover`",
        "The index of keys is not what raw gives. Run `waybill recover`",
    )
    own_week.home.record.write_bytes(b"not a database" * 1000)
    assert_faults(own_week, "record.waybill is damaged")

    recover(own_week.home)
    assert_faults(own_week)


def edit(file, replacement):
    duckdb.execute(f"copy (select * replace ({replacement}) from '{file}') to '{file}.new' (format parquet)")
    return sha256_of(file.with_name(f"{file.name}.new").replace(file))


def test_an_edit_whose_hash_and_catalog_were_made_to_agree_is_found_by_recomputing(own_week):
    file = log_file(own_week, "000001.0000.added")
    with own_week.session("2026-03-07") as writer:
        warehouse = writer.warehouse
        sha256 = edit(file, "cast(revenue + if(shipment_id in ('S3', 'S5'), 0.0001, 0) as decimal(18, 4)) as revenue")
        warehouse.execute("update published.files set sha256 = ? where name = ?", sha256, f"changes/{file.name}")
        warehouse.execute("update published.dim_carrier set carrier_name = 'x' where carrier_id = 'IDLE'")
        warehouse.execute("update published.versions set row_count = 0 where version = 2")
        for costs in raw.files(warehouse, own_week.home, "costs"):
            sha256 = edit(costs.path, "cast(1 as decimal(18, 4)) as amount")
            warehouse.execute("update raw.files set sha256 = ? where reading_id = ?", sha256, costs.reading_id)
        warehouse.execute("update raw.readings set reader_version = 1 where reading_id = ?", costs.reading_id)
    findings = assert_faults(
        own_week,
        "fct_shipments is not what raw gives on 2026-03-01, as for shipment S5.",
        "dim_carrier is not what raw gives for IDLE.",
        "Version 2 removes rows that the one before it lacks, on 2026-03-01.",
        "In version 1, `changes` is not the sum of the changed rows on 2026-03-01.",
        "The totals of version 2 are not",
        "The ledger does not sum to the fact on 2026-03-01.",
        "day totals differ",
        "The rows of costs/first.csv are not what the raw bytes give. Run `waybill reread costs`",
    )
    # What an earlier release read in its own way is no damage.
    assert any("would read costs/second.csv differently. Run `waybill reread costs`" in note for note in findings.notes)


def test_a_changed_statement_a_lost_report_and_a_booking_to_a_closed_month_are_found(home):
    home.deliver("reports/rates.csv", "lane,rate\nA,1\n")
    home.night("2026-02-01", [delivered("S1", "2026-01-30 10:00", revenue=1000)])
    with home.session("2026-02-05") as writer:
        finance.signoff(writer, "2026-01", "preparer")
        finance.close(writer, "2026-01", "approver")
    home.night("2026-02-06", [delivered("S2", "2026-01-30 11:00", revenue=5)])
    assert "+5.00 0.00 2 1,005.00 0.00 2026-02, as an adjustment" in command(home, "explain", "2026-01-30")

    [(page,)] = home.rows("select name from finance.statements where name like '%.html'")
    (home.home.published / page).write_text("All is well.")
    report = home.value("select rows_file from report_versions")
    with home.session("2026-02-07") as writer:
        writer.warehouse.execute(
            "update published.definitions set query = 'from (' || query || ') limit 0' where name = 'ledger_windows'"
        )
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

    home.home.warehouse.write_bytes(b"not a database" * 1000)
    assert_faults(home, "private/warehouse.duckdb is damaged")
    home.home.warehouse.unlink()
    assert_faults(home, "private/warehouse.duckdb is missing. Run `waybill recover`")
