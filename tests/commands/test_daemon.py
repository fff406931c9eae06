"""One `waybill ui`, with its real daemon, asked through its web server for what the UI's buttons ask."""

import socket
import subprocess
import time
from contextlib import suppress

import dagster as dg
import pytest
import requests
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.events import StepMaterializationData
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, ScheduleInstigatorData

from support.homes import WAYBILL, carrier, delivered
from support.ui import Ui, write
from waybill.operations import pipeline
from waybill.orchestration.launching import open_instance

pytestmark = pytest.mark.slow

HOUR = 3600
LOCATION, REPOSITORY = "waybill.definitions", "__repository__"
VERSION = dg.AssetKey("published_version")


class Service(Ui):
    def __init__(self, site, instance, port, log):
        super().__init__(site, instance)
        self.url, self.log = f"http://127.0.0.1:{port}/graphql", log

    def wait_for(self, condition):
        """Far longer than it takes, so that a busy machine does not fail the test."""
        deadline = time.monotonic() + 600
        while not (found := condition()):
            assert time.monotonic() < deadline, self.log.read_text()[-5000:]
            time.sleep(1)
        return found

    def mutate(self, name, kind, argument, parameters, answer):
        def post():
            query = f"mutation($p: {kind}!) {{ {name}({argument}: $p) {{ __typename {answer} }} }}"
            with suppress(requests.ConnectionError), requests.Session() as session:
                session.trust_env = False
                return session.post(self.url, json={"query": query, "variables": {"p": parameters}}).json()

        return self.wait_for(post)["data"][name]

    def start(self, job, config=None, assets=None):
        selector = {"repositoryLocationName": LOCATION, "repositoryName": REPOSITORY, "jobName": job}
        parameters = {
            "selector": selector | {"assetSelection": assets and [{"path": [name]} for name in assets]},
            "runConfigData": config or {},
        }
        answer = self.mutate(
            "launchRun", "ExecutionParams", "executionParams", parameters, "... on LaunchRunSuccess { run { runId } }"
        )
        return answer["run"]["runId"]

    def submit(self, job, config=None, assets=None):
        return self.finished(dg.RunsFilter(run_ids=[self.start(job, config, assets)]))

    def reexecute(self, run_id, strategy):
        parameters = {"parentRunId": run_id, "strategy": strategy}
        answer = "... on LaunchRunSuccess { run { runId } }"
        launched = self.mutate("launchRunReexecution", "ReexecutionParams", "reexecutionParams", parameters, answer)
        return launched["run"]["runId"]

    def finished(self, which):
        """The run's status and outcome."""
        [run] = self.wait_for(lambda: [run for run in self.instance.get_runs(which) if run.is_finished])
        return run.status.value, run.tags.get("waybill/outcome")

    def act(self, job, **arguments):
        return self.submit(job, {"ops": {job: {"config": arguments}}})

    def is_version(self, freshness):
        record = self.instance.get_freshness_state_records([VERSION]).get(VERSION)
        return record and record.freshness_state.value == freshness


def paused_yesterday(site):
    site.configure("start_date = 2026-02-01")
    site.deliver("costs/a.csv", "carrier_id,event_date,amount\nACME,2026-02-20,90\n")
    events = [delivered("S1", "2026-02-20 10:00", revenue=10, cost=6), delivered("S2", "2026-02-21 10:00")]
    site.night("2026-02-22", events, [carrier("ACME", "Acme")])
    site.pause("2026-02-22 02:00")
    site.deliver("events/late.csv", [delivered("S3", "2026-02-10 10:00")])


def go_back_a_day(instance):
    """As if the service had stopped 27 hours ago, after a load. The daemon then makes up the tick that it missed."""
    then = time.time() - 27 * HOUR
    origin = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(LOCATION), REPOSITORY).get_instigator_origin("nightly")
    schedule = ScheduleInstigatorData("0 1 * * *", start_timestamp=then)
    instance.add_instigator_state(InstigatorState(origin, InstigatorType.SCHEDULE, InstigatorStatus.RUNNING, schedule))
    published = StepMaterializationData(dg.AssetMaterialization(VERSION, metadata={"version": 1}))
    event = dg.DagsterEvent("ASSET_MATERIALIZATION", "", event_specific_data=published)
    instance.store_event(dg.EventLogEntry(None, "DEBUG", "", "", then, dagster_event=event))


@pytest.fixture(scope="module")
def morning(prepared, tmp_path_factory):
    """The service once it has made its nightly run, what that run showed, and the job `resume` that followed."""
    folder = tmp_path_factory.mktemp("daemon")
    site, log = prepared(paused_yesterday, folder), folder / "log"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with open_instance(site.home) as instance, log.open("w") as output:
        go_back_a_day(instance)
        service = Service(site, instance, port, log)
        process = subprocess.Popen(
            [WAYBILL, "ui", "--port", str(port), "--home", site.root], stdout=output, stderr=output
        )
        try:
            seen = {"tick": service.finished(dg.RunsFilter(tags={"dagster/schedule_name": "nightly"}))}
            seen["reason"] = instance.get_runs(dg.RunsFilter(job_name="nightly_load"))[-1].tags["waybill/reason"]
            seen["stale"] = service.wait_for(lambda: service.is_version("FAIL"))
            seen["resume"] = service.act("resume")
            yield service, seen
        finally:
            process.terminate()
            process.wait()


@pytest.fixture
def service(morning):
    return morning[0]


def test_under_a_long_pause_the_schedules_run_fails_and_the_version_is_stale_until_resume(morning):
    service, seen = morning
    assert seen == {
        "tick": ("FAILURE", "held"),
        "reason": "publication is paused: a test",
        "stale": True,
        "resume": ("SUCCESS", "published"),
    }
    service.wait_for(lambda: service.is_version("PASS"))
    assert service.day("2026-02-10")["rows_changed"] == {"late": 1}


@pytest.mark.long
def test_a_backfill_of_the_whole_graph_completes_and_counts_as_a_load(service):
    service.site.deliver("events/more.csv", [delivered("S4", "2026-02-02 10:00"), delivered("S5", "2026-02-15 10:00")])
    parameters = {
        "assetSelection": [{"path": key.path} for key in service.graph.materializable_asset_keys],
        "partitionNames": ["2026-02-02", "2026-02-03", "2026-02-04"],
    }
    answer = "... on LaunchBackfillSuccess { backfillId }"
    backfill = service.mutate("launchPartitionBackfill", "LaunchBackfillParams", "backfillParams", parameters, answer)

    def status():
        status = service.instance.get_backfill(backfill["backfillId"]).status.value
        return status != "REQUESTED" and status

    assert service.wait_for(status) == "COMPLETED_SUCCESS"
    runs = service.instance.get_runs(dg.RunsFilter(tags={"dagster/backfill": backfill["backfillId"]}))
    [of_the_days] = (run for run in runs if "dagster/asset_partition_range_start" in run.tags)
    assert of_the_days.tags["waybill/outcome"] == "published"
    assert [service.day(f"2026-02-{day:02}")["dagster/row_count"] for day in (2, 3, 4, 15)] == [1, 0, 0, 1]
    assert service.unsynced() == {}
    assert service.site.value(
        "select outcome from control.runs where command = ?", f"dagster nightly_load {of_the_days.run_id}"
    )


def test_each_job_of_the_engineer_on_call_and_each_outcome(service):
    site = service.site
    site.configure('start_date = 2026-02-01\nchecks.inferred_carriers.severity = "hold"')
    site.deliver("events/new.csv", [delivered("S6", "2026-02-25 10:00", carrier="NEW")])
    with site.session() as writer:
        pipeline.load(writer, pipeline.Selection(nodes=(), publishes=False))

    assert service.submit("__ASSET_JOB", assets=["published_version"]) == ("FAILURE", "held")
    assert service.act("withdraw", file="events/new.csv", reason="wrong") == ("SUCCESS", "unchanged")
    assert service.act("restore", file="events/new.csv") == ("FAILURE", "held")
    assert service.act("accept", by="ana", reason="its record follows") == ("SUCCESS", "published")
    assert site.rows_by_date()["2026-02-25"] == 1


@pytest.mark.long
def test_from_asset_failure_loads_the_mended_file_of_a_partial_load_and_keeps_none_of_its_tags(service):
    site = service.site
    site.deliver("events/mended.csv", "carrier_id\nACME\n")
    first = service.start("__ASSET_JOB", assets=["raw_events", "published_version"])
    assert service.finished(dg.RunsFilter(run_ids=[first])) == ("FAILURE", "partial")

    site.deliver("events/mended.csv", [delivered("S7", "2026-02-26 10:00")])
    again = service.reexecute(first, "FROM_ASSET_FAILURE")

    assert service.finished(dg.RunsFilter(run_ids=[again])) == ("SUCCESS", "published")
    assert not service.instance.get_run_by_id(again).tags.get("waybill/reason")
    assert service.day("2026-02-26")["dagster/row_count"] == 1
    assert service.check("files_loaded", "raw_events").passed


@pytest.mark.long
def test_the_jobs_that_pause_and_close_a_month(service):
    site, done = service.site, ("SUCCESS", None)
    assert service.act("resolve", month="2026-02", by="ana", reason="agreed") == done
    assert site.rows("select distinct status from breaks") == [("resolved",)]
    assert service.act("signoff", month="2026-02", by="ana") == done
    assert service.act("close", month="2026-02", by="ben") == done
    assert site.rows("select status, closed_by from periods where period = '2026-02'") == [("closed", "ben")]
    with requests.Session() as session:
        session.trust_env = False
        for name, link in service.links("statement").items():
            served = session.get(service.url.removesuffix("/graphql") + link).content
            assert served == (site.home.published / "statements" / name).read_bytes()
    assert len(service.links("statement")) == 3

    assert service.act("pause", reason="month end") == done
    assert "month end" in site.cli("status").stdout
    site.resume(None)


@pytest.mark.long
def test_terminate_and_sigterm_cancel_dbts_query_and_status_says_that_the_run_was_stopped(service):
    site, log = service.site, service.site.home.private / "dbt/logs/dbt.log"
    endless = "{{ config(materialized='table') }} select sum(hash(range)) as n from range(1000000000000000)"
    write(site, "models/endless.sql", endless)

    def wait_for_the_query(times):
        service.wait_for(lambda: log.read_text().count("START sql table model main.endless") == times)
        time.sleep(2)

    run_id = service.start("__ASSET_JOB", assets=["published_version"])
    wait_for_the_query(1)
    service.mutate("terminateRun", "String", "runId", run_id, "")
    assert service.finished(dg.RunsFilter(run_ids=[run_id])) == ("CANCELED", "failed")
    assert "was stopped" in site.cli("status").stdout

    with subprocess.Popen([WAYBILL, "run", "--home", site.root], stderr=subprocess.PIPE, text=True) as command:
        try:
            wait_for_the_query(2)
            command.terminate()
            said = command.communicate(timeout=300)[1]
        finally:
            command.kill()
    assert (command.returncode, said.splitlines()[-1]) == (1, "The run failed: it was stopped")
    assert "Traceback" not in said
    assert service.finished(dg.RunsFilter(tags={"waybill/command": "run"})) == ("FAILURE", "failed")
    (site.home.project / "models/endless.sql").unlink()
