"""The definitions, run as the UI and the schedule run them."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from support.homes import carrier, delivered
from support.ui import FACT, days_of, failure, materialized, steps_of, values
from waybill import finance
from waybill.operations import on_call
from waybill.warehouse.writer import writer_lock

BLOCKING = {"duplicate_keys", "null_foreign_keys", "carrier_ranges", "conservation"}
STEPS = {
    "raw_events": "landing",
    "snap_reports": "reports",
    "snap_carriers": "carriers",
    "stg_carriers": "carriers",
    "candidate_version": "facts",
    "dim_carrier": "publication",
    "fct_shipments": "publication",
    "published_version": "publication",
    "reconciliation": "finance",
}
SETTINGS = 'start_date = 2026-02-01\ntimezone = "Europe/Berlin"\n'
HEADER = "shipment_id,event_type,event_timestamp,carrier_id,revenue\n"
HALF_UNREADABLE = HEADER + "S7,delivered,2026-03-01 12:00,ACME,7\nS8,delivered,never,ACME,8\n"


def one_version(site):
    site.configure(SETTINGS)
    events = [delivered("S1", "2026-03-01 10:00", revenue=10, cost=6), delivered("S2", "2026-02-20 10:00", revenue=20)]
    site.night("2026-03-02", events, [carrier("ACME", "Acme")])


@pytest.fixture
def ui(prepared, tmp_path, open_ui):
    return open_ui(prepared(one_version, tmp_path))


def test_the_graph_leads_from_the_inbox_to_finance_and_its_checks_are_on_assets_that_users_know(ui):
    graph = ui.graph
    nodes = {node.key.to_user_string(): node for node in graph.asset_nodes}

    def ancestors(name):
        return {key.to_user_string() for key in graph.get_ancestor_asset_keys(dg.AssetKey(name))}

    assert {"raw_carriers", "snap_carriers", "stg_carriers"} <= ancestors("dim_carrier")
    assert {"raw_events", "snap_carriers"} <= ancestors("fct_shipments")
    assert {"fct_shipments", "published_version", "raw_costs"} <= ancestors("reconciliation")
    assert {"raw_reports", "snap_reports"} <= ancestors("report_keys")
    assert "published_version" not in ancestors("report_keys")
    assert [name for name, node in nodes.items() if node.partitions_def] == ["fct_shipments"]
    assert [name for name, node in nodes.items() if not (node.description and node.is_materializable)] == []
    assert "event_date" in [column.name for column in nodes["fct_shipments"].metadata["dagster/column_schema"].columns]

    assert {key.name for key in graph.asset_check_keys if graph.get_check_spec(key).blocking} == BLOCKING
    placed = {key.name: key.asset_key.to_user_string() for key in graph.asset_check_keys}
    assert [placed[name] for name in ("quarantine_rate", "carrier_ranges", "row_count_variance")] == [
        *("raw_events", "dim_carrier", "fct_shipments")
    ]
    assert [name for name in nodes if name.startswith(("int_", "stg_"))] == ["stg_carriers"]
    assert {node.group_name for node in nodes.values()} == {"warehouse"}
    assert len(graph.toposorted_asset_keys_by_level) <= 8, "a laptop shows no nodes of a much wider graph"
    assert {"daily_revenue", "ledger", "deliveries"} <= nodes.keys()
    assert dg.AssetKey("ledger") not in ui.definitions.resolve_job_def("nightly_load").asset_layer.executable_asset_keys
    assert {name: nodes[name].assets_def.op.name.removeprefix("waybill_") for name in STEPS} == STEPS


@pytest.mark.slow
def test_a_night_records_the_days_that_it_changed_and_a_quiet_one_turns_nothing_green(ui, monkeypatch):
    late = [delivered("S3", "2026-02-10 10:00", revenue=3), delivered("S1", "2026-03-01 10:00", revenue=11, cost=6)]
    ui.site.deliver("events/late.csv", late)
    ui.site.deliver("events/half.csv", HALF_UNREADABLE)
    ui.site.deliver("carriers/more.csv", [carrier("BETA", "Beta")])
    schedule = ui.definitions.resolve_schedule_def("nightly")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 1 * * *", "Europe/Berlin")
    tick = dg.build_schedule_context(
        scheduled_execution_time=datetime(2026, 3, 3, 1, tzinfo=ZoneInfo("Europe/Berlin")),
        repository_def=ui.definitions.get_repository_def(),
    )
    [request] = schedule.evaluate_tick(tick).run_requests
    calls = []
    real = finance.refresh
    monkeypatch.setattr(finance, "refresh", lambda writer: calls.append(ui.site.version) or real(writer))

    night = ui.launch("nightly_load", partition_key=request.partition_key, tags=request.tags)

    assert ui.ending(night) == (True, "published")
    assert steps_of(night) == ["landing", "reports", "carriers", "facts", "publication", "finance", "files"]
    assert calls == [2], "readers have the version once its step is reported, and the books are reconciled once"
    assert ui.site.value("select count(*) from control.runs where contains(command, ?)", night.run_id) == 1
    assert days_of(night) == [str(date(2026, 2, 10) + timedelta(days)) for days in range(20)]
    assert ui.latest("snap_carriers")["unique_id"] == "snapshot.waybill.snap_carriers"
    assert {"daily_revenue", "ledger", "deliveries"} <= set(materialized(night))
    said = {entry.user_message.partition(" in ")[0]: entry.timestamp for entry in ui.instance.all_logs(night.run_id)}
    first, later = said["dbt: int_shipment_changes, success"], said["dbt: conservation, pass"]
    assert first < later < ui.instance.get_latest_materialization_event(dg.AssetKey("candidate_version")).timestamp
    assert values(ui.check("conservation").metadata)["unique_id"] == "test.waybill.conservation"
    assert [ui.latest("fct_shipments")[name] for name in ("dagster/row_count", "revenue")] == [4, 41.0]
    figures = ("dagster/row_count", "revenue", "carrier_cost", "version", "rows_changed")
    assert [ui.day("2026-03-01")[name] for name in figures] == [2, 18.0, 6.0, 2, {"correction": 1, "late": 1, "new": 1}]
    assert [ui.day("2026-02-28")[name] for name in figures] == [0, 0.0, 0.0, 2, {}]
    assert sorted(each.asset_check_key for each in night.get_asset_check_evaluations()) == sorted(
        ui.graph.asset_check_keys
    )

    assert "2026-03-02" not in ui.days(), "its file has not come"

    quiet = ui.night("2026-03-01")

    assert ui.ending(quiet) == (True, "unchanged")
    assert days_of(quiet) == ["2026-03-01"]
    assert ui.unsynced() == {}
    assert [ui.check(name).passed for name in ("late_events", "quarantine_rate", "conservation")] == [
        False,
        False,
        True,
    ]
    shown = values(ui.check("late_events").metadata)
    assert (shown["dates"], shown["carriers"]) == ("2026-02-10, 2026-03-01", "ACME")
    assert "launch the job `withdraw` for events/half.csv" in ui.check("quarantine_rate").description
    assert "waybill " not in " ".join(ui.graph.get_check_spec(key).description for key in ui.graph.asset_check_keys)


@pytest.mark.slow
def test_a_refused_file_makes_the_load_partial_until_it_is_mended_and_a_pause_shows(ui):
    ui.site.deliver("events/good.csv", [delivered("S3", "2026-03-01 11:00")])
    ui.site.deliver("costs/wrong.csv", "carrier_id\nACME\n")

    night = ui.night("2026-03-02")

    assert (ui.ending(night), ui.site.version) == ((False, "partial"), 2)
    cause = "costs/wrong.csv was refused: it lacks the required columns"
    assert ui.reason(night).startswith(cause)
    assert cause in failure(night)
    assert cause in ui.check("files_loaded", "raw_costs").description
    assert [ui.check("files_loaded", name).passed for name in ("raw_costs", "raw_events")] == [False, True]
    assert {"published_version", "reconciliation", "report_keys"} <= set(materialized(night))
    assert ui.days()["2026-03-02"] == "FAILED"

    assert ui.act("pause", reason="month end", by="ana").success
    paused = ui.check("not_paused")
    assert not paused.passed
    assert "by ana" in paused.description and "month end" in paused.description
    (ui.site.home.inbox / "costs/wrong.csv").unlink()
    mended = ui.night("2026-03-02")
    assert ui.ending(mended) == (True, "unchanged")
    assert "month end" in ui.reason(mended)
    assert "2026-03-02" not in ui.days()
    assert ui.unsynced() == {}

    with ui.site.session() as writer:
        on_call.resume(writer)
    seen = ui.definitions.resolve_sensor_def("load_watch")(dg.build_sensor_context(instance=ui.instance))
    assert [(each.check_name, each.passed) for each in seen.asset_events] == [("not_paused", True)]


@pytest.mark.slow
def test_an_error_in_a_step_finishes_the_run_and_frees_the_home(ui, monkeypatch):
    ui.site.deliver("events/good.csv", [delivered("S3", "2026-03-01 11:00")])
    monkeypatch.setattr("waybill.transform.dbt_runner.build", lambda *_: 1 / 0)

    night = ui.night("2026-03-01")

    assert (ui.ending(night), steps_of(night)[-1], ui.site.version) == ((False, "failed"), "facts", 1)
    assert "raw_events" in materialized(night) and "candidate_version" not in materialized(night)
    with writer_lock(ui.site.home, on_wait=pytest.fail):
        assert ui.site.value("select arg_max(outcome, run_id) from control.runs") == "failed"


def test_a_run_that_is_terminated_between_two_pieces_of_work_says_so(ui, monkeypatch):
    def terminate(report, context, *_):
        context.instance.report_run_canceling(context.run)
        raise dg.DagsterExecutionInterruptedError

    monkeypatch.setattr("waybill.orchestration.events.Report.events", terminate)
    run = ui.materialize("raw_events")

    assert (ui.ending(run), ui.reason(run)) == ((False, "failed"), "it was stopped")


@pytest.mark.slow
def test_a_held_night_fails_with_its_cause_and_the_jobs_withdraw_restore_and_accept_settle_it(ui):
    ui.site.configure(SETTINGS + 'checks.quarantine_rate.severity = "hold"')
    ui.site.deliver("events/half.csv", HALF_UNREADABLE)

    held = ui.night("2026-02-27")
    assert ui.ending(held) == (False, "held")
    assert "Publication is held: quarantine_rate failed" in failure(held)
    assert "launch the job `withdraw` for events/half.csv" in failure(held)
    assert "published_version" not in materialized(held)
    assert ui.days() == {"2026-02-27": "FAILED"}
    assert "This holds publication" in ui.check("quarantine_rate").description

    refused = ui.act("withdraw", file="events/typo.csv", reason="wrong")
    assert ui.ending(refused) == (False, "failed")
    assert "No file has the path or id events/typo.csv" in failure(refused)

    assert ui.ending(ui.act("withdraw", file="events/half.csv", reason="wrong")) == (True, "unchanged")
    assert ui.check("quarantine_rate").passed
    assert set(ui.days().values()) == {"MATERIALIZED"}

    assert ui.ending(ui.act("restore", file="events/half.csv")) == (False, "held")
    assert not ui.check("quarantine_rate").passed
    assert ui.ending(ui.act("accept", by="ana", reason="one row is no loss")) == (True, "published")
    waived = ui.check("quarantine_rate")
    assert waived.passed
    assert waived.description.startswith("Waived by ana: one row is no loss.")
    assert ui.day("2026-03-01")["dagster/row_count"] == 2


@pytest.mark.long
@pytest.mark.slow
def test_an_empty_home_can_be_materialized_whole_or_one_asset_at_a_time_in_any_order(home, open_ui):
    ui = open_ui(home)
    everything = ui.materialize()
    assert ui.ending(everything) == (True, "unchanged")
    assert home.value("select max(command) from control.runs").startswith("dagster nightly_load ")

    home.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00")])
    for name in ("daily_revenue", "raw_events", "snap_carriers"):
        result = ui.materialize(name)
        assert (ui.ending(result), materialized(result)) == ((True, None), [name])
    assert ui.ending(ui.materialize("published_version")) == (True, "published")
    assert not {"daily_revenue", "ledger", "statement"} & {name for name, _ in ui.unsynced()}
    assert home.value("select max(run_id) from control.check_results where check_name = 'conservation'") == home.value(
        "select run_id from published.versions"
    )

    ui.reload()
    assert ui.graph.get(FACT).partitions_def.get_first_partition_key() == "2026-03-01"
    days = {"dagster/asset_partition_range_start": "2026-03-01", "dagster/asset_partition_range_end": "2026-03-02"}
    assert ui.ending(ui.materialize("fct_shipments", tags=days)) == (True, "unchanged")
    assert (ui.days(), ui.day("2026-03-01")["dagster/row_count"]) == ({"2026-03-01": "MATERIALIZED"}, 1)
    assert home.rows_by_date() == {"2026-03-01": 1}


@pytest.mark.slow
def test_a_question_fails_files_loaded_until_the_job_answer_publishes_its_file(ui):
    scans = "S5,picked_up,2026-03-02 02:00,ACME,4\nS5,delivered,2026-03-02 09:00,ACME,4\n"
    ui.site.deliver("events/scans.csv", HEADER + scans)

    assert ui.ending(ui.night("2026-03-02")) == (False, "partial")
    asked = ui.check("files_loaded", "raw_events")
    assert not asked.passed
    assert "events/scans.csv can't load until question 1 (billable_events) is answered" in asked.description
    assert "Launch the job `answer` with question_id 1" in asked.description
    assert ui.check("files_loaded", "raw_costs").passed

    assert ui.ending(ui.act("answer", question_id=1, answer="delivered", by="on call")) == (True, "published")
    assert ui.check("files_loaded", "raw_events").passed
    assert ui.site.value("select sum(revenue) from fct_shipments") == 34
