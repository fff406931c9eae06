"""What keeps a period's books from being complete: files that don't count yet, quarantined money, and missing rates."""

from dataclasses import dataclass
from datetime import date

from waybill.core.columns import source_of
from waybill.core.wording import command, counted, date_ranges, money
from waybill.finance import quarantined_money
from waybill.finance.calendar import BEGINNING, Period
from waybill.questions import open_questions
from waybill.warehouse import Warehouse

WAITING, REFUSED, UNREAD, QUARANTINED = "Waiting files", "Refused files", "Unreadable sources", "Quarantined rows"
RATES = "Missing exchange rates"


@dataclass(frozen=True)
class Gap:
    topic: str
    subject: str
    detail: str
    remedy: str
    jobs: tuple[str, ...] = ("nightly_load",)
    """Those that clear it, for someone who has no shell."""

    @property
    def advice(self) -> str:
        return f"{self.remedy} In Dagster, launch the job {' or '.join(f'`{job}`' for job in self.jobs)}."


def find(reader: Warehouse, period: Period, since: date, zone: str) -> list[Gap]:
    """From the published tables. `since` is the first day that the period covers."""
    return _waiting(reader) + _unloaded(reader) + _quarantined(reader, period, since, zone)


def _withdraw(file: object) -> str:
    return f"`{command('withdraw', file)} --reason WHY`"


def _waiting(reader: Warehouse) -> list[Gap]:
    return [
        Gap(
            WAITING,
            path,
            f"it waits for the answer to question {question.question_id} ({question.kind})",
            f"Run `{command('answer', question.question_id)} ANSWER`, with one of {', '.join(question.effects)}. "
            f"`{command('status')}` shows the question.",
            ("answer", "withdraw"),
        )
        for question in open_questions(reader)
        for path in question.paths
    ]


def _unloaded(reader: Warehouse) -> list[Gap]:
    rows = reader.rows("select path, cause, delivery_id from raw.unloaded where feed != 'reports' order by path")
    again = f"run `{command('run')}`"
    return [
        Gap(
            REFUSED, path, cause, f"Mend it and {again}, or run {_withdraw(delivery_id)}.", ("nightly_load", "withdraw")
        )
        if delivery_id
        else Gap(UNREAD, path, cause, f"Mend that, and {again}.")
        for path, cause, delivery_id in rows
    ]


def _quarantined(reader: Warehouse, period: Period, since: date, zone: str) -> list[Gap]:
    return [
        Gap(
            QUARANTINED,
            lost.path,
            f"{counted(lost.row_count, 'row')} may hold money of this {period.noun}"
            + (f" ({money(lost.amount)} could be read)" if lost.amount else "")
            + f", the first on line {lost.line}: {lost.reason}",
            f"Have the rows sent again, or mend the settings and run `{command('reread', source_of(lost.path))}`. "
            "The table `quarantine` lists them.",
        )
        for lost in quarantined_money.of_period(reader, period, since, zone)
    ]


def missing_rates(reader: Warehouse, period: Period, today: date) -> list[Gap]:
    """Those of frozen dates count too, since their amounts would be this period's adjustments."""
    events = " union all ".join(
        f"select {currency} as currency, event_date, original_{amount} as original from fct_shipments "
        f"where {amount} is null and original_{amount} != 0"
        for currency, amount in (("currency", "revenue"), ("cost_currency", "carrier_cost"))
    )
    rows = reader.rows(
        f"""
        select currency, what, sum(amounts), sum(abs(original)), list(distinct event_date)
        from (
            select currency, 'event amount' as what, 1 as amounts, original, event_date, event_date as booked_on
            from ({events})
            union all
            select currency, 'invoice line', line_count, original_amount, event_date,
                coalesce(first_parcel_day, event_date)
            from finance.unconverted_lines
        )
        where booked_on between $1 and $2 group by currency, what order by currency, what
        """,
        *(reader.value("select max(starts_on) from finance.books") or BEGINNING, period.last_day),
    )
    found = [
        _rate(currency, f"{counted(amounts, what)} of {currency} {money(original)} can't be converted", days)
        for currency, what, amounts, original, days in rows
    ]
    accrued = reader.rows(
        """
        select currency, sum(original) from (
            select currency, sum(original_amount) as original from finance.foreign_accruals
            where event_date <= $1 group by currency, carrier_id
        )
        where original != 0 and currency not in (select currency from exchange_rates_by_day where day = $1)
        group by currency order by currency
        """,
        period.last_day,
    )
    return found + [
        _rate(currency, f"the accrual of {currency} {money(original)} can't be revalued", [period.last_day])
        for currency, original in accrued
        if today > period.last_day
    ]


def _rate(currency: str, what: str, days: list[date]) -> Gap:
    return Gap(
        RATES,
        currency,
        f"{what}, for want of a rate for {date_ranges(days)}",
        f"Put that rate, or one at most 7 days older, in inbox/exchange_rates/, and run `{command('run')}`.",
    )
