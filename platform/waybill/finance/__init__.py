"""Reconciliation, breaks, periods and statements."""

from waybill.writer import Writer


def refresh(writer: Writer) -> None:
    pass


def summary_lines(writer: Writer) -> list[str]:
    return []
