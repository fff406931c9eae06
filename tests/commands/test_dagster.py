"""The definitions, run as the UI and the schedule run them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from support.homes import delivered
from waybill.orchestration import build_definitions
from waybill.orchestration.launching import open_instance

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
BLOCKING = {"duplicate_keys", "null_foreign_keys", "carrier_ranges", "conservation"}


def one_version(site):
    site.night("2026-03-02", events=[delivered("S1", "2026-03-01 10:00"), delivered("S2", "2026-02-20 10:00")])


@pytest.fixture
def loaded(prepared, tmp_path):
    return prepared(one_version, tmp_path)


def execute(site, job="nightly_load", assets=None, **options):
    job = build_definitions(site.home).resolve_job_def(job)
    if assets:
        job = job.get_subset(asset_selection={dg.AssetKey(name) for name in assets})
    return job.execute_in_process(run_config=QUIET, raise_on_error=False, **options)


def partitions(result):
    materializations = (event.materialization for event in result.get_asset_materialization_events())
    return sorted(each.partition for each in materializations if each.asset_key == dg.AssetKey("fct_shipments"))


def test_the_graph_leads_from_raw_through_the_snapshot_and_the_fact_to_finance(home):
    graph = build_definitions(home.home).resolve_asset_graph()
    nodes = {node.key.to_user_string(): node for node in graph.asset_nodes}

    def ancestors(name):
        return {key.to_user_string() for key in graph.get_ancestor_asset_keys(dg.AssetKey(name))}

    assert {"raw_carriers", "snap_carriers", "stg_carriers"} <= ancestors("dim_carrier")
    assert {"raw_events", "dim_carrier", "shipment_changes"} <= ancestors("fct_shipments")
    assert {"fct_shipments", "published_version", "raw_costs"} <= ancestors("reconciliation")
    assert {"raw_reports", "snap_reports"} <= ancestors("report_keys")
    assert "published_version" not in ancestors("report_keys")
    assert [name for name, node in nodes.items() if node.partitions_def] == ["fct_shipments"]
    assert [name for name, node in nodes.items() if not (node.description and node.is_materializable)] == []
    assert {key.name for key in graph.asset_check_keys if graph.get_check_spec(key).blocking} == BLOCKING


def test_the_nightly_run_is_for_yesterday_and_records_just_the_other_dates_that_it_changed(loaded):
    loaded.configure('timezone = "Europe/Berlin"')
    loaded.run("2026-03-02 02:00")
    loaded.deliver("events/late.csv", [delivered("S3", "2026-02-10 10:00"), delivered("S4", "2026-03-02 10:00")])
    definitions = build_definitions(loaded.home)
    schedule = definitions.resolve_schedule_def("nightly")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 1 * * *", "Europe/Berlin")
    context = dg.build_schedule_context(
        scheduled_execution_time=datetime(2026, 3, 3, 1, tzinfo=ZoneInfo("Europe/Berlin")),
        repository_def=definitions.get_repository_def(),
    )
    [request] = schedule.evaluate_tick(context).run_requests

    result = execute(loaded, partition_key=request.partition_key, tags=request.tags)

    assert result.success
    assert partitions(result) == ["2026-02-10", "2026-03-02"]
    checks = sorted(evaluation.check_name for evaluation in result.get_asset_check_evaluations())
    assert checks == sorted(key.name for key in definitions.resolve_asset_graph().asset_check_keys)
    assert loaded.version == 2


def test_a_backfill_of_30_days_is_one_run_in_the_history_and_makes_no_version(loaded):
    assert "no new version" in loaded.cli("backfill", "2026-02-01", "2026-03-02").stdout
    with open_instance(loaded.home) as instance:
        [run] = instance.get_runs()
        assert run.is_success
        assert len(instance.get_materialized_partitions(dg.AssetKey("fct_shipments"))) == 30


def test_after_a_failed_check_the_publish_asset_refuses_even_alone(loaded):
    with loaded.private() as warehouse:
        warehouse.execute("insert into analytics.fct_shipments from analytics.fct_shipments where shipment_id = 'S1'")
    loaded.deliver("events/again.csv", [delivered("S1", "2026-03-01 10:00"), delivered("S3", "2026-03-02 10:00")])

    result = execute(loaded, partition_key="2026-03-02")
    [failed] = [each for each in result.get_asset_check_evaluations() if not each.passed and each.blocking]
    assert failed.check_name == "duplicate_keys"
    assert (failed.metadata["dates"].value, failed.metadata["carriers"].value) == (["2026-03-01"], ["ACME"])
    assert not result.success

    [failure] = execute(loaded, assets=["published_version"]).get_step_failure_events()
    assert "duplicate_keys failed" in failure.step_failure_data.error.message
    assert loaded.version == 1


def test_assets_may_be_materialized_alone_in_any_order_even_in_an_empty_home(home):
    home.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00")])
    for name in ("daily_revenue", "raw_events", "snap_carriers"):
        result = execute(home, assets=[name])
        assert result.success
        assert [event.asset_key.to_user_string() for event in result.get_asset_materialization_events()] == [name]
    assert not execute(home, assets=["published_version"]).success

    assert execute(home, assets=["fct_shipments"], partition_key="2026-03-01").success
    assert home.version == 0
    assert execute(home, partition_key="2026-03-01").success
    assert home.rows_by_date() == {"2026-03-01": 1}


def test_a_backfill_that_dagster_splits_around_the_fact_reaches_the_gate_checked(loaded):
    loaded.deliver("events/late.csv", [delivered("S3", "2026-02-10 10:00")])
    backfill = {"dagster/backfill": "split"}
    days = {"dagster/asset_partition_range_start": "2026-02-01", "dagster/asset_partition_range_end": "2026-02-03"}

    assert execute(loaded, assets=["raw_events", "stg_event_readings", "int_delivered_amounts"], tags=backfill).success
    assert execute(loaded, assets=["fct_shipments"], tags=backfill | days).success
    assert execute(loaded, assets=["int_member_days", "daily_revenue", "published_version"], tags=backfill).success
    assert loaded.version == 2
