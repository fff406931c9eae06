"""[reconciliation] and [accounts]"""

from decimal import Decimal
from typing import Annotated

from pydantic import Field, StrictInt, StringConstraints

from waybill.core.settings.section import Section

Amount = Annotated[Decimal, Field(ge=0, le=10**14)]
Days = Annotated[StrictInt, Field(ge=0, le=100_000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Reconciliation(Section):
    tolerance: Amount = Decimal("1.00")
    tolerance_ratio: Amount = Decimal("0.001")
    restatement_ratio: Amount = Decimal("0.1")
    billing_lag_days: Annotated[StrictInt, Field(ge=0, le=100_000)] = 45
    default_owner: Name = "finance"
    owners: dict[str, Name] = {}
    parcel_tolerance: Amount = Decimal("0.05")
    claim_days: Days | dict[str, Days] = 180
    """For all carriers, or by carrier. One that a table leaves out has the days of "*", or else 180."""
    fee_codes: tuple[Name, ...] = ()
    tax_codes: tuple[Name, ...] = ("VAT", "GST", "HST", "TAX")
    separate_carriers: dict[str, tuple[Name, ...]] = {}
    """For a carrier, the others that use the same ids and are no alias of it."""


class Accounts(Section):
    revenue: Name = "Revenue"
    unbilled_revenue: Name = "Unbilled revenue"
    freight_cost: Name = "Freight cost"
    freight_variance: Name = "Freight variance"
    accrued_freight: Name = "Accrued freight"
    exchange_difference: Name = "Exchange difference"
