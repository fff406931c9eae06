"""Waybill among a team's own Dagster definitions, and as sources of its own dbt project."""

import subprocess
import sys

import dagster as dg
import pytest
import yaml

from support.homes import Site, delivered
from support.ui import QUIET, materialized
from waybill.definitions import build

pytestmark = pytest.mark.slow


def theirs():
    @dg.asset(required_resource_keys={"warehouse"})
    def dim_carrier(context):
        return dg.MaterializeResult(metadata={"warehouse": context.resources.warehouse})

    return dg.Definitions(
        assets=[dim_carrier],
        jobs=[dg.define_asset_job("nightly_load", [dim_carrier])],
        resources={"warehouse": "theirs"},
        executor=dg.multiprocess_executor,
    )


@pytest.mark.long
def test_two_homes_one_of_them_from_yaml_load_beside_a_teams_own_definitions(tmp_path):
    sites = {name: Site.create(tmp_path / name) for name in ("eu", "us")}
    for rows, site in enumerate(sites.values(), 1):
        site.configure("start_date = 2026-03-01")
        site.deliver("events/a.csv", [delivered(f"S{n}", "2026-03-01 10:00") for n in range(rows)])
    sites["us"].deliver("costs/wrong.csv", "carrier_id\nACME\n")
    component = tmp_path / "defs.yaml"
    attributes = {"home": str(sites["us"].root), "key_prefix": "us"}
    component.write_text(yaml.safe_dump({"type": "waybill.WaybillComponent", "attributes": attributes}))

    merged = dg.Definitions.merge(theirs(), build(str(sites["eu"].root), "eu"), from_yaml(component))

    dg.Definitions.validate_loadable(merged)
    merged.resolve_implicit_global_asset_job_def()
    with dg.DagsterInstance.ephemeral() as instance:
        eu, us = (
            merged.resolve_job_def(f"{name}_nightly_load").execute_in_process(
                QUIET, instance, "2026-03-01", raise_on_error=False
            )
            for name in sites
        )
        assert merged.resolve_job_def("nightly_load").execute_in_process(QUIET, instance).success
        pause = {"ops": {"pause": {"config": {"reason": "month end"}}}}
        assert merged.resolve_job_def("eu_pause").execute_in_process(QUIET | pause, instance).success
    assert eu.success
    assert {"eu/dim_carrier", "eu/published_version"} <= set(materialized(eu))
    assert "launch the job `us_nightly_load`" in us.get_step_failure_events()[0].step_failure_data.error.message
    assert [site.rows_by_date() for site in sites.values()] == [{"2026-03-01": 1}, {"2026-03-01": 2}]
    assert [site.value("select count(*) from control.pause") for site in sites.values()] == [1, 0]

    [source] = yaml.safe_load(sites["eu"].cli("sources-yml").stdout)["sources"]
    tables = {table["name"]: table for table in source["tables"]}
    assert (source["database"], source["schema"]) == ("waybill", "main")
    assert {"fct_shipments", "dim_carrier", "ledger"} <= tables.keys()
    assert {"name": "revenue", "description": "Their revenue.", "data_type": "decimal(38,4)"} in (
        tables["daily_revenue"]["columns"]
    )


def from_yaml(file):
    from dagster.components.testing import create_defs_folder_sandbox

    with create_defs_folder_sandbox() as sandbox:
        folder = sandbox.defs_folder_path / "shipments"
        folder.mkdir()
        (folder / file.name).write_bytes(file.read_bytes())
        with sandbox.load_component_and_build_defs(defs_path=folder) as (_, definitions):
            return definitions


def test_importing_waybill_is_light_and_importing_build_makes_no_home(tmp_path):
    program = "import sys, waybill; assert 'dagster' not in sys.modules; from waybill.definitions import build"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
