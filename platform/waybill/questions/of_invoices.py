"""The questions that cost lines raise when they meet earlier ones. The dbt model int_invoice_doubts has the rules."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from decimal import Decimal

from waybill.core.doubts import Doubt
from waybill.core.wording import counted, listed, money
from waybill.questions.model import Answer, Case, Kind, Trial
from waybill.transform.invoices import DOUBTS, compare
from waybill.warehouse import invoices

IDENTITY, REISSUE = "invoice_identity", "reissued_invoice"


@dataclass(frozen=True)
class _Finding:
    finding: str
    reading_id: int
    invoice_id: str | None
    line: int | None
    other_reading_id: int
    other_invoice_id: str | None
    other_line: int
    shipment_id: str | None
    charge_code: str | None
    currency: str | None
    amount: Decimal
    charge_count: int
    total: Decimal


def _findings(trial: Trial) -> dict[int, list[_Finding]]:
    """By reading, in order. A new file may come before one that counts already, so those after it are judged too."""
    writer, new = trial.writer, [each.reading_id for each in trial.new.values() if each.feed == "costs"]
    if not (met := invoices.met_by(writer, new)):
        return {}
    files = writer.warehouse.rows(
        "select reading_id, each_file is null or reissues is null "
        "from finance.cost_files where is_live order by standing"
    )
    first = next(place for place, (reading_id, _) in enumerate(files) if reading_id in trial.new)
    judged = {reading_id: is_open for reading_id, is_open in files[first:] if reading_id in met or reading_id in new}
    if not any(judged.values()):
        return {}
    compare(writer, judged, invoices.met_by(writer, judged), up_to=DOUBTS)
    found: dict[int, list[_Finding]] = {reading_id: [] for reading_id in judged}
    columns = ", ".join(field.name for field in fields(_Finding))
    for row in writer.warehouse.rows(
        f"select {columns} from analytics.{DOUBTS} order by finding desc, other_reading_id, other_line"
    ):
        found[row[1]].append(_Finding(*row))
    return found


def _doubts(trial: Trial) -> Iterator[Doubt]:
    """A file that waits counts for nothing, so it raises no doubt about those after it, just as on a later night."""
    waiting: set[int] = set()
    for reading_id, findings in _findings(trial).items():
        by_invoice = defaultdict(list)
        for each in findings:
            if each.other_reading_id == reading_id or each.other_reading_id not in waiting:
                by_invoice[each.invoice_id or ""].append(each)
        for invoice_id, found in sorted(by_invoice.items()):
            kinds = {each.finding for each in found}
            if not (kinds & {"again", "rebills"} or kinds >= {"repeats", "lacks"}):
                continue
            # An answer is about the later file's source, so an earlier file waits in its place only if that is its own.
            source = trial.files[reading_id].source
            earlier = [each.other_reading_id for each in found if trial.files[each.other_reading_id].source == source]
            if waiter := next((each for each in (reading_id, *earlier) if each in trial.new), None):
                waiting.add(waiter)
                stakes = _stakes(found)
                yield Doubt(
                    kind=REISSUE if invoice_id else IDENTITY,
                    subject=invoice_id,
                    examples=tuple(_example(trial, each, waiter) for each in found),
                    stake=stakes.pop("", Decimal(0)),
                    foreign_stakes=stakes,
                    details={"replaces": listed(sorted({each.other_invoice_id or "" for each in found}))}
                    if "rebills" in kinds
                    else {},
                    reading_id=waiter,
                    other_reading_id=found[0].other_reading_id if waiter == reading_id else reading_id,
                )


def _stakes(found: list[_Finding]) -> dict[str, Decimal]:
    """By currency, where the home's is blank."""
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for each in found:
        if each.finding != "repeats":
            totals[each.currency or ""] += each.total
    return {currency: abs(total) for currency, total in totals.items()}


def _example(trial: Trial, found: _Finding, waiter: int) -> str:
    code = f" ({found.charge_code})" if found.charge_code else ""
    amount = f"{money(found.amount)} {found.currency or ''}".rstrip()
    charge = f"{amount}{code} for {found.shipment_id or 'no parcel'}"
    there = f"on line {found.other_line} of {trial.files[found.other_reading_id].path}"
    more = f", and {counted(found.charge_count - 1, 'more charge')}" if found.charge_count > 1 else ""
    text = {
        "again": f"line {found.line} charges again what was {charge} {there}",
        "repeats": f"line {found.line} repeats {charge} {there}",
        "rebills": f"line {found.line} may rebill invoice {found.other_invoice_id}, which has {charge} {there}",
    }.get(found.finding, f"which lacks {charge} {there}")
    return ("" if waiter == found.reading_id else f"comes before {trial.files[found.reading_id].path}, ") + text + more


def _detect(trial: Trial, kind: str) -> list[Doubt]:
    if DOUBTS not in trial.shared:
        trial.shared[DOUBTS] = list(_doubts(trial))
    return [doubt for doubt in trial.shared[DOUBTS] if doubt.kind == kind]


def _identity_text(case: Case) -> str:
    return (
        f"A file from {case.source} charges a parcel that an earlier file has charged, with the same code and date, "
        "and neither names an invoice. Is each file an invoice of its own, or does the later one correct the earlier?"
    )


def _identity_answers(case: Case) -> list[Answer]:
    effects = {
        "invoice": "Each file is an invoice, and its name stands for the number. Both charges count, and a parcel "
        "that is billed twice is disputed.",
        "feed": "The files are one running list. The later charge replaces the earlier.",
    }
    return [Answer(name, effect, {"each_file": name}, case.source) for name, effect in effects.items()]


def _reissue_text(case: Case) -> str:
    if earlier := case.details("replaces"):
        return (
            f"Invoice {case.subject} is marked as one that was billed before, but its number is new. "
            f"Its parcels are on {earlier[0]}. Does it replace that?"
        )
    return (
        f"Invoice {case.subject} has come again, with some of its charges as they were and without others. "
        "Is the later file the whole invoice, or only a part of it?"
    )


def _reissue_answers(case: Case) -> list[Answer]:
    stake = case.stake_in_words if any(doubt.foreign_stakes for doubt in case.doubts) else money(case.stake)
    if earlier := case.details("replaces"):
        effects = {
            "whole": f"It replaces all of {earlier[0]}, whose charges of {stake} no longer count.",
            "partial": f"It is added to {earlier[0]}, and a parcel that is then over-billed is disputed.",
        }
    else:
        effects = {
            "whole": f"It replaces the invoice. The charges of {stake} that it lacks no longer count.",
            "partial": "It replaces only the charges that it has, and the others still count.",
        }
    return [
        *(
            Answer(name, text, {"reissued_invoices": {case.subject: name}}, case.source)
            for name, text in effects.items()
        ),
        *(
            Answer(
                f"always_{name}",
                f"As {name}, for every invoice from {case.source} that has come again or will.",
                {"reissues": name},
                case.source,
            )
            for name in effects
        ),
    ]


KINDS = [
    Kind(IDENTITY, ["costs"], _detect, _identity_text, _identity_answers),
    Kind(REISSUE, ["costs"], _detect, _reissue_text, _reissue_answers),
]
