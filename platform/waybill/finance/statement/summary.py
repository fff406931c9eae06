"""The top of a statement, without its charts: what the command line prints and the Dagster asset shows."""

from dataclasses import dataclass
from datetime import date

from waybill.core.wording import counted, money
from waybill.finance import calendar
from waybill.finance.calendar import BEGINNING, Period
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
    following: str
    """The next period's name, or words for it while the calendar has none."""
    since_signoff: list[str]
    """What has come for a frozen period since, and so belongs to the next."""

    def __str__(self) -> str:
        totals = self.totals
        text = f"Revenue {money(totals.revenue)}, carrier cost {money(totals.carrier_cost)}"
        if totals.adjusted_revenue or totals.adjusted_cost:
            text += (
                f", with adjustments to earlier {self.basis.period.noun}s of "
                f"{money(totals.adjusted_revenue, signed=True)} and {money(totals.adjusted_cost, signed=True)}"
            )
        return f"{text}."


def summarize(reader: Warehouse, name: Period | str) -> Summary:
    period = calendar.find(reader, name)
    following = str(calendar.after(reader, period) or "the next period")
    basis = figures.basis(reader, period)
    open_breaks = reader.value("select count(*) from breaks where status = 'open' and event_date <= ?", period.last_day)
    return Summary(
        basis,
        amounts.totals(reader, period, basis.version),
        amounts.by_carrier(reader, period, basis.version),
        amounts.bridge(reader, period, basis.version),
        open_breaks,
        following,
        _since_signoff(reader, basis, open_breaks, following) if basis.signoff else [],
    )


def _since_signoff(reader: Warehouse, basis: figures.Basis, open_breaks: int, following: str) -> list[str]:
    period = basis.period
    revenue, cost = amounts.changed_since(reader, period, basis.version, BEGINNING)
    invoiced = amounts.invoiced_since(reader, period)
    lines = [
        (revenue or cost, f"Events: revenue {money(revenue, signed=True)}, carrier cost {money(cost, signed=True)}"),
        (invoiced, f"Invoices: {money(invoiced, signed=True)}"),
        (open_breaks, f"{counted(open_breaks, 'open break')}, which will stop the sign-off of {following}"),
    ]
    return [line for amount, line in lines if amount]


def month_in_hand(reader: Warehouse, today: date) -> Period:
    """The last period in the books that has ended, or else the present one, or else the calendar's last."""
    ended = calendar.where(reader, "end_date < ? and period in (select period from periods)", today)
    return (ended or calendar.where(reader, "start_date <= ?", today))[-1]
