"""Follows the steps in docs/operating.md on a copy of the source, with a home that already has a version."""

import re
import shutil
from pathlib import Path

from support.homes import delivered

ROOT = Path(__file__).parents[2]


def test_the_documented_edits_add_a_delivered_column(home, tmp_path):
    home.deliver(
        "events/acme/a.csv",
        "shipment_id,event_type,event_timestamp,carrier_id,service_code\nS1,delivered,2026-03-01 10:00,A,express\n",
    )
    home.night("2026-03-02", events=[delivered("S2", "2026-03-01 10:00")])
    source = tmp_path / "source"
    for folder in ("platform", "dbt_project"):
        shutil.copytree(ROOT / folder, source / folder)
    edits = re.findall(r"^\| `(\S+)` \| `(.*service_code.*)` \|$", (ROOT / "docs/operating.md").read_text(), re.M)
    for path, addition in edits:
        model, text = addition.replace("service_code", "hub_id").rstrip(","), (source / path).read_text()
        assert text.count(model) == 1, path
        (source / path).write_text(text.replace(model, f"{addition} {model}"))
    edited = {"PYTHONPATH": str(source / "platform")}

    home.cli("reread", "acme", env=edited)

    query = "select shipment_id, service_code from fct_shipments order by all"
    assert home.rows(query) == [("S1", "express"), ("S2", None)]
    assert home.cli("sql", query, "--version", 1, "--format", "csv", env=edited).stdout.split()[1:] == ["S1,", "S2,"]
    home.cli("verify", env=edited)
