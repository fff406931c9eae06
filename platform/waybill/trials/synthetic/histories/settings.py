"""Draws the settings of a random history."""

from random import Random
from typing import Any

from waybill.trials.synthetic.histories.calendar import Calendar
from waybill.trials.synthetic.histories.carrier_rows import ALIAS
from waybill.trials.synthetic.histories.inbox import EVENT_SOURCES, RESENT_SOURCE


def draw_settings(random: Random, calendar: Calendar, asks: bool) -> dict[str, Any]:
    """Where it `asks`, most of the settings that settle a question are left unwritten."""

    def some_of(**keys: object) -> dict[str, Any]:
        return {key: value for key, value in keys.items() if not asks or random.random() < 0.35}

    settings = {
        "timezone": calendar.timezone,
        "start_date": calendar.start_date,
        "holdback_minutes": calendar.holdback.seconds // 60,
        **random.choice([{}, *({"id_reuse_days": days} for days in (False, 1, 3, 3, 10))]),
        **random.choice([{}, {}, {"carrier_aliases": dict([ALIAS])}]),
        **some_of(
            billable_events=random.choice([[], [], ["delivered"], ["delivered", "picked_up"]]),
            shipment_ids=random.choice(["global", "global", "per_carrier"]),
        ),
    }
    scans: list[dict[str, list[str]]] = [
        {"repeating_events": ["in_transit"]},
        {"repeating_events": ["in_transit", "delivered"]},
        {"single_events": ["in_transit"]},
        {"single_events": ["*"]},
        {"single_events": ["*"], "repeating_events": ["picked_up"]},
        *([{"repeating_events": ["*"]}] if settings.get("billable_events") else []),
    ]
    sources = {
        source: some_of(
            priority=random.choice([0, 0, 0, -1, 2]),
            newest_first=random.random() < 0.5,
            ignore_resent_rows=source == RESENT_SOURCE,
            file_order=random.choice(["name", "modified"]),
        )
        for source in EVENT_SOURCES
    }
    return {
        **settings,
        **some_of(scans=random.choice(scans)).get("scans", {}),
        "columns": {"events": {"weight_kg": "number"}},
        # So wide that no restatement opens a break, which would stop a sign-off.
        "reconciliation": {"tolerance": 1_000_000, "billing_lag_days": 365, "fee_codes": ["DUTY"]},
        "sources": {source: keys for source, keys in sources.items() if keys},
    }
