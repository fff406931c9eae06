"""Whatever stops a load, readers have one whole version, and the next run finishes the job."""

import random
import resource
import shutil
import subprocess
import time
from collections import Counter
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest

from support.comparison import assert_matches, play
from support.homes import WAYBILL
from support.killing import until_killed
from support.on_call import SECRET, Receiver
from support.oracle import Oracle
from support.storage import shrink
from waybill.core.errors import WaybillError
from waybill.evidence.verification import verify
from waybill.orchestration.launching import open_instance
from waybill.publishing import gate
from waybill.trials.synthetic.histories import Night, random_history
from waybill.warehouse import catalog, disk
from waybill.warehouse.reader import read_published

pytestmark = pytest.mark.slow

HISTORY = random_history(seed=5, operations=False)
FIRST, SECOND = [step for step in HISTORY.steps if isinstance(step, Night)][:2]
WHOLE = """
    select 'fact', hash(f) from fct_shipments f union all select 'member', hash(d) from dim_carrier d
    union all select 'change', hash(c) from changes c union all select 'ledger', hash(l) from ledger l
"""


def one_night_with_another_waiting(site):
    site.configure(HISTORY.settings_toml)
    play(site, FIRST)
    for file in SECOND.files:
        site.deliver(file.path, file.rows)


def both_nights(site):
    one_night_with_another_waiting(site)
    site.run(SECOND.now)


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(one_night_with_another_waiting, tmp_path)


@pytest.fixture
def wholes(prepared, site, tmp_path):
    """Everything that a reader may see: version 1, and version 2."""
    return [Counter(each.rows(WHOLE)) for each in (site, prepared(both_nights, tmp_path / "undisturbed"))]


def assert_finished(site):
    oracle = Oracle(HISTORY)
    oracle.apply(FIRST)
    oracle.apply(SECOND)
    assert oracle.version == 2
    assert_matches(site, oracle)


@pytest.mark.long
def test_a_load_killed_at_every_step_boundary_ends_right_and_alerts_once(site, wholes, tmp_path):
    deaths, receiver = tmp_path / "deaths", Receiver()
    deaths.touch()
    site.configure(f'{HISTORY.settings_toml}\n[alerts]\nurls = ["json://{receiver.address}/hook/{SECRET}"]')
    try:
        with read_published(site.home) as dashboard:
            while until_killed(partial(site.run, SECOND.now), deaths):
                assert Counter(site.rows(WHOLE)) in wholes, deaths.read_text()
                assert Counter(dashboard.rows(WHOLE)) == wholes[0]
        alerts = receiver.take()
    finally:
        receiver.close()

    assert_finished(site)
    assert verify(site.home).findings.faults == []
    assert len(alerts) == len(set(alerts)) >= 1
    assert sum("quarantine_rate" in alert for alert in alerts) == 1
    for expected in (
        "landing.store",
        "snap_carriers",
        "change set",
        "tiers",
        "add_version",
        "compact",
        "catalog.write",
    ):
        assert expected in deaths.read_text()


@pytest.mark.long
def test_publishing_and_compaction_killed_at_each_commit_and_rename_end_right(site, wholes, tmp_path):
    """Each kill starts from the same home, so that no step is passed over for having been done."""
    deaths, start = tmp_path / "deaths", shutil.copytree(site.root, tmp_path / "start")
    deaths.touch()
    while until_killed(partial(site.run, SECOND.now), deaths, within=(gate.publish, catalog.write)):
        assert Counter(site.rows(WHOLE)) in wholes, deaths.read_text()
        with pytest.MonkeyPatch.context() as patch:
            shrink(patch)
            site.run(SECOND.now)
        assert Counter(site.rows(WHOLE)) == wholes[1], deaths.read_text()
        assert verify(site.home).findings.faults == [], deaths.read_text()
        shutil.rmtree(site.root)
        shutil.copytree(start, site.root)
    kills = deaths.read_text().splitlines()
    assert len(kills) >= 20, kills
    for name in ("add_version", "settle", "compact", "hand_out"):
        assert any(name in kill for kill in kills), kills


@pytest.mark.long
def test_the_command_killed_at_random_moments_ends_right(site, wholes, prepared, tmp_path):
    started = time.monotonic()
    prepared(one_night_with_another_waiting, tmp_path / "timed").cli("run", "--now", SECOND.now)
    seconds = time.monotonic() - started

    chance, statuses = random.Random(1), []
    for share in sorted(chance.uniform(0.2, 0.9) for _ in range(3)):
        with subprocess.Popen([WAYBILL, "run", "--home", site.root, "--now", str(SECOND.now)]) as load:
            deadline = time.monotonic() + share * seconds
            while time.monotonic() < deadline and load.poll() is None:
                assert Counter(site.rows(WHOLE)) in wholes
                time.sleep(0.2)
            load.kill()
        statuses.append(load.returncode)
    assert set(statuses) <= {0, -9}
    assert -9 in statuses

    site.cli("run", "--now", SECOND.now)
    assert_finished(site)
    with open_instance(site.home) as instance:
        assert all(run.is_finished for run in instance.get_runs())


def test_a_failing_model_publishes_nothing_and_the_next_run_recovers(site, wholes):
    with site.private() as warehouse:
        warehouse.execute("alter table published.member_days rename column revenue to mistake")
    with pytest.raises(WaybillError, match="dbt could not build int_member_days"):
        site.run(SECOND.now)
    assert Counter(site.rows(WHOLE)) == wholes[0]

    with site.private() as warehouse:
        warehouse.execute("alter table published.member_days rename column mistake to revenue")
    site.run(SECOND.now)
    assert_finished(site)


@pytest.mark.parametrize("largest_file_bytes", [1_000, 1_500_000])
def test_a_disk_that_fills_during_the_load_leaves_a_whole_version(site, wholes, largest_file_bytes):
    """A limit on the size of files makes writes fail as a full disk does, and needs no file system of its own."""
    finished = subprocess.run(
        [WAYBILL, "run", "--home", site.root, "--now", str(SECOND.now)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file_bytes,) * 2),
    )
    assert finished.returncode == 1
    assert "File too large" in finished.stderr or "disk I/O error. Check the disk" in finished.stderr
    assert "Traceback" not in finished.stderr
    assert Counter(site.rows(WHOLE)) in wholes

    site.run(SECOND.now)
    assert_finished(site)


def test_a_run_without_room_refuses_before_it_lands_anything(site, monkeypatch):
    site.deliver("events/large.csv", b"\n" * 1_000_000)
    events = "from deliveries where feed = 'events'"
    before = site.rows(events)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk.RESERVE_BYTES + 2_000_000))
    with pytest.raises(WaybillError, match=r"has 65\.9 MiB free, and this run needs about 66\.9 MiB"):
        site.run(SECOND.now)
    assert site.rows(events) == before


def test_the_days_of_disk_left_follow_the_recent_growth(home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    for days, stored in ((0, 1), (30, 500 * 10**6), (32, 600 * 10**6)):
        assert disk.days_left(home.home) == (10**9, None)
        monkeypatch.setattr(disk, "stored_bytes", lambda _, stored=stored: stored)
        with home.session(FIRST.now + timedelta(days)):
            pass
    assert disk.days_left(home.home) == (10**9, 20)
