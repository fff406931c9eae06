"""A home stored by any release opens whole."""

import os
import shutil
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

from support.evidence import command, contents
from support.homes import Site, delivered
from support.killing import until_killed
from waybill.core.errors import WaybillError
from waybill.core.home import FORMAT_VERSION, Home
from waybill.evidence.verification import verify
from waybill.operations.copies import write_catalog
from waybill.operations.recovery import recover

pytestmark = pytest.mark.slow

STORED_HOMES = Path(__file__).parents[1] / "fixtures/homes"
COLUMNS = "select table_name, column_name, data_type from duckdb_columns() where schema_name = 'main' and not internal"
LEDGER = "select period, is_adjustment, sum(revenue) from ledger group by all order by all"


def stored(format_version, folder):
    with tarfile.open(STORED_HOMES / f"format-{format_version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Site(Home(folder / "home"))


def published_files(site):
    return {file: digest for file, digest in contents(site).items() if file.parent.parent == site.home.published}


def assert_whole(site):
    assert site.rows(LEDGER) == [("2026-02", False, 30), ("2026-03", True, 2)]
    assert site.rows("select sum(revenue) from fct_shipments", version=1) == [(30,)]
    assert site.rows("select period, status, closed_by from periods where version = 1") == [
        ("2026-02", "closed", "director")
    ]
    assert site.rows("select report_name, report_version from report_versions") == [("rates", 1)]
    assert site.rows("select line, reason from quarantine") == [(4, "shipment_id is blank")]


def statements(site):
    return {file.name: file.read_bytes() for file in site.home.published.glob("statements/*")}


def every_file(site):
    return contents(site), {path: path.stat().st_mode for path in site.root.rglob("*")}


@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION + 1))
def test_a_home_stored_by_each_format_opens_whole_and_loads(format_version, tmp_path, parsed_project):
    site = stored(format_version, tmp_path)
    files, closed = published_files(site), statements(site)
    with duckdb.connect(str(site.home.catalog), read_only=True) as catalog:
        columns = catalog.execute(COLUMNS).fetchall()

    command(site, "init")
    assert site.home.format_version() == FORMAT_VERSION
    assert_whole(site)
    now = site.rows(COLUMNS)
    assert set(columns) - set(now) == set()
    assert not any(path.stat().st_mode & 0o077 for path in (site.home.raw, site.home.private, site.home.settings_file))

    site.night("2026-03-08", events=[delivered("S2", "2026-02-28 10:00", revenue=25, cost=8)])
    assert site.rows(LEDGER) == [("2026-02", False, 30), ("2026-03", True, 7)]
    assert site.rows("select cause, rows_changed from changes where version = 3") == [("correction", 1)]
    assert published_files(site).items() >= files.items()
    assert len(closed) == (3 if format_version == 3 else 2)
    assert statements(site) == closed
    assert verify(site.home).findings.faults == []


@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION))
def test_reading_an_earlier_format_changes_nothing(format_version, tmp_path, parsed_project):
    site = stored(format_version, tmp_path)
    before = every_file(site)
    readings = {
        ("sql", "select sum(revenue) from fct_shipments"): "32.0000",
        ("status",): "version 2 at 2026-03-06 01:00 UTC: 2 rows, revenue 32.00",
        ("diff", 1, 2): "revenue +2.00",
        ("backup", tmp_path / "backup"): "Backed up",
    }
    from_format_2 = {
        ("sql", "select sum(revenue) from fct_shipments", "--version", 1): "30.0000",
        ("explain", "2026-02-28"): "in version 2: 2 rows, revenue 32.00",
        ("trace", "S1"): "superseded",
        ("sample", "--shipments", 1, "--out", tmp_path / "sample"): "Drew 1 shipment",
        ("verify",): "Version 2 is verified.",
        ("journal", "2026-02", "--out", tmp_path / "journal.csv"): "journal.csv",
    }
    for words, expected in (readings | from_format_2).items():
        if format_version == 1 and words in from_format_2:
            with pytest.raises(WaybillError, match="run `waybill init` or `waybill run`"):
                command(site, *words)
        else:
            assert expected in command(site, *words)
    with pytest.raises(WaybillError, match="must be upgraded"):
        command(site, "reread", "events", "--dry-run")
    command(site, "statement", "2026-02", "--out", tmp_path / "statement")
    assert {file.name: file.read_bytes() for file in tmp_path.glob("statement/*")} == statements(site)
    assert every_file(site) == before
    assert Home(tmp_path / "backup").format_version() == format_version


@pytest.mark.long
def test_dbt_and_dagsters_code_location_leave_an_earlier_format_as_it_is(tmp_path, parsed_project):
    site = stored(2, tmp_path)
    before = contents(site)
    subprocess.run(
        [sys.executable, "-c", "import waybill.definitions"],
        env=os.environ | {"WAYBILL_HOME": str(site.root)},
        check=True,
    )
    assert "32" in site.cli("dbt", "show", "--inline", "select sum(revenue) from {{ ref('fct_shipments') }}").stdout
    assert {file: digest for file, digest in contents(site).items() if "project" not in file.parts} == before


def test_a_backup_of_an_earlier_format_copied_over_its_upgraded_home_is_the_record(tmp_path, parsed_project):
    site = stored(2, tmp_path)
    site.pause("2026-03-08")
    site.home.catalog.unlink()
    stored(2, tmp_path)
    assert site.rows("from control.pause") == []
    command(site, "init")
    assert site.rows("from control.pause") == []
    assert_whole(site)


@pytest.mark.parametrize(("format_version", "loses_private"), [(1, False), (2, False), (2, True)])
def test_recover_upgrades_an_earlier_format(format_version, loses_private, tmp_path, parsed_project):
    site = stored(format_version, tmp_path)
    if loses_private:
        shutil.rmtree(site.home.private)
    recover(site.home)
    assert site.home.format_version() == FORMAT_VERSION
    assert_whole(site)


def test_an_upgrade_without_room_or_without_its_working_state_changes_nothing(tmp_path, monkeypatch):
    site = stored(1, tmp_path)
    before = contents(site)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(WaybillError, match="the upgrade needs about"):
        write_catalog(site.home, "init")
    assert contents(site) == before

    shutil.rmtree(site.home.private)
    assert "Restore the home from a backup" in site.cli("recover", expect=1).stderr
    assert {
        file: digest for file, digest in contents(site).items() if "private" not in file.parts
    }.items() <= before.items()


@pytest.mark.long
@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION))
def test_an_upgrade_may_be_killed_anywhere(format_version, tmp_path, parsed_project):
    site, deaths = stored(format_version, tmp_path), tmp_path / "deaths"
    files, before = published_files(site), contents(site)
    deaths.touch()
    while until_killed(partial(write_catalog, site.home, "init"), deaths):
        assert published_files(site) == files
        assert site.value("select sum(revenue) from fct_shipments") == 32
        # An earlier release may go on only with a home that has not been touched.
        assert site.home.format_version() == FORMAT_VERSION or contents(site).items() >= before.items()
    assert f"in waybill.warehouse.migrations.format_{format_version}." in deaths.read_text()
    assert_whole(site)
    assert site.run("2026-03-08").outcome == "unchanged"
