"""The question that an invoice raises when its total is in one file and its lines are in another."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from waybill.core.doubts import Doubt
from waybill.core.wording import money
from waybill.landing.formats.totals import EVERY_INVOICE, IS_A_TOTAL
from waybill.questions.model import Answer, Case, Kind, Trial
from waybill.warehouse import invoices, raw


class _Part(NamedTuple):
    """What one file books on one invoice."""

    reading_id: int
    is_only_totals: bool
    line: int
    amount: Decimal


def _parts(trial: Trial) -> dict[tuple[str, str], list[_Part]]:
    """By carrier and invoice, of the new files and those that share an invoice with them."""
    writer, new = trial.writer, {each.reading_id for each in trial.new.values() if each.feed == "costs"}
    found = defaultdict(list)
    if met := invoices.met_by(writer, new):
        files = [file for file in raw.files(writer.warehouse, writer.home, "costs") if file.reading_id in met | new]
        for carrier, invoice, *part in writer.warehouse.rows(
            f"""
            select lower(carrier_id), invoice_id, reading_id, bool_and({IS_A_TOTAL}) as is_only_totals, min(line),
                sum(amount)
            from {raw.scan(files, raw.columns(writer.warehouse, "costs"))}
            where reason is null and invoice_id is not null
            group by 1, 2, 3 having sum(amount) != 0
            qualify bool_or(is_only_totals) over (partition by lower(carrier_id), invoice_id)
            order by 1, 2, 3
            """
        ):
            found[carrier, invoice].append(_Part(*part))
    return found


def _detect(trial: Trial, kind: str) -> Iterator[Doubt]:
    for (_, invoice), parts in _parts(trial).items():
        lines = [part for part in parts if not part.is_only_totals]
        for total in (part for part in parts if part.is_only_totals and lines):
            source = trial.files[total.reading_id].source
            if {invoice, EVERY_INVOICE} & trial.writer.settings.source(source).lone_totals.keys():
                continue
            # The total waits if it can, since the lines say more.
            if total.reading_id in trial.new:
                meetings = [(total, lines)]
            else:
                meetings = [(part, [total]) for part in lines if part.reading_id in trial.new]
            for place, (waiter, others) in enumerate(meetings):
                seen = (f"{trial.files[other.reading_id].path} {_has(other)}" for other in others[:3])
                yield Doubt(
                    kind=kind,
                    subject=invoice,
                    examples=(f"which {_has(waiter)}, while {', and '.join(seen)}",),
                    stake=Decimal() if place else abs(total.amount),
                    details={"source": source},
                    reading_id=waiter.reading_id,
                    other_reading_id=others[0].reading_id,
                )


def _has(part: _Part) -> str:
    amount = money(part.amount)
    return f"has only a total of {amount}, on line {part.line}" if part.is_only_totals else f"has lines of {amount}"


def _text(case: Case) -> str:
    return (
        f"Invoice {case.subject} has its lines in one file, and a total that stands alone in another. "
        "Does that total sum up the lines, or is it a charge of its own?"
    )


def _answers(case: Case) -> list[Answer]:
    [source, *_] = case.details("source")
    choices = {
        "summary": (case.subject, "Book the lines, and leave out the total."),
        "charge": (case.subject, "Book the total as well as the lines."),
        "always_summary": (
            EVERY_INVOICE,
            f"Book no total from {source}, earlier or later, even for an invoice whose lines never come.",
        ),
        "always_charge": (EVERY_INVOICE, f"Book each total from {source} that stands alone in its file."),
    }
    return [
        Answer(name, effect, {"lone_totals": {invoice: name.removeprefix("always_")}}, source)
        for name, (invoice, effect) in choices.items()
    ]


KINDS = [Kind("lone_total", ["costs"], _detect, _text, _answers)]
