"""The daemon's watch over the load."""

from collections.abc import Callable
from contextlib import suppress

import dagster as dg

from waybill.core import clock
from waybill.core.errors import UsageError
from waybill.core.home import Home
from waybill.operations import alerts
from waybill.transform.project import Project


def watcher(home: Home) -> Callable[[], list[str]]:
    """A mistake in waybill.toml stops the load, which is when an alert is needed: the last good settings stay."""
    settings = home.settings()

    def look() -> list[str]:
        nonlocal settings
        with suppress(UsageError):
            settings = home.settings()
        return alerts.watch(home, settings, clock.real_now())

    return look


def definitions(home: Home, project: Project) -> dg.Definitions:
    look = watcher(home)

    @dg.sensor(minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def load_watch() -> dg.SkipReason:
        """Alerts on an overdue load and on what goes wrong between runs, and retries alerts. It starts no run."""
        return dg.SkipReason(" ".join(look()) or "No load is overdue, and no alert is waiting.")

    return dg.Definitions(sensors=[load_watch])
