"""A home stored by any release opens whole."""

import shutil
import tarfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

from support.evidence import contents
from support.homes import Site, delivered
from support.killing import until_killed
from waybill.core.errors import WaybillError
from waybill.core.home import FORMAT_VERSION, Home
from waybill.evidence.verification import verify
from waybill.operations.copies import write_catalog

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


@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION + 1))
def test_a_home_stored_by_each_format_opens_whole_and_loads(format_version, tmp_path, parsed_project):
    site = stored(format_version, tmp_path)
    files = published_files(site)
    with duckdb.connect(str(site.home.catalog), read_only=True) as catalog:
        columns = catalog.execute(COLUMNS).fetchall()

    assert site.cli("sql", "select sum(revenue) from fct_shipments", "--format", "csv").stdout.split()[1] == "32.0000"
    assert_whole(site)
    now = site.rows(COLUMNS)
    assert set(columns) - set(now) == set()

    site.night("2026-03-08", events=[delivered("S2", "2026-02-28 10:00", revenue=25)])
    assert site.rows(LEDGER) == [("2026-02", False, 30), ("2026-03", True, 7)]
    assert site.rows("select cause, rows_changed from changes where version = 3") == [("correction", 1)]
    assert published_files(site).items() >= files.items()
    assert verify(site.home).findings.faults == []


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


@pytest.mark.slow
def test_an_upgrade_may_be_killed_anywhere(tmp_path, parsed_project):
    site, deaths = stored(1, tmp_path), tmp_path / "deaths"
    files = published_files(site)
    deaths.touch()
    while until_killed(partial(write_catalog, site.home, "init"), deaths):
        assert published_files(site) == files
    assert "after the rename in waybill.warehouse.migrations._from_format_1" in deaths.read_text()
    assert_whole(site)
    assert site.run("2026-03-08").outcome == "unchanged"
