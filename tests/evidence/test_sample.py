import csv
import hashlib

import dagster as dg
import pytest

from support.evidence import ODD_ID, command, contents
from waybill.core.errors import UsageError, WaybillError
from waybill.evidence.sampling import write_sample
from waybill.orchestration import build_definitions

pytestmark = pytest.mark.slow

FILES = ["cost_lines.csv", "dim_carrier.csv", "fct_shipments.csv", "raw_events.csv"]


def cells(folder, file, *columns):
    with (folder / file).open(encoding="utf-8", newline="") as text:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(text)]


def ids(folder, file, column="shipment_id"):
    return {value for (value,) in cells(folder, file, column)}


def lot(seed, key):
    """The hash that snapshot_tools documents: of the seed and the key as a CSV line."""
    return hashlib.md5(",".join('"' + text.replace('"', '""') + '"' for text in (seed, key)).encode()).hexdigest()


@pytest.mark.parametrize(("size", "seed"), [(1, "0"), (3, "0"), (4, "it's {{ 1 }}")])
def test_the_files_hold_the_lowest_lots_whole_and_nothing_else(week, tmp_path, size, seed):
    write_sample(week.home, tmp_path, size, seed)
    facts = week.rows("select shipment_id, event_type, cast(carrier_key as varchar) from fct_shipments")
    drawn = set(sorted({row[0] for row in facts}, key=lambda key: lot(seed, key))[:size])

    assert sorted(file.name for file in tmp_path.iterdir()) == FILES
    written = cells(tmp_path, "fct_shipments.csv", "shipment_id", "event_type", "carrier_key")
    assert sorted(written) == sorted(row for row in facts if row[0] in drawn)
    assert sorted(cells(tmp_path, "dim_carrier.csv", "carrier_key")) == sorted({row[2:] for row in written})
    assert ids(tmp_path, "raw_events.csv") == drawn
    assert ids(tmp_path, "cost_lines.csv") == drawn & {"S1"}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_current_raw_rows_are_the_facts_of_the_version_whatever_came_later(week, tmp_path, version):
    write_sample(week.home, tmp_path, 100, version=version)
    columns = ("shipment_id", "event_type", "event_timestamp", "revenue")
    current = [row[1:] for row in cells(tmp_path, "raw_events.csv", "fate", *columns) if row[0] == "current"]
    assert sorted(current) == sorted(cells(tmp_path, "fct_shipments.csv", *columns))
    assert len(current) == week.value("select count(*) from fct_shipments", version=version)
    assert ODD_ID in ids(tmp_path, "raw_events.csv")
    assert "events/acme/0305.csv" not in ids(tmp_path, "raw_events.csv", "path")
    billed = [amount for key, amount in cells(tmp_path, "cost_lines.csv", "shipment_id", "amount") if key == "S1"]
    assert billed == (["4.0000", "1.0000"] if version == 1 else ["6.0000"])


def test_the_command_repeats_its_bytes_and_leaves_the_home_alone(week, tmp_path):
    before = contents(week)
    for name in ("one", "it's [two]"):
        assert "has only 6 shipments" in command(week, "sample", "--shipments", 9, "--out", tmp_path / name)
    for file in FILES:
        assert (tmp_path / "one" / file).read_bytes() == (tmp_path / "it's [two]" / file).read_bytes()
    assert contents(week) == before


def test_a_folder_in_the_inbox_a_file_or_an_empty_home_is_refused(week, home, tmp_path):
    with pytest.raises(UsageError, match="in the inbox"):
        write_sample(week.home, week.home.inbox / "events" / "sample", 1)
    with pytest.raises(UsageError, match="is a file"):
        write_sample(week.home, week.home.settings_file, 1)
    with home.session("2026-03-01"):
        pass
    with pytest.raises(WaybillError, match="Nothing is published"):
        write_sample(home.home, tmp_path / "out", 1)
    assert not (tmp_path / "out").exists()


def test_the_asset_takes_settings_and_stays_out_of_the_nightly_job(own_week, tmp_path):
    definitions = build_definitions(own_week.home)
    key = dg.AssetKey("sample")
    assert key not in definitions.resolve_job_def("nightly_load").asset_layer.executable_asset_keys
    result = dg.materialize(
        [definitions.resolve_assets_def(key)],
        run_config={"ops": {"sample": {"config": {"shipments": 2, "seed": 7, "version": 1, "out": "extract"}}}},
    )
    assert result.asset_materializations_for_node("sample")[0].metadata["shipments"].value == 2
    write_sample(own_week.home, tmp_path / "direct", 2, "7", 1)
    for file in FILES:
        assert (own_week.root / "extract" / file).read_bytes() == (tmp_path / "direct" / file).read_bytes()
