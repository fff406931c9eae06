"""The top of a statement, without its charts: what the command line prints and the Dagster asset shows."""

from dataclasses import dataclass
from datetime import date

from waybill.core.wording import money
from waybill.finance.months import Month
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
    return Summary(
        basis,
        amounts.totals(reader, month, basis.version),
        amounts.by_carrier(reader, month, basis.version),
        amounts.bridge(reader, month, basis.version),
        reader.value(
            "select count(*) from breaks where status = 'open' and event_date between ? and ?",
            *(basis.since, month.last_day),
        ),
    )


def month_in_hand(reader: Warehouse, today: date) -> Month:
    """The last month that has ended, or else the present one."""
    present = Month.of(today)
    return Month.parse(reader.value("select max(period) from periods where period < ?", str(present)) or present)
