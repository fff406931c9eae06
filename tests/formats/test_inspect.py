"""`waybill inspect` shows a reading and settings to start from, and leaves nothing behind."""

import json
import tomllib

import pytest
import typer
from typer.testing import CliRunner

from formats.files import events, interchange
from waybill.cli.inspect import inspect, presets
from waybill.core.errors import UsageError


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def run(tmp_path, home):
    app = typer.Typer()
    app.command()(inspect)

    def run(content, *arguments, path=tmp_path / "it's [a]*{b}.csv"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
        return CliRunner().invoke(app, [str(path), "--home", str(home), *arguments])

    return run


def block(result):
    return result.stdout.partition("# For waybill.toml\n")[2]


def save(home, settings):
    home.mkdir(exist_ok=True)
    (home / "waybill.toml").write_text(settings, encoding="utf-8")


def test_it_shows_the_form_the_rows_and_the_quarantine_without_making_a_home(run, home):
    result = run(events(["14.03.2025 10:00", "\x1b[2Jsoon"], ["1,5"], ";"), "--source", "acme")
    assert result.exit_code == 0
    assert "would load as events: 3 rows, 1 quarantined." in result.stdout
    assert '";"' in result.stdout and "2025-03-14 10:00:00" in result.stdout
    assert 'as line 3: event_timestamp "?[2Jsoon" is not a readable time' in result.stdout
    assert tomllib.loads(block(result)) == {"sources": {"acme": {"decimal": ",", "timestamp_format": "%d.%m.%Y %H:%M"}}}
    assert not home.exists()


def test_the_block_for_a_file_with_other_names_makes_it_load(run, home):
    content = 'Tracking "No" \\,Status,Scan time,Carrier\n007,DL,2025-03-01 10:00,A\n'
    source = ["--source", '../a "b"']
    refused = run(content, *source)
    assert refused.exit_code == 1 and "lacks the required columns" in refused.stderr
    save(home, block(refused))
    loaded = run(content, *source)
    assert "1 row, 0 quarantined" in loaded.stdout
    assert tomllib.loads(block(loaded)) == tomllib.loads(block(refused))


def test_an_ambiguous_file_gets_each_choice_as_a_comment(run):
    result = run(events(["03/04/2025 1:00 PM"]))
    assert result.exit_code == 1
    assert block(result).splitlines()[2:] == [
        '# timestamp_format = "%d/%m/%Y %I:%M %p"',
        '# timestamp_format = "%m/%d/%Y %I:%M %p"',
    ]


def test_a_file_in_the_inbox_is_read_under_its_sources_settings(run, home):
    save(home, '[sources.acme]\ntimestamp_format = "%d/%m/%Y"\nevent_types = { "D L" = "x" }\nnull_values = ["-"]\n')
    result = run(events(["03/04/2025"]), path=home / "inbox/events/acme/a.csv")
    assert "2025-04-03" in result.stdout
    assert tomllib.loads(block(result)) == tomllib.loads((home / "waybill.toml").read_text())


def test_the_feed_is_told_from_the_columns_unless_it_is_named(run):
    costs = "carrier_id,event_date,amount\nA,2025-03-01,1\n"
    assert "would load as costs" in run(costs).stdout
    assert "lacks the required column carrier_name" in run(costs, "--feed", "carriers").stderr
    assert "as a report: 1 row, 0 short or long" in run(costs, "--feed", "reports").stdout
    assert isinstance(run(costs, "--feed", "costs", "--source", "acme").exception, UsageError)


def test_it_proposes_what_a_document_a_headerless_file_and_a_split_time_need(run, home):
    scans = [{"status": "x", "datetime": "2025-03-01T10:00:00Z"}]
    document = json.dumps({"parcels": [{"fees": [{"a": 1}] * 3, "scans": scans, "tracking_no": 1, "carrier": "A"}]})
    split = "Tracking,Status,Scan Date,Scan Time,Carrier\n1,x,2025-03-01,1000,A\n"
    for content in (document, split):
        save(home, "")
        save(home, block(run(content)))
        assert "2025-03-01 10:00:00" in run(content).stdout
    save(home, "")
    result = run("1Z1,2025-03-01,14.20\n", path=home / "inbox/costs/ups/a.csv")
    source = {"header": False, "columns": {"event_date": "column2"}}
    assert tomllib.loads(block(result)) == {"sources": {"costs/ups": source}}
    assert "column3  14.20" in result.stdout


def test_it_lists_ignored_columns_and_questions_and_tells_an_x12_files_feed(run):
    result = run("carrier_id,event_date,amount,Note,Voided\nA,2025-03-01,1,x,yes\n")
    assert "Ignored columns: Note, Voided" in result.stdout and "would wait for an answer" in result.stdout
    assert 'the question ignored_column about "Voided":\n  line 2 has "yes"' in result.stdout
    result = run("carrier_id,event_date,amount\nA,soon,1\n")
    assert (
        result.exit_code == 1 and "row" in result.stderr and "be used" in result.stderr and "as line 2" in result.stdout
    )
    result = run(interchange(["210", "B3**I*S*PP**20250321*30****A", "L1*1***30"]))
    assert "would load as costs" in result.stdout and "X12 210" in result.stdout


@pytest.mark.parametrize(
    ("names", "amount"),
    [
        ("Charge", "Charge"),
        ("Original Amount Due,Net Charge Amount,Item Charge Amount,Item Charge Amount", "Net Charge Amount"),
        ("Charge (CAD)", None),
        ("amount_eur", None),
        ("Amount Cents", None),
        ("Invoice Amount", None),
        ("Freight Charge,Handling Charge", None),
        ("Line Type,Charge", None),
        ("Debit/Credit,Charge", None),
        ("Cost Center,Charge Code", None),
    ],
)
def test_it_maps_money_only_where_nothing_casts_doubt_on_it(run, names, amount):
    result = run(f"carrier_id,event_date,{names}\n", "--feed", "costs")
    assert tomllib.loads(block(result))["sources"]["costs"].get("columns", {}).get("amount") == amount
    assert "CAD" not in block(result)


def guessed(result):
    [source] = tomllib.loads(block(result))["sources"].values()
    return source.get("columns", {}) | source.get("expressions", {})


def test_it_prefers_a_scans_fields_to_its_shipments_and_shows_the_rows_that_its_guess_gives(run, home):
    scans = [{"date": "2026-03-30", "time": "15:00:00", "typeCode": "PU"}]
    scans.append({"date": "2026-04-01", "time": "02:00:00", "typeCode": "OK"})
    shipment = {"trackingNo": "2500000033", "status": "delivered", "timestamp": "2026-03-30T10:00:00", "events": scans}
    save(home, 'timezone = "America/Chicago"')
    result = run(json.dumps({"shipments": [shipment]}))
    assert guessed(result) == {
        "shipment_id": "shipments.trackingNo",
        "event_type": "shipments.events.typeCode",
        "event_timestamp": """"shipments.events.date" || ' ' || "shipments.events.time\"""",
    }
    assert ["2", "2500000033", "ok", "2026-04-01", "07:00:00", "?", "2026-04-01"] in map(
        str.split, result.stdout.split("\n")
    )


def test_it_judges_a_column_by_its_values_and_says_when_it_cannot_tell(run):
    result = run(
        "Tracking,Ref,Status Date,Status,Estimated Date,Carrier Tracking URL,Freight Charge,Cost\n"
        "yes,1Z999AA10123456784,2026-03-14 10:00,DL,2026-03-15,https://example.com/1,prepaid,7.50\n"
    )
    assert guessed(result) == {
        "shipment_id": "Ref",
        "event_type": "Status",
        "event_timestamp": "Status Date",
        "carrier_cost": "Cost",
    }
    result = run("Parcel,Status,Ship Date,Delivery Date\nP1,DL,2026-03-14,2026-03-16\n")
    assert "event_timestamp" not in guessed(result) and "can't show the rows" in result.stdout
    assert "can't tell which column is event_timestamp" in block(result) and 'such as "2026-03-16"' in block(result)


def test_it_names_the_preset_that_a_file_fits(run):
    result = run("PARCELNO;SCAN_CODE;DEPOT_CODE;EVENT_DATE_TIME\n1;13;7;20260314100000\n")
    assert result.exit_code == 0 and " delivered " in result.stdout and 'preset = "dpd-status"' in block(result)
    app = typer.Typer()
    app.command()(presets)
    assert "dpd-status" in CliRunner().invoke(app, []).stdout
