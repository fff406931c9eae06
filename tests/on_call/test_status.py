import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support.homes import WAYBILL, moment
from support.on_call import status
from waybill.operations import pipeline


def test_status_works_before_the_first_run_without_dagster_or_dbt(home):
    imports = home.cli("status", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert imports.stdout.startswith("Published  nothing yet\n")
    assert imports.stdout.endswith(f"Next: waybill run --home {home.root}\n")
    packages = set(re.findall(r"\| +(\w+)", imports.stderr))
    assert "duckdb" in packages
    assert not packages & {"dagster", "dbt", "apprise"}


def test_status_tells_a_run_in_progress_from_one_that_was_killed(site):
    script = (
        "import sys, time; from datetime import datetime; from pathlib import Path\n"
        "from waybill.core.home import Home; from waybill.warehouse.writer import open_writer\n"
        "with open_writer(Home(Path(sys.argv[1])), 'run', datetime(2026, 3, 9, 2)):\n"
        "    print(flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script, site.root], stdout=subprocess.PIPE) as run:
        try:
            run.stdout.readline()
            running = status(site, "2026-03-09 02:05")
        finally:
            run.kill()
    assert "a run is in progress now" in running
    assert "killed" not in running

    assert "The last run was killed" in status(site, "2026-03-09 02:10")
    with site.session("2026-03-09 03:00"):
        pass
    assert "The last run was killed" in status(site, "2026-03-09 03:10")
    with pipeline.session(site.home, "run", moment("2026-03-09 04:00")) as writer:
        writer.record_outcome("unchanged")
    assert "Nothing is wrong." in status(site, "2026-03-10 04:59")
    assert "No load has finished by 05:00 on 2026-03-10" in status(site, "2026-03-10 05:00")


def test_status_says_that_a_run_was_stopped(site):
    with pytest.raises(KeyboardInterrupt), site.session("2026-03-09 02:00") as writer, pipeline.step(writer):
        raise KeyboardInterrupt
    report = status(site, "2026-03-09 02:05")
    assert "The run was stopped before it finished." in report
    assert report.endswith("Next: waybill run")


def test_status_says_that_readers_are_not_safe_when_the_catalog_is_damaged(site):
    site.home.catalog.write_bytes(b"not a database" * 1000)
    report = status(site, "2026-03-09 02:00")
    assert "Readers    NOT safe" in report
    assert "current.duckdb can't be read" in report


def test_status_warns_of_a_disk_that_is_filling_and_puts_a_full_one_first(held, monkeypatch):
    monkeypatch.setattr("waybill.warehouse.disk.days_left", lambda home: (3 * 1024**3, 9))
    assert "The disk will be full in about 9 days." in status(held, "2026-03-10 02:05")

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
    report = status(held, "2026-03-10 02:05")
    assert report.startswith("The disk is full: 4 KiB is free")
    assert report.endswith("Next: waybill run")


@pytest.mark.slow
def test_on_a_disk_that_is_really_full_each_command_says_so_and_a_backup_still_works(site, tmp_path):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    (tmp_path / "disk").mkdir()
    tmpfs = "mount -t tmpfs -o size=100m tmpfs disk"
    if not shutil.which("unshare") or subprocess.run([*mount, tmpfs], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("This user can't mount a tmpfs.")
    script = f"""
        {tmpfs} && cp -r home disk/ && cat /dev/zero > disk/filler
        for words in status run ui "backup copy"; do "$0" $words --home disk/home > "${{words% *}}.txt" 2>&1; done
    """
    subprocess.run([*mount, script, WAYBILL], cwd=tmp_path, capture_output=True, check=True)

    said = {file.stem: file.read_text() for file in tmp_path.glob("*.txt")}
    assert said["status"].startswith("The disk is full: 0 bytes is free")
    assert "has 0 bytes free" in said["run"]
    assert "is full" in said["ui"]
    assert "Backed up to" in said["backup"]
    assert "Traceback" not in "".join(said.values())
