"""Reconciliation, breaks, periods, the journal and statements."""

from waybill.finance.books import follow_settings
from waybill.finance.breaks import resolve
from waybill.finance.claims import apply_credit, claim, write_off
from waybill.finance.news import summary_lines
from waybill.finance.periods import close, signoff
from waybill.finance.reconciliation import refresh
from waybill.finance.restating import restated_invoices
from waybill.finance.store import stored_statements

__all__ = [
    "apply_credit",
    "claim",
    "close",
    "follow_settings",
    "refresh",
    "resolve",
    "restated_invoices",
    "signoff",
    "stored_statements",
    "summary_lines",
    "write_off",
]
