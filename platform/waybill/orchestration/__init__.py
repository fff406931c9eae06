"""Dagster's assets, checks, jobs and schedules. This is wiring: the work is in the modules that it calls."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import dagster as dg

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.orchestration import actions, alerts, exports, jobs, loading, own_definitions, reports, running, sampling
from waybill.orchestration.graph import Graph
from waybill.orchestration.models import Models
from waybill.orchestration.names import Names
from waybill.orchestration.partitions import event_dates
from waybill.transform import own_project
from waybill.transform.graph import OWN
from waybill.transform.project import load_project
from waybill.warehouse.writer import Writer


def build(home: str | PathLike[str] | Home, key_prefix: str | Sequence[str] | None = None) -> dg.Definitions:
    """A home's definitions, to merge with your own. The home is made if it is not there.

    With `key_prefix="eu"`, the asset `dim_carrier` is `eu/dim_carrier`, the job `nightly_load` is `eu_nightly_load`
    and the resource `warehouse` is `eu_warehouse`.
    """
    prefix = key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix or ()
    place = home if isinstance(home, Home) else Home.locate(Path(home))
    return _definitions(place.create(), Names(tuple(filter(None, prefix))), None)


def build_definitions(home: Home, held: Writer | None = None) -> dg.Definitions:
    """For a code location or a command that has nothing else, where every run's steps share a process.

    A command passes the writer that it holds. Any other run waits for its turn.
    """
    definitions = _definitions(home, Names(), held)
    if definitions.executor:
        return definitions
    return dg.Definitions.merge(definitions, dg.Definitions(executor=dg.in_process_executor))


def _definitions(home: Home, names: Names, held: Writer | None) -> dg.Definitions:
    """Waybill's and the user's. A mistake in the user's fails each load, and leaves Waybill's jobs to work with."""
    days, models, mistake = event_dates(home, held.warehouse if held else None), Models(names, load_project(home)), None
    try:
        models = replace(models, own=own_project.load(home))
    except WaybillError as error:
        mistake = error
    load = running.Load(home, Graph(models, days), held, mistake)
    # The home's own assets name Waybill's without a prefix.
    if names.prefix or not own_definitions.location(home).exists():
        return _merged(load, dg.Definitions())
    try:
        definitions = _merged(load, own_definitions.read(home))
        dg.Definitions.validate_loadable(definitions)
    except (Exception, SystemExit) as error:
        return _merged(replace(load, mistake=own_definitions.mistake(home, error)), dg.Definitions())
    return definitions


def _merged(load: running.Load, own: dg.Definitions) -> dg.Definitions:
    home, graph, names = load.home, load.graph, load.graph.names
    nightly = own_definitions.nightly(own)
    load = replace(load, then=lambda context, is_missing: own_definitions.follow(context, merged, nightly, is_missing))

    def rebuild(writer: Writer) -> dg.JobDefinition:
        return _definitions(home, names, writer).resolve_job_def(names.of("rebuild"))

    notice = dg.AssetSpec(
        names.key("mistake_in_project"),
        description=f"{load.mistake}\n\nMend it, then reload the definitions.",
        group_name=names.of(OWN),
    )
    waybill = dg.Definitions(
        assets=[
            *loading.steps(graph),
            *exports.assets(home, names),
            sampling.sample_asset(home, names),
            *([notice] if load.mistake else []),
        ],
        jobs=[
            *jobs.loads(graph, [spec.key for spec in nightly if not spec.partitions_def]),
            *actions.jobs(home, graph, rebuild),
        ],
        schedules=[jobs.nightly_schedule(graph)],
        sensors=[reports.report_sensor(home, names), alerts.load_sensor(home, graph)],
        resources={
            names.of("warehouse"): own_definitions.warehouse(home),
            loading.resource_key(names): running.resource(load),
        },
    )
    merged = dg.Definitions.merge(waybill, own)
    return merged
