"""Dagster's assets, checks, jobs and schedules. This is wiring: the work is in the modules that it calls."""

from dataclasses import replace

import dagster as dg

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.orchestration import actions, alerts, jobs, loading, own_definitions, reports, sampling
from waybill.orchestration.models import Models
from waybill.orchestration.partitions import event_dates
from waybill.transform import own_project
from waybill.transform.project import OWN, load_project
from waybill.warehouse.writer import Writer


def build_definitions(home: Home, held: Writer | None = None) -> dg.Definitions:
    """Waybill's and the user's. A mistake in the user's fails each load, and leaves Waybill's jobs to work with.

    A command passes the writer that it holds. Any other run waits for its turn.
    """
    home.settings()
    load = loading.Load(home, Models(load_project(home)), held)
    try:
        load = replace(load, models=Models(load.models.waybill, own_project.load(home)))
    except WaybillError as mistake:
        load = replace(load, mistake=mistake)
    if not own_definitions.location(home).exists():
        return _merged(load, dg.Definitions())
    try:
        definitions = _merged(load, own_definitions.read(home))
        dg.Definitions.validate_loadable(definitions)
    except (Exception, SystemExit) as error:
        return _merged(replace(load, mistake=own_definitions.mistake(home, error)), dg.Definitions())
    return definitions


def _merged(load: loading.Load, own: dg.Definitions) -> dg.Definitions:
    home, settings = load.home, load.home.settings()
    nightly, days = own_definitions.nightly(own), event_dates(settings)
    # A job has one kind of partitions, so an asset of another kind gets a run of its own.
    apart = [spec for spec in nightly if spec.partitions_def not in (None, days)]
    notice = dg.AssetSpec(
        "mistake_in_project", description=f"{load.mistake}\n\nMend it, then reload the definitions.", group_name=OWN
    )
    waybill = dg.Definitions(
        assets=[
            replace(load, then=lambda context: own_definitions.materialize_newest(context, merged, apart)).assets(),
            sampling.sample_asset(home),
            *([notice] if load.mistake else []),
        ],
        jobs=[
            jobs.nightly_load([spec.key for spec in nightly if spec not in apart]),
            jobs.rebuild,
            jobs.capture_reports,
            *actions.jobs(home),
        ],
        schedules=[jobs.nightly_schedule(settings)],
        sensors=[reports.report_sensor(home)],
        resources={"warehouse": own_definitions.warehouse(home)},
        executor=None if own.executor else dg.in_process_executor,
    )
    merged = dg.Definitions.merge(waybill, alerts.definitions(home, load.models.waybill), own)
    return merged
