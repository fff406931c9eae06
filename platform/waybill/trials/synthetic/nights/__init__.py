"""Realistic nights of carrier files, at any size, for a home whose time zone is UTC. A seed fixes their bytes."""

from waybill.trials.synthetic.nights.benchmark import Benchmark
from waybill.trials.synthetic.nights.carriers import Carrier
from waybill.trials.synthetic.nights.faults import (
    AmountsInCents,
    Fault,
    HalfDay,
    LateBatch,
    OldFileResent,
    OverbilledInvoice,
    SilentCarrier,
)
from waybill.trials.synthetic.nights.network import Network
from waybill.trials.synthetic.nights.writing import NightSummary

__all__ = [
    "AmountsInCents",
    "Benchmark",
    "Carrier",
    "Fault",
    "HalfDay",
    "LateBatch",
    "Network",
    "NightSummary",
    "OldFileResent",
    "OverbilledInvoice",
    "SilentCarrier",
]
