"""A claim as its carrier gets it. It holds that carrier's own bills and our expected costs, and nothing else."""

import io
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from waybill.core.wording import counted, money
from waybill.warehouse import Warehouse

_COLUMNS: dict[str, Any] = {
    **{"Parcel": "text", "Date": "date", "Invoice": "text", "Currency": "text"},
    **{"Billed": "foreign", "Expected": "foreign", "Claimed": "foreign", "Reason": "text", "Claim by": "date"},
}
_REASONS = {
    "over_billed": "Billed above the agreed price",
    "duplicate": "Billed more than once",
    "voided": "Billed though the shipment was cancelled",
    "not_shipped": "We did not ship this parcel with you",
    "ambiguous": "We can't tell which of our parcels this is",
}
_CAUSES = ("a higher weight than ours", "another zone than ours")


@dataclass(frozen=True)
class Claim:
    file_name: str
    content: bytes
    parcels: int
    summary: str
    """Such as `2 parcels from ACME, 7.50 USD`."""


def render(reader: Warehouse, carrier: str, condition: str, today: date, number: int) -> Claim:
    """`condition` picks the carrier's disputes."""
    # Every run imports this module, and few write a workbook.
    import xlsxwriter

    from waybill.finance.statement.table import Table
    from waybill.finance.statement.workbook import write_table

    found = reader.rows(
        f"""
        select shipment_id, event_date, invoice_ids, currency, original_billed, original_expected,
            original_difference, claim_by, kind, due_to_weight > 0, due_to_zone > 0
        from (from main.disputes where carrier_id = $1 and {condition})
        left join (
            select shipment_id, event_date, due_to_weight, due_to_zone from main.parcel_audit
            where carrier_id = $1 and status = 'over_billed'
        ) using (shipment_id, event_date)
        order by claim_by, invoice_ids, shipment_id
        """,
        carrier,
    )
    rows = [(*row[:7], _reason(row[8], row[9:]), row[7]) for row in found]
    totals = Counter[Any]()
    for row in rows:
        totals[row[3]] += row[6]
    amounts = " and ".join(f"{money(Decimal(amount))} {currency}" for currency, amount in sorted(totals.items()))
    summary = f"{counted(len(rows), 'parcel')} from {carrier}" + (f", {amounts}" if rows else "")

    # Amounts in one currency have a total.
    columns = _COLUMNS | dict.fromkeys(("Billed", "Expected", "Claimed"), "money") if len(totals) == 1 else _COLUMNS
    about = [("Claim to", carrier), ("Number", str(number)), ("Date", str(today)), ("Parcels", f"{len(rows):,}")]
    about += [("Please credit", amounts), ("On the credit note", "Please name each parcel and its invoice.")]
    with xlsxwriter.Workbook(content := io.BytesIO(), {"constant_memory": True}) as book:
        write_table(book, Table("Claim", columns, rows, has_total=len(totals) == 1))
        write_table(book, Table("Summary", {"Request for credit": "text", "Details": "text"}, about))
    name = re.sub(r"[^A-Za-z0-9]+", "-", carrier)[:40].strip("-")
    return Claim(f"claim-{number}-{name}-{today}.xlsx", content.getvalue(), len(rows), summary)


def _reason(kind: str, has_cause: tuple[bool | None, ...]) -> str:
    causes = [cause for cause, has_it in zip(_CAUSES, has_cause, strict=True) if has_it]
    return _REASONS[kind] + (f", at {' and '.join(causes)}" if causes else "")
