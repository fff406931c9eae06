"""Histories: what is delivered to a home and done to it, step by step, as plain data."""

from waybill.trials.synthetic.histories.files import CarrierRow, EventRow, File
from waybill.trials.synthetic.histories.plot import random_history
from waybill.trials.synthetic.histories.steps import (
    Backfill,
    CloseMonth,
    History,
    Night,
    Pause,
    Rerun,
    Restore,
    Resume,
    Step,
    Withdraw,
)

__all__ = [
    "Backfill",
    "CarrierRow",
    "CloseMonth",
    "EventRow",
    "File",
    "History",
    "Night",
    "Pause",
    "Rerun",
    "Restore",
    "Resume",
    "Step",
    "Withdraw",
    "random_history",
]
