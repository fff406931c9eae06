"""The question that an invoice raises when its total is in one file and its lines are in another."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from waybill.core.doubts import Doubt
from waybill.core.sqltext import literal
from waybill.core.wording import money
from waybill.landing.formats.totals import EVERY_INVOICE, INVOICE, IS_A_TOTAL, TOLERANCE
from waybill.questions.model import Answer, Case, Kind, Trial
from waybill.warehouse import contents, invoices, raw
from waybill.warehouse.writer import Writer

_MOST_DAYS_APART = 92
"""Between a total that names no invoice and the last of its lines."""


class _Part(NamedTuple):
    """What one file books on one invoice, in one currency. None is the home's."""

    reading_id: int
    is_only_totals: bool
    line: int
    amount: Decimal
    currency: str | None


def _lines(writer: Writer, reading_ids: Collection[int]) -> str:
    """The usable lines of some readings, to follow FROM."""
    files = [file for file in raw.files(writer.warehouse, writer.home, "costs") if file.reading_id in reading_ids]
    return f"""(
        select * replace (nullif(currency, {literal(writer.settings.currency)}) as currency)
        from {raw.scan(files, raw.columns(writer.warehouse, "costs"))} where reason is null
    )"""


def _by_invoice(writer: Writer, new: set[int]) -> Iterator[tuple[str, list[_Part]]]:
    """The parts of each invoice of the new files that has a total alone."""
    found = defaultdict(list)
    if met := invoices.met_by(writer, new):
        for carrier, invoice, *part in writer.warehouse.rows(
            f"""
            select lower(carrier_id) as carrier, invoice_id, reading_id,
                bool_and(bool_and({IS_A_TOTAL})) over (partition by lower(carrier_id), invoice_id, reading_id),
                min(line), sum(amount), currency
            from {_lines(writer, met | new)} where {INVOICE} is not null
            group by 1, 2, 3, currency having sum(amount) != 0
            qualify bool_or(bool_and({IS_A_TOTAL})) over (partition by lower(carrier_id), invoice_id)
            order by 1, 2, 3, 5
            """
        ):
            found[carrier, invoice].append(_Part(*part))
    for (_, invoice), parts in found.items():
        yield invoice, parts


def _unnamed_totals(writer: Writer) -> str:
    """The booked totals that name no invoice, to follow FROM. Each reading is looked through once."""
    warehouse = writer.warehouse
    warehouse.execute(
        "create table if not exists working.unnamed_totals (reading_id bigint, line bigint, carrier varchar, "
        "event_date date, amount decimal(18, 4), currency varchar)"
    )
    unseen = "select reading_id from finance.cost_files except select reading_id from working.unnamed_totals"
    if reading_ids := warehouse.column(unseen):
        warehouse.execute(
            f"""
            insert into working.unnamed_totals by name
            select unnest({reading_ids}) as reading_id
            union all by name
            select reading_id, line, lower(carrier_id) as carrier, event_date, amount, currency
            from {_lines(writer, set(reading_ids))}
            where (invoice_id is null or invoice_id ilike '%total%') and {INVOICE} is null and {IS_A_TOTAL}
            """
        )
    is_live = "reading_id in (select reading_id from finance.cost_files where is_live)"
    return f"(from working.unnamed_totals where amount != 0 and {is_live})"


def _by_amount(writer: Writer, new: set[int]) -> Iterator[tuple[str, list[_Part]]]:
    """A total that names no invoice goes by its date. It meets its carrier's invoices and files that add up to it."""
    warehouse, totals = writer.warehouse, _unnamed_totals(writer)
    if not (with_totals := set(warehouse.column(f"select distinct reading_id from {totals}"))):
        return
    contents.catch_up(writer)
    of_their_carriers = warehouse.column(
        "select distinct reading_id from raw.contents inner join finance.cost_files using (reading_id) "
        f"where is_live and lower(carrier_id) in (select carrier from {totals})"
    )
    others = {each for each in of_their_carriers if each in new or with_totals & new}
    found: dict[tuple[str, _Part], list[_Part]] = defaultdict(list)
    for day, reading_id, line, amount, currency, other_reading_id, other_line, other_amount in warehouse.rows(
        f"""
        select totals.event_date, totals.reading_id, totals.line, totals.amount, totals.currency,
            sums.reading_id, min(sums.line), min(sums.amount)
        from {totals} as totals
        inner join (
            select reading_id, lower(carrier_id) as carrier, currency, min(line) as line, sum(amount) as amount,
                max(event_date) as last_date
            from {_lines(writer, others)} where not {IS_A_TOTAL}
            group by reading_id, carrier, currency, rollup (invoice_id)
        ) as sums on totals.carrier = sums.carrier and totals.reading_id != sums.reading_id
        where abs(totals.amount - sums.amount) < {TOLERANCE}
            and abs(totals.event_date - last_date) <= {_MOST_DAYS_APART}
            and (totals.currency is null or totals.currency = sums.currency)
        group by all order by all
        """
    ):
        total = _Part(reading_id, True, line, amount, currency)
        found[str(day), total].append(_Part(other_reading_id, False, other_line, other_amount, currency))
    for (day, total), lines in found.items():
        yield day, [total, *lines]


def _detect(trial: Trial, kind: str) -> Iterator[Doubt]:
    if not (new := {each.reading_id for each in trial.new.values() if each.feed == "costs"}):
        return
    for is_named, search in ((True, _by_invoice), (False, _by_amount)):
        for subject, parts in search(trial.writer, new):
            yield from _doubts(trial, kind, subject, parts, is_named)


def _doubts(trial: Trial, kind: str, subject: str, parts: list[_Part], is_named: bool) -> Iterator[Doubt]:
    lines = [part for part in parts if not part.is_only_totals]
    for total in (part for part in parts if part.is_only_totals and lines):
        source = trial.files[total.reading_id].source
        if {subject, EVERY_INVOICE} & trial.writer.settings.source(source).lone_totals.keys():
            continue
        # The total waits if it can, since the lines say more.
        if total.reading_id in trial.new:
            meetings = [(total, lines)]
        else:
            meetings = [(part, [total]) for part in lines if part.reading_id in trial.new]
        for place, (waiter, others) in enumerate(meetings):
            seen = (f"{trial.files[other.reading_id].path} {_has(other)}" for other in others[:3])
            stake = Decimal() if place else abs(total.amount)
            yield Doubt(
                kind=kind,
                subject=subject,
                examples=(f"which {_has(waiter)}, while {', and '.join(seen)}",),
                stake=Decimal() if total.currency else stake,
                foreign_stakes={total.currency: stake} if total.currency else {},
                details={"source": source, "is_named": is_named},
                reading_id=waiter.reading_id,
                other_reading_id=others[0].reading_id,
            )


def _has(part: _Part) -> str:
    amount = f"{money(part.amount)} {part.currency or ''}".rstrip()
    return f"has only a total of {amount}, on line {part.line}" if part.is_only_totals else f"has lines of {amount}"


def _text(case: Case) -> str:
    seen = (
        f"Invoice {case.subject} has its lines in one file, and a total that stands alone in another."
        if all(case.details("is_named"))
        else f"A total of {case.subject} names no invoice, and is just what the lines in another file add up to."
    )
    return f"{seen} Does that total sum up the lines, or is it a charge of its own?"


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
