"""Tells the engineer on call of each finding, once."""

from waybill.writer import Writer


def send_new_findings(writer: Writer) -> None:
    pass
