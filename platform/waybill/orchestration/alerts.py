"""The daemon's watch over the load."""

import dagster as dg

from waybill.core import clock
from waybill.core.errors import UsageError
from waybill.core.home import Home
from waybill.operations.alerts.watching import watch
from waybill.transform.project import Project


def definitions(home: Home, project: Project) -> dg.Definitions:
    settings_at_start = home.settings()

    @dg.sensor(minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING)
    def load_watch(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Alerts when no load has finished by the deadline, and retries unsent alerts. It starts no run."""
        try:
            settings = home.settings()
        except UsageError as error:
            # A mistake in waybill.toml stops the load, which is when the alert is needed.
            context.log.warning(str(error))
            settings = settings_at_start
        problems = watch(home, settings, clock.real_now())
        return dg.SkipReason(" ".join(problems) or "No load is overdue, and no alert is waiting.")

    return dg.Definitions(sensors=[load_watch])
