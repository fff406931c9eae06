"""[checks.NAME]"""

from typing import Annotated, Literal

from pydantic import Field, StrictInt

from waybill.core.settings.section import Section

Severity = Literal["warn", "hold"]
Threshold = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Share = Annotated[Threshold, Field(le=1)]
Count = Annotated[StrictInt, Field(ge=1, le=1_000_000_000)]


class Monitor(Section):
    severity: Severity = "warn"
    threshold: Threshold = 0
    """The most rows that pass, unless the monitor says otherwise."""


class RowCountVariance(Monitor):
    threshold: Threshold = 0.5
    baseline: Literal["trailing", "weekday"] = "trailing"


class Freshness(Monitor):
    threshold: Threshold = 26
    """Hours."""
    silent_days: Count = 1
    ignore_carriers: tuple[str, ...] = ()


class LateEvents(Monitor):
    threshold: Share = 0.1
    ignore_carriers: tuple[str, ...] = ()


class DuplicateRate(Monitor):
    threshold: Share = 0.05


class QuarantineRate(Monitor):
    threshold: Share = 0.01


class RepeatedAmounts(Monitor):
    threshold: Share = 0.2
    min_shipments: Count = 10


class AmountVariance(Monitor):
    severity: Severity = "hold"
    threshold: Annotated[Threshold, Field(gt=1)] = 10
    """A factor, up or down."""
    min_rows: Count = 100


class Checks(Section):
    row_count_variance: RowCountVariance = RowCountVariance()
    freshness: Freshness = Freshness()
    late_events: LateEvents = LateEvents()
    duplicate_rate: DuplicateRate = DuplicateRate()
    quarantine_rate: QuarantineRate = QuarantineRate()
    inferred_carriers: Monitor = Monitor()
    missing_carriers: Monitor = Monitor()
    reverted_rows: Monitor = Monitor()
    repeated_amounts: RepeatedAmounts = RepeatedAmounts()
    amount_variance: AmountVariance = AmountVariance()
