"""[checks.NAME]"""

from typing import Annotated, Literal

from pydantic import Field

from waybill.settings.section import Section

Severity = Literal["warn", "hold"]
Threshold = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Monitor(Section):
    severity: Severity = "warn"
    threshold: Threshold = 0


class RowCountVariance(Monitor):
    threshold: Threshold = 0.5
    baseline: Literal["trailing", "weekday"] = "trailing"


class Checks(Section):
    row_count_variance: RowCountVariance = RowCountVariance()
