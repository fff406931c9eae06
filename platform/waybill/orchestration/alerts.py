"""The daemon's watch over the load."""

from collections.abc import Callable
from contextlib import suppress

import dagster as dg
import duckdb

from waybill.core import clock
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.operations import alerts
from waybill.orchestration import checks, exports
from waybill.orchestration.graph import Graph
from waybill.orchestration.reports import is_writing
from waybill.warehouse.reader import read_record

_RUNNING = dg.DefaultSensorStatus.RUNNING


def watcher(home: Home) -> Callable[[], list[str]]:
    """A mistake in waybill.toml stops the load, which is when an alert is needed: the last good settings stay."""
    settings = home.settings()

    def look() -> list[str]:
        nonlocal settings
        with suppress(UsageError):
            settings = home.settings()
        return alerts.watch(home, settings, clock.real_now())

    return look


def load_sensor(home: Home, graph: Graph) -> dg.SensorDefinition:
    look = watcher(home)

    @dg.sensor(name=graph.names.of("load_watch"), minimum_interval_seconds=60, default_status=_RUNNING)
    def load_watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Alerts on an overdue load and on what goes wrong between runs, and retries alerts. It starts no run.

        It also brings the checks up to date with what was done outside Dagster, such as `waybill pause`.
        """
        said, news = " ".join(look()) or "No load is overdue, and no alert is waiting.", []
        # `look` has alerted on a home that can't be read.
        with suppress(WaybillError, duckdb.Error):
            if not is_writing(home):
                with read_record(home) as record:
                    news = checks.changed(context.instance, record, home.settings(), graph)
        return dg.SensorResult(
            skip_reason=said, asset_events=[*news, *exports.news(context.instance, home, graph.names)]
        )

    return load_watch
