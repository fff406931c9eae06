"""[rating]"""

from waybill.core.settings.section import Section


class Rating(Section):
    """Which facts a tariff prices, and the declared columns that say how."""

    event: str
    weight: str
    service: str | None = None
    origin: str | None = None
    destination: str | None = None
    zone: str | None = None
    volume: str | None = None
    billed_weight: str | None = None
    billed_zone: str | None = None
