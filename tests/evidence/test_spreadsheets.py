"""In a file that is written for people, text stays text and numbers stay numbers."""

import csv
import zipfile

import pytest

from support.evidence import command
from support.homes import carrier, delivered

IDS = ["+1+1", "-1+1", "-7", "=1+1", "@SUM(A1)", "a=1"]
AS_TEXT = ["'+1+1", "'-1+1", "-7", "'=1+1", "'@SUM(A1)", "a=1"]
QUERY = "select shipment_id as \"=id\", revenue, chr(9) || 1 as tab, ' =1' as padded from fct_shipments order by 1"


def odd_ids(site):
    events = [delivered(each, "2026-03-01 10:00", revenue="-2.5") for each in IDS]
    site.night("2026-03-02", events, [carrier("ACME", "=cmd")])


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(odd_ids, tmp_path)


def column(file, name):
    with file.open(newline="", encoding="utf-8") as text:
        return [row[name] for row in csv.DictReader(text)]


def test_an_export_has_no_formula_and_standard_output_is_exact(site, tmp_path):
    assert "Wrote 6 rows" in command(site, "sql", QUERY, "--out", file := tmp_path / "rows.csv")
    assert column(file, "'=id") == AS_TEXT
    assert [column(file, name)[0] for name in ("revenue", "tab", "padded")] == ["-2.5000", "'\t1", "' =1"]

    printed = command(site, "sql", QUERY, "--format", "csv").splitlines()
    assert [line.split(",")[0] for line in printed] == ["=id", *IDS]

    command(site, "sql", "select '=1+1' as \"=a\", '<r><f>1</f></r>'", "--out", tmp_path / "rows.xlsx")
    with zipfile.ZipFile(tmp_path / "rows.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert "<f>" not in sheet


def test_a_sample_has_no_formula(site, tmp_path):
    command(site, "sample", "--shipments", 9, "--out", tmp_path)
    for name in ("fct_shipments.csv", "raw_events.csv"):
        assert column(tmp_path / name, "shipment_id") == AS_TEXT
        assert set(column(tmp_path / name, "revenue")) == {"-2.5000"}
    assert column(tmp_path / "dim_carrier.csv", "carrier_name") == ["'=cmd"]
