"""The daemon's watch. It never waits for the writer's lock, since a stuck run is what it looks for."""

from datetime import datetime

from waybill.core import clock
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.operations.alerts import notices
from waybill.operations.alerts.outbox import Outbox
from waybill.operations.status import loads


def watch(home: Home, settings: Settings, now: datetime) -> list[str]:
    """Alert, once a day, if the load is overdue, and retry unsent alerts. Returns the problems."""
    outbox, problems = Outbox(home), []
    if overdue := loads.overdue(loads.read(home), settings, now):
        problems.append(overdue.headline)
        if settings.alerts.urls:
            today = clock.business_date(now, settings.timezone)
            outbox.post(f"overdue-{today}", notices.compose([overdue], home, version=None))
    return problems + outbox.send(settings.alerts.urls)
