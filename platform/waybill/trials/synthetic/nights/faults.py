"""Faults to plant in a night. A `carrier_id` of None means the largest carrier."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AmountsInCents:
    """The carrier's amounts in that night's file are 100 times too large. Its invoices stay right."""

    night: int
    carrier_id: str | None = None


@dataclass(frozen=True)
class SilentCarrier:
    """The carrier sends nothing that night. What was due then, and the rest of that day, never comes."""

    night: int
    carrier_id: str | None = None


@dataclass(frozen=True)
class HalfDay:
    """The night, and its day for good, have 40% of their usual rows."""

    night: int


@dataclass(frozen=True)
class OldFileResent:
    """An earlier night's file comes again with one more row, and undoes the corrections made since."""

    night: int
    nights_old: int = 3
    carrier_id: str | None = None
    """The carrier of the added row, and whose file it is where each has its own."""


@dataclass(frozen=True)
class LateBatch:
    """40% of one of the carrier's days is missing from its own night, and comes in this one."""

    night: int
    carrier_id: str | None = None
    nights_late: int = 2


@dataclass(frozen=True)
class OverbilledInvoice:
    """The carrier's invoice that comes that night is too high by about a tenth, and is never put right."""

    night: int
    carrier_id: str | None = None


CarrierFault = AmountsInCents | SilentCarrier | OldFileResent | LateBatch | OverbilledInvoice
Fault = CarrierFault | HalfDay
