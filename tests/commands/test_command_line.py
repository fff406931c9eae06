"""The command, from its entry point. It is a process of its own only where that is the point."""

import json
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from support.commands import call, waybill
from support.homes import WAYBILL, Site, delivered, moment
from waybill.core.home import Home
from waybill.warehouse.writer import open_writer

SCMS = Path(__file__).parents[3] / "shared/data/scms"


def two_versions(site):
    site.night("2026-03-02", events=[delivered("S,1", "2026-03-01 10:00", revenue="99999999999999.9999")])
    site.night("2026-03-03", events=[delivered("S2", "2026-03-02 10:00", carrier=None)])


@pytest.fixture
def loaded(prepared, tmp_path):
    return prepared(two_versions, tmp_path)


def test_init_makes_a_readable_home_and_changes_nothing_that_is_there(tmp_path, parsed_project):
    site = Site(Home(tmp_path / "new home"))
    said = site.cli("init", "--currency", "eur", env={"TZ": "Asia/Tokyo"}).stdout
    assert f"DAGSTER_HOME='{site.home.dagster}'" in said
    assert 'timezone = "Asia/Tokyo" and currency = "EUR"' in said
    assert site.rows("from fct_shipments") == site.rows("from deliveries") == []

    assert "is there already" in call(site, "init", "--timezone", "Europe/Berlin", expect=2).stderr
    call(site, "init")
    assert (site.home.settings().timezone, site.home.settings().currency) == ("Asia/Tokyo", "EUR")

    other = Site(Home(tmp_path / "other"))
    assert '"Berlin" is not a time zone' in call(other, "init", "--timezone", "Berlin", expect=2).stderr
    assert not other.root.exists()


def test_the_release_is_the_changelogs_newest():
    version = waybill("--version").stdout.strip()
    headings = [line for line in (Path(__file__).parents[2] / "CHANGELOG.md").read_text().splitlines() if "## " in line]
    assert headings[0].startswith(f"## {version}")


def test_a_run_says_what_it_did_and_its_status_ranks_a_hold_above_a_refusal(home, tmp_path):
    told = tmp_path / "told"
    script = f"import os; open({str(told)!r}, 'a').write(os.environ['WAYBILL_VERSION'])"
    export = f"[exports.share]\nurl = '{tmp_path / 'share'}'\ntables = ['daily_revenue']"
    home.configure(f"after_publish = {json.dumps([sys.executable, '-c', script])}\n{export}")
    header = "shipment_id,event_type,event_timestamp,carrier_id,revenue\n"
    for number in range(1, 8):
        rows = [f"S{number},delivered,2026-03-01 10:00,ACME,10", *["X,delivered,never,ACME,1"] * number]
        home.deliver(f"events/[red]{number}.csv", header + "".join(f"{row}\n" for row in rows))
    home.deliver("events/b.csv", header + "X,delivered,never,ACME,1\n" * 19)
    home.deliver("carriers/all.csv", "carrier_id,carrier_name\nACME,Acme\n")

    finished = call(home, "run", "--now", "2026-03-02T02:00+01:00", expect=4)
    landed, changed, to_do = finished.stdout.split("\n\n")
    assert landed.splitlines() == [
        "Landed 8 files with 36 rows, 28 quarantined.",
        "  carriers: 1 file, 1 row",
        "  events: 7 files, 35 rows",
    ]
    assert changed.splitlines()[:2] == [
        "Published version 1: 7 rows, revenue 70.00.",
        "  new  7 rows  revenue +70.00  cost +0.00  2026-03-01",
    ]
    assert "Export share: version 1 at " in changed
    for number in range(1, 8):
        assert f"  events/[red]{number}.csv: {number} of {number + 1} rows, as on line 3: " in to_do
    assert "Refused 1 file: events/b.csv." in to_do
    assert re.search(r"events/b.csv was refused: .*19 rows", finished.stderr)
    assert "Reading the new files ...\n" in finished.stderr
    assert "int_" not in finished.stderr
    assert "\x1b" not in finished.stdout + finished.stderr
    assert home.value("select published_at from versions") == moment("2026-03-02 01:00")

    home.pause("2026-03-02 02:00")
    home.deliver("events/c.csv", [delivered("S9", "2026-03-02 10:00")])
    held = call(home, "run", "--now", "2026-03-03", "--verbose", expect=3)
    assert "Readers are still on version 1." in held.stdout
    assert "Held: publication is paused" in held.stdout
    assert "Building int_" in held.stderr
    assert told.read_text() == "1"


MISTAKES_AND_READS = [
    (["run", "--now", "2026-03-02"], 2, "before the last recorded run"),
    (["withdraw", "events/typo.csv", "--reason", "wrong"], 1, "has the path"),
    (["run", "--now", "2999-01-01"], 2, "ahead of the real clock"),
    (["run", "--now", "tonight"], 2, "is not a time"),
    (["close", "2026-03", "--by", "ana"], 1, "sign"),
    (["backfill", "2026-03-02", "2026-03-01"], 2, "Give the earlier date first"),
    (["backfill", "1/3/26"], 2, "is not a date"),
    (["sql", "from fct_shipment"], 1, "fct_shipments"),
    (["sql", "from versions", "--version", "3"], 1, "The versions are 1 to 2"),
    (["sql", "drop view versions"], 1, "read-only"),
    (["demo"], 1, "is in use"),
    (["sql", "select 1"], 0, ""),
    (["status"], 0, ""),
    (["run", "--help"], 0, ""),
]
IN_ONE_PROCESS = """
import json, sys
from support.commands import waybill
for words in json.loads(sys.argv[1]):
    finished = waybill(*words, "--home", sys.argv[2])
    print(json.dumps([finished.returncode, finished.stdout, finished.stderr, list(sys.modules)]))
"""


def test_a_mistake_gets_its_cause_and_neither_it_nor_reading_waits_for_dagster_or_dbt(loaded):
    commands = json.dumps([words for words, _, _ in MISTAKES_AND_READS])
    script = [sys.executable, "-c", IN_ONE_PROCESS, commands, loaded.root]
    results = subprocess.run(script, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True).stdout

    for (words, status, message), result in zip(MISTAKES_AND_READS, results.splitlines(), strict=True):
        exit_status, stdout, stderr, modules = json.loads(result)
        assert (exit_status, bool(stdout)) == (status, status == 0), words
        assert message in stderr, words
        assert set(modules) & {"duckdb", "dagster", "dagster_dbt", "dbt"} == {"duckdb"}, words
    with open_writer(loaded.home, "the clock has not moved", moment("2026-03-03")):
        pass


def test_a_mistyped_home_is_not_created(tmp_path):
    assert "waybill init" in call(Site(Home(tmp_path / "typo")), "run", expect=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_the_ui_refuses_to_serve_other_machines_unasked(tmp_path):
    """There is no home, so nothing is served even where the refusal is missing."""
    site = Site(Home(tmp_path / "none"))
    assert "has no login" in call(site, "ui", "--host", "0.0.0.0", expect=2).stderr
    assert "waybill init" in call(site, "ui", "--host", "0.0.0.0", "--read-only", expect=2).stderr


def test_sql_prints_any_version_in_any_format_to_the_last_digit(loaded):
    query = "select shipment_id, event_date, carrier_id, revenue from fct_shipments order by event_date"
    assert call(loaded, "sql", query, "--format", "csv").stdout.splitlines() == [
        "shipment_id,event_date,carrier_id,revenue",
        '"S,1",2026-03-01,ACME,99999999999999.9999',
        "S2,2026-03-02,,",
    ]
    assert json.loads(call(loaded, "sql", query, "--format", "json", "--version", 1).stdout, parse_float=Decimal) == [
        {
            "shipment_id": "S,1",
            "event_date": "2026-03-01",
            "carrier_id": "ACME",
            "revenue": Decimal("99999999999999.9999"),
        }
    ]
    assert call(loaded, "sql", query).stdout.splitlines()[2].split() == [
        "S,1",
        "2026-03-01",
        "ACME",
        "99999999999999.9999",
    ]


@pytest.mark.long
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
    call(home, "run")

    assert home.rows("select rows_read, rows_quarantined from deliveries") == [(10_324, 4_126)]
    assert home.value("select count(*) from dim_carrier where is_inferred") == 55
    assert home.rows(
        "select count(*), count(distinct event_date), sum(carrier_cost), "
        "sum(carrier_cost) filter (year(event_date) = 2012) from fct_shipments"
    ) == [(6_198, 1_997, Decimal("68817849.41"), Decimal("11046320.65"))]
    assert len(open_ui(home).days()) == 1_997 + 366, "each day with facts, and the newest empty ones between"
