"""The real command, as a process."""

import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from support.homes import WAYBILL, Site, delivered, moment
from waybill.core.home import Home
from waybill.warehouse.writer import open_writer

SCMS = Path(__file__).parents[3] / "shared/data/scms"
SHOW_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(finished):
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in finished.stderr.splitlines()}


def two_versions(site):
    site.night("2026-03-02", events=[delivered("S,1", "2026-03-01 10:00", revenue="99999999999999.9999")])
    site.night("2026-03-03", events=[delivered("S2", "2026-03-02 10:00", carrier=None)])


@pytest.fixture
def loaded(prepared, tmp_path):
    return prepared(two_versions, tmp_path)


def test_init_makes_a_readable_home_and_changes_nothing_that_is_there(tmp_path):
    site = Site(Home(tmp_path / "new home"))
    said = site.cli("init", "--currency", "eur", env={"TZ": "Asia/Tokyo"}).stdout
    assert f"DAGSTER_HOME='{site.home.dagster}'" in said
    assert 'timezone = "Asia/Tokyo" and currency = "EUR"' in said
    assert site.rows("from fct_shipments") == site.rows("from deliveries") == []

    assert "is there already" in site.cli("init", "--timezone", "Europe/Berlin", expect=2).stderr
    site.cli("init")
    assert (site.home.settings().timezone, site.home.settings().currency) == ("Asia/Tokyo", "EUR")

    other = Site(Home(tmp_path / "other"))
    assert '"Berlin" is not a time zone' in other.cli("init", "--timezone", "Berlin", expect=2).stderr
    assert not other.root.exists()


def test_the_release_is_the_changelogs_newest():
    version = subprocess.run([WAYBILL, "--version"], capture_output=True, text=True, check=True).stdout.strip()
    headings = [line for line in (Path(__file__).parents[2] / "CHANGELOG.md").read_text().splitlines() if "## " in line]
    assert headings[0].startswith(f"## {version}")


def test_a_run_says_what_it_did_and_its_status_ranks_a_hold_above_a_refusal(home, tmp_path):
    told = tmp_path / "told"
    script = f"import os; open({str(told)!r}, 'a').write(os.environ['WAYBILL_VERSION'])"
    home.configure(f"after_publish = {json.dumps([sys.executable, '-c', script])}")
    home.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00", revenue=10)])
    home.deliver("events/b.csv", "shipment_id,event_type\nS2,delivered\n")

    finished = home.cli("run", "--now", "2026-03-02T02:00+01:00", expect=4)
    assert "Landed 1 file with 1 row, 0 quarantined." in finished.stdout
    assert "Published version 1: 1 row, revenue 10.00." in finished.stdout
    assert "events/b.csv was refused: " in finished.stderr
    assert home.value("select published_at from versions") == moment("2026-03-02 01:00")

    home.pause("2026-03-02 02:00")
    home.deliver("events/c.csv", [delivered("S3", "2026-03-02 10:00")])
    assert "Readers are still on version 1." in home.cli("run", "--now", "2026-03-03", expect=3).stdout
    assert told.read_text() == "1"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["run", "--now", "2026-03-02"], 2, "before the last recorded run"),
        (["withdraw", "events/typo.csv", "--reason", "wrong"], 1, "No delivery has the path"),
        (["run", "--now", "2999-01-01"], 2, "ahead of the real clock"),
        (["run", "--now", "tonight"], 2, "is not a time"),
        (["close", "2026-03", "--by", "ana"], 1, "sign"),
        (["backfill", "2026-03-02", "2026-03-01"], 2, "Give the earlier date first"),
        (["backfill", "1/3/26"], 2, "is not a date"),
        (["sql", "from fct_shipment"], 1, "fct_shipments"),
        (["sql", "from versions", "--version", "3"], 1, "The versions are 1 to 2"),
        (["sql", "drop view versions"], 1, "read-only"),
        (["demo"], 1, "is in use"),
    ],
)
def test_a_mistake_gets_its_cause_at_once_and_no_traceback(loaded, words, status, message):
    finished = loaded.cli(*words, expect=status, env=SHOW_IMPORTS)
    assert message in finished.stderr
    assert not imported(finished) & {"dagster", "dbt"}
    assert finished.stdout == ""
    with open_writer(loaded.home, "the clock has not moved", moment("2026-03-03")):
        pass


def test_a_mistyped_home_is_not_created(tmp_path):
    assert "waybill init" in Site(Home(tmp_path / "typo")).cli("run", expect=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_sql_prints_any_version_in_any_format_to_the_last_digit(loaded):
    query = "select shipment_id, event_date, carrier_id, revenue from fct_shipments order by event_date"
    assert loaded.cli("sql", query, "--format", "csv").stdout.splitlines() == [
        "shipment_id,event_date,carrier_id,revenue",
        '"S,1",2026-03-01,ACME,99999999999999.9999',
        "S2,2026-03-02,,",
    ]
    assert json.loads(loaded.cli("sql", query, "--format", "json", "--version", 1).stdout, parse_float=Decimal) == [
        {
            "shipment_id": "S,1",
            "event_date": "2026-03-01",
            "carrier_id": "ACME",
            "revenue": Decimal("99999999999999.9999"),
        }
    ]
    assert loaded.cli("sql", query).stdout.splitlines()[2].split() == [
        "S,1",
        "2026-03-01",
        "ACME",
        "99999999999999.9999",
    ]


@pytest.mark.parametrize("words", [["sql", "select 1"], ["status"], ["run", "--help"]])
def test_reading_imports_neither_dagster_nor_dbt(loaded, words):
    packages = imported(loaded.cli(*words, env=SHOW_IMPORTS))
    assert "duckdb" in packages
    assert not packages & {"dagster", "dagster_dbt", "dbt"}


@pytest.mark.slow
def test_a_backfill_that_starts_during_a_load_waits_and_both_succeed(loaded, open_ui):
    loaded.deliver("events/third.csv", [delivered("S3", "2026-03-02 11:00")])
    with open_writer(loaded.home, "test", keeps_clock=False):
        commands = [
            subprocess.Popen([WAYBILL, *words, "--home", loaded.root], stderr=subprocess.PIPE, text=True)
            for words in (["run"], ["backfill", "2026-03-01", "2026-03-02"])
        ]
        assert all("Waiting for another run" in command.stderr.readline() for command in commands)

    errors = [command.communicate()[1] for command in commands]
    assert [command.returncode for command in commands] == [0, 0], errors
    assert (loaded.version, loaded.rows_by_date()) == (3, {"2026-03-01": 1, "2026-03-02": 2})
    ui = open_ui(loaded)
    assert sorted((run.job_name, run.is_success) for run in ui.instance.get_runs()) == [
        ("nightly_load", True),
        ("rebuild", True),
    ]
    assert {"2026-03-01", "2026-03-02"} <= set(ui.days())


@pytest.mark.slow
@pytest.mark.skipif(not SCMS.is_dir(), reason="the public SCMS file is not beside this checkout")
def test_the_scms_delivery_history_loads_unchanged(home, open_ui):
    home.configure((SCMS / "waybill.toml").read_text())
    home.deliver("events/scms/delivery_history.csv", (SCMS / "delivery_history.csv").read_bytes())
    home.cli("run")

    assert home.rows("select rows_read, rows_quarantined from deliveries") == [(10_324, 4_126)]
    assert home.value("select count(*) from dim_carrier where is_inferred") == 55
    assert home.rows(
        "select count(*), count(distinct event_date), sum(carrier_cost), "
        "sum(carrier_cost) filter (year(event_date) = 2012) from fct_shipments"
    ) == [(6_198, 1_997, Decimal("68817849.41"), Decimal("11046320.65"))]
    assert len(open_ui(home).days()) == 1_997 + 366, "each day with facts, and the newest empty ones between"
