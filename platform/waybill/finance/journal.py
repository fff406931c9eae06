"""A frozen month as journal entries for the ERP. The dbt model `journal` has the entries, and this spells them."""

import csv
import io

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.wording import command, printable
from waybill.finance.months import Month
from waybill.warehouse.reader import read_published

COLUMNS = ("journal_id", "date", "account", "debit", "credit", "carrier_id", "memo")


def as_csv(home: Home, month: Month, is_draft: bool) -> bytes:
    """This takes no lock."""
    with read_published(home) as reader:
        status = reader.value("select status from periods where period = ?", str(month))
        if status not in ("closed", "signed_off"):
            raise WaybillError(
                f"{month} has not been signed off, so it has no journal. Run `{command('signoff', month)} --by WHO`."
            )
        if status != "closed" and not is_draft:
            raise WaybillError(
                f"{month} is not closed. Run `{command('close', month)} --by WHO`, or add --draft for a preview."
            )
        lines = reader.rows(
            "select account, debit, credit, carrier_id, memo from journal where period = ? order by line", str(month)
        )
    accounts, text = home.settings().accounts, io.StringIO()
    journal_id, mark = (f"DRAFT-WAYBILL-{month}", "DRAFT: ") if is_draft else (f"WAYBILL-{month}", "")
    # With text in quotes and amounts bare, a spreadsheet can be told to leave an id such as 007 alone.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(COLUMNS) + writer.dialect.lineterminator)
    for account, debit, credit, carrier, memo in lines:
        name, note = _as_text(getattr(accounts, account)), f"{mark}{memo}, {month.name}"
        writer.writerow(
            [journal_id, str(month.last_day), name, round(debit, 2), round(credit, 2), _as_text(carrier), note]
        )
    return text.getvalue().encode()


def _as_text(text: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(text or "")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
