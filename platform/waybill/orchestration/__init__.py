"""Dagster's assets, checks, jobs and schedules. This is wiring: the work is in the modules that it calls."""

import dagster as dg

from waybill.core.home import Home
from waybill.orchestration import alerts, finance, jobs, landing, publishing, reports, sampling
from waybill.orchestration.candidate import candidate_assets
from waybill.orchestration.partitions import event_dates
from waybill.orchestration.resources import writer_resource
from waybill.transform.project import load_project


def build_definitions(home: Home) -> dg.Definitions:
    settings, project = home.settings(), load_project(home)
    days = event_dates(settings)
    load = dg.Definitions(
        assets=[landing.raw_feeds, candidate_assets(project, days), publishing.published_version],
        jobs=[jobs.nightly_load, jobs.rebuild],
        schedules=[jobs.nightly_schedule(settings, days)],
        resources={"writer": writer_resource(home)},
        # A run holds the writer's lock and one connection from its first step to its last.
        executor=dg.in_process_executor,
    )
    parts = (part.definitions(home, project) for part in (finance, reports, sampling, alerts))
    return dg.Definitions.merge(load, *parts)
