"""A home that is backed up, moved, or from a newer release."""

import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest

from support.homes import WAYBILL, Site, delivered
from waybill.core.errors import WaybillError
from waybill.core.home import FORMAT_VERSION, Home
from waybill.evidence.verification import verify
from waybill.operations import copies, pipeline

pytestmark = pytest.mark.slow


def a_version_and_a_night_waiting(site):
    site.night("2026-03-02", events=[delivered("S1", "2026-03-01 10:00", revenue=10)])
    site.deliver("events/second.csv", [delivered("S2", "2026-03-02 10:00", revenue=5)])


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(a_version_and_a_night_waiting, tmp_path)


def revenue_seen_by_another_client(site):
    with duckdb.connect(str(site.home.catalog), read_only=True) as client:
        return client.execute("select sum(revenue) from fct_shipments").fetchone()[0]


@pytest.mark.long
def test_a_backup_started_during_a_load_is_a_whole_home_that_needs_nothing_of_the_first(site, tmp_path):
    with site.session("2026-03-03") as writer:
        pipeline.deliveries.land(writer, "events")
        process = subprocess.Popen(
            [WAYBILL, "backup", tmp_path / "backup", "--home", site.root], stderr=subprocess.PIPE, text=True
        )
        assert any("Waiting for another run" in line for line in iter(process.stderr.readline, ""))
        pipeline.load(writer)
    process.communicate()
    assert process.returncode == 0
    shutil.rmtree(site.root)

    backup = Site(Home(tmp_path / "backup"))
    assert revenue_seen_by_another_client(backup) == 15
    assert verify(backup.home).findings.faults == []
    backup.night("2026-03-04", events=[delivered("S1", "2026-03-01 10:00", revenue=20)])
    assert (backup.version, revenue_seen_by_another_client(backup)) == (3, 25)


def test_a_backup_overwrites_nothing_and_stays_outside_the_home(site, tmp_path):
    assert "not an empty folder" in site.cli("backup", tmp_path, expect=1).stderr
    assert "inside the home" in site.cli("backup", site.root / "copy", expect=1).stderr


def test_a_backup_has_the_project_and_outlives_an_inbox_file_that_cannot_be_read(site, tmp_path, monkeypatch, caplog):
    for name in ("project/models/mine.sql", "private/index/keys.npy", "private/candidate/built.parquet"):
        (site.root / name).parent.mkdir(parents=True, exist_ok=True)
        (site.root / name).write_text("select 1")
    locked, copy = site.deliver("events/locked.csv", "x"), shutil.copy2

    def refuse_one(file, target):
        copied = copy(file, target)
        if file == locked:
            raise PermissionError(13, "Permission denied")
        return copied

    monkeypatch.setattr(shutil, "copy2", refuse_one)
    backup = copies.back_up(site.home, tmp_path / "backup").root

    assert "locked.csv is not in the backup" in caplog.text
    kept = {file.name for file in backup.rglob("*")}
    assert kept >= {"mine.sql", "second.csv", "waybill.toml"}
    assert not kept & {"locked.csv", "keys.npy", "built.parquet", ".part", ".unfinished"}


def test_a_backup_that_is_interrupted_as_it_moves_into_place_is_no_home(site, tmp_path, monkeypatch):
    rename, backup = Path.rename, tmp_path / "backup"

    def stop_before_the_last(path, target):
        if [entry.name for entry in path.parent.iterdir()] == [path.name]:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", stop_before_the_last)
        copies.back_up(site.home, backup)

    for folder in (backup, backup / ".unfinished"):
        with pytest.raises(WaybillError, match="interrupted"):
            Home(folder).require()


def test_a_moved_home_works_under_any_name(site, tmp_path):
    site.run("2026-03-03")
    moved = Site(Home(site.root.rename(tmp_path / "it's {{ a }} [home] *% é=1")))

    assert moved.cli("sql", "select sum(revenue) as total from fct_shipments", "--format", "csv").stdout.split() == [
        "total",
        "15.0000",
    ]
    assert revenue_seen_by_another_client(moved) == 15
    moved.deliver("events/third.csv", [delivered("S3", "2026-03-03 10:00", revenue=1)])
    assert "Telemetry" not in moved.cli("run", "--now", "2026-03-04").stderr
    assert revenue_seen_by_another_client(moved) == 16


@pytest.mark.parametrize("name", ["why?", "no #1", "a%20b"])
def test_a_path_that_the_databases_would_take_for_a_url_is_refused(tmp_path, name):
    assert "Rename that folder" in Site(Home(tmp_path / name)).cli("init", expect=2).stderr


@pytest.mark.parametrize("words", [["run"], ["sql", "select 1"], ["init"], ["status"]])
def test_a_home_from_a_newer_release_is_refused(site, words):
    site.home.format_file.write_text(f"{FORMAT_VERSION + 1}\n")
    assert "Upgrade Waybill" in site.cli(*words, expect=1).stderr
