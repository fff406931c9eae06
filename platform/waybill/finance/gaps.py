"""What keeps a period's books from being complete: files that don't count yet, and quarantined rows with its money."""

from dataclasses import dataclass
from datetime import date

from waybill.core.columns import source_of
from waybill.core.wording import command, counted, money
from waybill.finance import quarantined_money
from waybill.finance.calendar import Period
from waybill.questions import open_questions
from waybill.warehouse import Warehouse

WAITING, REFUSED, UNREAD, QUARANTINED = "Waiting files", "Refused files", "Unreadable sources", "Quarantined rows"


@dataclass(frozen=True)
class Gap:
    topic: str
    path: str
    detail: str
    remedy: str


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
        )
        for question in open_questions(reader)
        for path in question.paths
    ]


def _unloaded(reader: Warehouse) -> list[Gap]:
    rows = reader.rows("select path, cause, delivery_id from raw.unloaded where feed != 'reports' order by path")
    again = f"run `{command('run')}`"
    return [
        Gap(REFUSED, path, cause, f"Mend it and {again}, or run {_withdraw(delivery_id)}.")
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
