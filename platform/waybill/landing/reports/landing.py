"""Lands the reports."""

from collections.abc import Collection

from waybill.landing import deliveries
from waybill.warehouse.writer import Writer

Landing = deliveries.Landing


def land(writer: Writer, names: Collection[str] | None = None) -> Landing:
    return deliveries.land(writer, "reports", names)
