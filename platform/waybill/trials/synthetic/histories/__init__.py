"""Histories: what is delivered to a home and done to it, step by step, as plain data."""

from waybill.trials.synthetic.histories.files import CarrierRow, EventRow, File
from waybill.trials.synthetic.histories.plot import random_history
from waybill.trials.synthetic.histories.steps import (
    Answer,
    Backfill,
    BackUp,
    CloseMonth,
    CopyBack,
    History,
    Join,
    Night,
    Pause,
    Rerun,
    Restore,
    Resume,
    Step,
    Withdraw,
)

__all__ = [
    "Answer",
    "BackUp",
    "Backfill",
    "CarrierRow",
    "CloseMonth",
    "CopyBack",
    "EventRow",
    "File",
    "History",
    "Join",
    "Night",
    "Pause",
    "Rerun",
    "Restore",
    "Resume",
    "Step",
    "Withdraw",
    "random_history",
]
