"""Undated reports, kept as whole versions."""

from waybill.writer import Writer


def capture_all(writer: Writer) -> None:
    pass


def summary_lines(writer: Writer) -> list[str]:
    return []
