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
    """An earlier night's file comes again with one more row, and would undo the corrections made since."""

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
class BillingFault:
    """Something about the carrier's invoice of that night, which is never put right."""

    night: int
    carrier_id: str | None = None


class OverbilledInvoice(BillingFault):
    """One parcel has a charge of 12.50 too many."""


class OverweighedParcel(BillingFault):
    """One parcel is billed by its tariff, at 6 kg more than it weighs. The network must be priced."""


class DuplicateBill(BillingFault):
    """One parcel's charges are on a second invoice too."""


class UnshippedParcel(BillingFault):
    """It bills a parcel that has no events."""


class TaxedInvoice(BillingFault):
    """Its parcels have a line of 20% VAT. That is no cost, and nothing to dispute."""


class RespelledIds(BillingFault):
    """Its ids are in lower case, with a hyphen and a space. They are still those parcels' ids."""


class VolumeDiscount(BillingFault):
    """A credit note takes 2% off its parcels. That is variance, and nothing to dispute."""


CarrierFault = AmountsInCents | SilentCarrier | OldFileResent | LateBatch | BillingFault
Fault = CarrierFault | HalfDay
