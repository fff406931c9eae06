"""Dagster's assets, checks, jobs and schedules. This is wiring: the work is in the modules that it calls."""

import dagster as dg

from waybill.core.home import Home
from waybill.orchestration import actions, alerts, jobs, loading, reports, sampling
from waybill.transform.project import load_project


def build_definitions(home: Home) -> dg.Definitions:
    project = load_project(home)
    return dg.Definitions.merge(
        loading.definitions(home, project),
        dg.Definitions(
            assets=[sampling.sample_asset(home)],
            jobs=actions.jobs(home),
            schedules=[jobs.nightly_schedule(home.settings())],
            sensors=[reports.report_sensor(home)],
        ),
        alerts.definitions(home, project),
    )
