"""A frozen period as journal entries for the ERP. The dbt model `journal` has the entries, and this spells them."""

import csv
import io

from waybill.core.currencies import minor_units
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.wording import command, printable
from waybill.finance import calendar
from waybill.finance.calendar import Period
from waybill.warehouse.reader import read_published

COLUMNS = ("journal_id", "date", "account", "debit", "credit", "carrier_id", "memo")


def as_csv(home: Home, name: Period | str, is_draft: bool) -> bytes:
    """This takes no lock."""
    with read_published(home) as reader:
        period = calendar.find(reader, name)
        status = reader.value("select status from periods where period = ?", period.name)
        if status not in ("closed", "signed_off"):
            raise WaybillError(
                f"{period} has not been signed off, so it has no journal. Run `{command('signoff', period)} --by WHO`."
            )
        if status != "closed" and not is_draft:
            raise WaybillError(
                f"{period} is not closed. Run `{command('close', period)} --by WHO`, or add --draft for a preview."
            )
        lines = reader.rows(
            "select account, debit, credit, carrier_id, memo from journal where period = ? order by line", period.name
        )
    settings, text = home.settings(), io.StringIO()
    accounts, places = settings.accounts, minor_units().get(settings.currency, 2)
    journal_id, mark = (f"DRAFT-WAYBILL-{period}", "DRAFT: ") if is_draft else (f"WAYBILL-{period}", "")
    # With text in quotes and amounts bare, a spreadsheet can be told to leave an id such as 007 alone.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(COLUMNS) + writer.dialect.lineterminator)
    for account, debit, credit, carrier, memo in lines:
        title, note = _as_text(getattr(accounts, account)), f"{mark}{memo}, {period.title}"
        writer.writerow(
            [
                journal_id,
                str(period.last_day),
                title,
                round(debit, places),
                round(credit, places),
                _as_text(carrier),
                note,
            ]
        )
    return text.getvalue().encode()


def _as_text(text: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(text or "")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
