"""A home's Dagster definitions and history, used as the UI uses them but in this process."""

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from waybill.orchestration import build_definitions
from waybill.orchestration.jobs import PENDING_ONLY_TAG, QUIET

FACT = dg.AssetKey("fct_shipments")


class Ui:
    def __init__(self, site, instance):
        self.site, self.instance = site, instance
        self.reload()

    def reload(self):
        self.definitions = build_definitions(self.site.home)
        self.graph = self.definitions.resolve_asset_graph()

    def launch(self, job, config=None, **options):
        job = self.definitions.resolve_job_def(job)
        return job.execute_in_process(QUIET | (config or {}), self.instance, raise_on_error=False, **options)

    def night(self, day=None):
        day = day or self.graph.get(FACT).partitions_def.get_last_partition_key()
        return self.launch("nightly_load", partition_key=day, tags={PENDING_ONLY_TAG: "true"})

    def act(self, job, **arguments):
        return self.launch(job, {"ops": {job: {"config": arguments}}})

    def materialize(self, *names, **options):
        """With no names, Materialize all."""
        return self.launch("__ASSET_JOB", asset_selection=[dg.AssetKey(name) for name in names] or None, **options)

    def ending(self, result):
        """Whether the run succeeded, and its outcome."""
        return result.success, self.instance.get_run_by_id(result.run_id).tags.get("waybill/outcome")

    def reason(self, result):
        return self.instance.get_run_by_id(result.run_id).tags.get("waybill/reason")

    def latest(self, name):
        """What the asset's own page shows."""
        return values(self.instance.get_latest_materialization_event(dg.AssetKey(name)).asset_materialization.metadata)

    def links(self, name):
        """The files that the last job to make any left on the asset's page."""
        [record] = self.instance.fetch_observations(dg.AssetKey(name), limit=1).records
        return values(record.asset_observation.metadata)

    def check(self, name, asset=None):
        """The result that the check's page shows."""
        [key] = (
            key for key in self.graph.asset_check_keys if key.name == name and asset in (None, *key.asset_key.path)
        )
        return self.instance.get_latest_asset_check_evaluation_record(key).evaluation

    def day(self, day):
        query = dg.AssetRecordsFilter(FACT, asset_partitions=[day])
        [record] = self.instance.fetch_materializations(query, limit=1).records
        return values(record.asset_materialization.metadata)

    def days(self):
        days = self.graph.get(FACT).partitions_def
        statuses = self.instance.get_status_by_partition(FACT, days.get_partition_keys(), days)
        return {day: status.name for day, status in statuses.items() if status}

    def unsynced(self):
        """Each asset and day that the UI marks so, with the reason."""
        resolver = CachingStaleStatusResolver(self.instance, self.graph, LoadingContextForTest(self.instance))
        subjects = [
            *((key, None) for key in self.graph.materializable_asset_keys),
            *((FACT, day) for day in self.days()),
        ]
        return {
            (key.to_user_string(), day): f"{cause.reason}: {cause.dependency}"
            for key, day in subjects
            for cause in resolver.get_stale_causes(key, day)
        }


def values(metadata):
    return {name: entry.value for name, entry in metadata.items()}


def materialized(result):
    """Each asset's name, and each day of the fact."""
    events = (event.materialization for event in result.get_asset_materialization_events())
    return sorted(each.partition or each.asset_key.to_user_string() for each in events)


def days_of(result):
    return [name for name in materialized(result) if name[0].isdigit()]


def steps_of(result):
    return [event.step_key.removeprefix("waybill_") for event in result.all_events if event.is_step_start]


def failure(result):
    [event] = result.get_step_failure_events()
    return event.step_failure_data.error.message


def write(site, name, text):
    """A file of the home's own project."""
    file = site.home.project / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
