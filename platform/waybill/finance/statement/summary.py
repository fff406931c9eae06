"""The top of a statement, without its charts: what the command line prints and the Dagster asset shows."""

from dataclasses import dataclass
from datetime import date

from waybill.core.wording import counted, money
from waybill.finance.months import BEGINNING, Month
from waybill.finance.statement import amounts, figures
from waybill.finance.statement.table import Table
from waybill.warehouse import Warehouse


@dataclass(frozen=True)
class Summary:
    basis: figures.Basis
    totals: amounts.Totals
    carriers: Table
    bridge: Table
    open_breaks: int
    since_signoff: list[str]
    """What has come for a frozen month since, and so belongs to the next."""

    def __str__(self) -> str:
        totals = self.totals
        text = f"Revenue {money(totals.revenue)}, carrier cost {money(totals.carrier_cost)}"
        if totals.adjusted_revenue or totals.adjusted_cost:
            text += (
                f", with adjustments to earlier months of {money(totals.adjusted_revenue, signed=True)} "
                f"and {money(totals.adjusted_cost, signed=True)}"
            )
        return f"{text}."


def summarize(reader: Warehouse, month: Month) -> Summary:
    basis = figures.basis(reader, month)
    open_breaks = reader.value("select count(*) from breaks where status = 'open' and event_date <= ?", month.last_day)
    return Summary(
        basis,
        amounts.totals(reader, month, basis.version),
        amounts.by_carrier(reader, month, basis.version),
        amounts.bridge(reader, month, basis.version),
        open_breaks,
        _since_signoff(reader, basis, open_breaks) if basis.signoff else [],
    )


def _since_signoff(reader: Warehouse, basis: figures.Basis, open_breaks: int) -> list[str]:
    month = basis.month
    revenue, cost = amounts.changed_since(reader, month, basis.version, BEGINNING)
    invoiced = reader.value(
        "select (select coalesce(sum(invoiced), 0) from reconciliation where event_date <= ?) "
        "- (select coalesce(sum(invoiced), 0) from accruals where period <= ?)",
        *(month.last_day, str(month)),
    )
    lines = [
        (revenue or cost, f"Events: revenue {money(revenue, signed=True)}, carrier cost {money(cost, signed=True)}"),
        (invoiced, f"Invoices: {money(invoiced, signed=True)}"),
        (open_breaks, f"{counted(open_breaks, 'open break')}, which will stop the sign-off of {month.next}"),
    ]
    return [line for amount, line in lines if amount]


def month_in_hand(reader: Warehouse, today: date) -> Month:
    """The last month that has ended, or else the present one."""
    present = Month.of(today)
    return Month.parse(reader.value("select max(period) from periods where period < ?", str(present)) or present)
