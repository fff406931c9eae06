"""An invoice's totals are checked against its lines, and are not booked beside them.

Subtotals are judged before totals, and an invoice's before a whole file's. A total with no lines under it is a charge,
and so is a line such as `TOTAL VAT` if the invoice's own total needs it. Each currency is summed apart.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, groupby

from waybill.core.columns import FILTERED
from waybill.core.sqltext import literal
from waybill.core.wording import money
from waybill.landing.formats.headings import Stated
from waybill.landing.formats.wording import remedy, shown
from waybill.landing.formats.written import USABLE, Written

IN_A_CODE = r"(?i)(^|[^a-z])(sub|grand|invoice|inv|net)?totals?(amount|due)?([^a-z]|$)"
AS_AN_ID = r"(?i)((sub|grand|invoice)[ _-]?)?totals?:?"
OF_THE_WHOLE = re.compile(r"(grand|invoice|inv|totals?|amount|due|charges|[^a-z])*")
EVERY_INVOICE = "*"
"""As a key of `lone_totals`. The others are invoices, and the dates of totals that name none."""
TOLERANCE = Decimal("0.01")
"""Lines may have more decimals than their total."""
LOADED, QUARANTINED, LEFT_OUT = STATES = range(3)
"""A carrier's total covers the lines that Waybill can't use or was told to leave out, too."""


@dataclass(frozen=True)
class Lines:
    """A total, or like lines that have no total between them."""

    line: int
    carrier: str | None
    invoice: str | None
    currency: str | None
    code: str
    day: date | None
    state: int
    amount: Decimal

    @property
    def scope(self) -> tuple[str | None, str | None, str | None]:
        return self.carrier, self.invoice, self.currency

    @property
    def rank(self) -> int:
        """0 for the total of a part, 1 for that of the whole, and 2 for a grand total."""
        return bool(OF_THE_WHOLE.fullmatch(code := self.code.lower())) * (1 + ("grand" in code))

    @property
    def turn(self) -> tuple[bool, bool, int]:
        return self.invoice is None, self.invoice is None and self.carrier is None, self.rank


def _agree(first: Lines, second: Lines) -> bool:
    return all(None in pair or pair[0] == pair[1] for pair in zip(first.scope, second.scope, strict=True))


@dataclass(frozen=True)
class Scope:
    """What a total could be the sum of, in the file's order."""

    lines: list[Lines]
    totals: list[Lines]

    @cached_property
    def _running(self) -> list[list[Decimal]]:
        amounts = ([each.amount * (each.state <= state) for each in self.lines] for state in STATES)
        return [list(accumulate(column, initial=Decimal())) for column in amounts]

    @cached_property
    def _parts(self) -> dict[tuple[str, object], Decimal]:
        sums: dict[tuple[str, object], Decimal] = defaultdict(Decimal)
        for each in (each for each in self.lines if each.state != LEFT_OUT):
            for part in (("code", each.code.lower()), ("day", each.day), ("invoice", each.invoice)):
                sums[part] += each.amount
        return sums

    @cached_property
    def _codes(self) -> set[str]:
        return {each.code.lower() for each in self.lines if each.code}

    @property
    def total(self) -> Decimal:
        return self._running[QUARANTINED][-1]

    def explains(self, total: Lines) -> bool:
        return any(abs(total.amount - each) < TOLERANCE for each in self._sums(total))

    def _sums(self, total: Lines) -> Iterator[Decimal]:
        yield from (running[-1] for running in self._running)
        if total.rank and total.invoice and len(self.totals) == 1:
            return
        here = self._place(total)
        if not total.rank or not total.invoice:
            parts: list[tuple[str, object]] = [("day", total.day)]
            parts += [("invoice", each.invoice) for each in self.lines[max(here - 1, 0) : here + 1] if each.invoice]
            parts += [("code", code) for code in self._codes if code in total.code.lower()]
            yield from (self._parts[part] for part in parts if part in self._parts)
        if total.rank and len(self.totals) == 1:
            return
        # The lines back to the total before it, or on to the next, and all those before it.
        index = bisect_left(self.totals, total.line, key=lambda each: each.line)
        for step, edge in ((-1, 0), (1, len(self.lines))):
            others = (self.totals[i] for i in range(index + step, len(self.totals) if step > 0 else -1, step))
            bound = next((self._place(other) for other in others if other.rank >= total.rank), edge)
            yield from (step * (running[bound] - running[here]) for running in self._running if bound != here)
        yield from (running[here] for running in self._running if here)

    def _place(self, total: Lines) -> int:
        return bisect_left(self.lines, total.line, key=lambda each: each.line)


@dataclass
class Verdict:
    checked: list[Lines] = field(default_factory=list)
    alone: list[Lines] = field(default_factory=list)
    wrong: list[tuple[Lines, Decimal]] = field(default_factory=list)
    """Each with the sum of its lines."""


def check_totals(rows: Written, unit: str = "line") -> str | None:
    """Filter the totals that their lines add up to. Gives the objection to the first that they don't."""
    totals, lines = _read(rows)
    own = rows.options.currency
    if {each.currency for each in lines} == {None} and all(total.currency not in (None, own) for total in totals):
        cause = f"its total is in {totals[0].currency}, but its lines name no currency"
        rows.rewrite(f"select * replace (coalesce(reason, {literal(cause)}) as reason) from {rows.relation}")
        return f"{cause}. Say which they are in. {remedy('constants.currency', rows.options)}"
    verdict = _judge(*_with_currencies(totals, lines, own))
    reasons = {total.line: FILTERED for total in verdict.checked}
    if rows.options.source.table:  # An invoice's rows may come from a table on different nights.
        reasons |= {total.line: FILTERED for total, _ in verdict.wrong}
        reasons |= {total.line: "the invoice's total came without its lines" for total in verdict.alone}
    answers = rows.options.source.lone_totals
    for total in verdict.alone:
        if answers.get(total.invoice or str(total.day), answers.get(EVERY_INVOICE)) == "summary":
            reasons[total.line] = FILTERED
    if reasons:
        found = f"select unnest({list(reasons)}) as line, unnest([{', '.join(map(literal, reasons.values()))}]) as why"
        amended = "* exclude (why) replace (coalesce(why, reason) as reason)"
        rows.rewrite(f"select {amended} from {rows.relation} left join ({found}) using (line) order by line")
    if not verdict.wrong or rows.options.source.table:
        return None
    total, amount = min(verdict.wrong, key=lambda pair: pair[0].line)
    invoice = f" of invoice {shown(total.invoice)}" if total.invoice else ""
    return _mismatch(rows, f"the lines{invoice}", amount, f"{shown(total.code)} on {unit} {total.line}", total.amount)


def check_stated_total(rows: Written, stated: Decimal) -> str | None:
    """`stated` is the heading's. A file that has landed can no longer be refused, so its lines are set aside."""
    [(usable, not_left_out, every)] = rows.select(
        f"sum(amount) filter ({USABLE}), sum(amount) filter (reason is distinct from '{FILTERED}'), "
        f"sum(amount) filter ({USABLE} or not {IS_A_TOTAL})"
    )
    if any(abs(stated - (amount or 0)) < TOLERANCE for amount in (usable, not_left_out, every)):
        return None
    reason = literal(f"the lines don't add up to the total in the heading, {money(stated)}")
    rows.rewrite(f"select * replace (coalesce(reason, {reason}) as reason) from {rows.relation}")
    return _mismatch(rows, "its lines", not_left_out or Decimal(), "the total in its heading", stated)


def sums_of(rows: Written) -> tuple[Decimal, list[Decimal]]:
    """The total of the lines, and the subtotals that a heading might state."""
    parts = "(), (charge_code), (invoice_id), (sign(amount)), (shipment_id is null), (reason is null)"
    is_a_line = f"reason is distinct from '{FILTERED}'"
    [(total, every)] = rows.select(f"sum(amount) filter ({is_a_line}), sum(amount)")
    found = rows.select("distinct sum(amount)", f"where {is_a_line} group by grouping sets ({parts})")
    return total or Decimal(), [amount for (amount,) in (*found, (every,)) if amount]


def add_charges(rows: Written, charges: Iterable[Stated]) -> None:
    """Each is one more line of the invoice, for no shipment, on its last date."""
    shared = {name: f"arg_min({name}, line)" for name in ("carrier_id", "invoice_id", "currency")}
    selects = [f"from {rows.relation}"]
    for charge in charges:
        own = {"event_date": "max(event_date)", "amount": f"'{charge.amount}'", "charge_code": literal(charge.label)}
        values = (f"cast({(shared | own).get(c.name, 'null')} as {c.sql_type})" for c in rows.options.columns)
        reason = "case when count(*) = 0 then 'the charge in the heading has no line to take its date from' end"
        selects.append(f"select {charge.line}, {', '.join(values)}, {reason} from {rows.relation} where {USABLE}")
    rows.rewrite(f"{' union all '.join(selects)} order by line")


def _unless_a_label(name: str) -> str:
    """A carrier may be called Total, but its lines have dates."""
    is_dated = " or event_date is not null" * (name == "carrier_id")
    return f"case when not regexp_full_match({name}, '{AS_AN_ID}'){is_dated} then {name} end"


_LABEL = "coalesce({})".format(
    ", ".join(
        [
            f"case when regexp_matches(charge_code, '{IN_A_CODE}') then charge_code end",
            *(f"nullif({name}, {_unless_a_label(name)})" for name in ("shipment_id", "invoice_id", "carrier_id")),
        ]
    )
)
INVOICE = _unless_a_label("invoice_id")
IS_A_TOTAL = f"({_unless_a_label('shipment_id')} is null and {_LABEL} is not null)"


def _read(rows: Written) -> tuple[list[Lines], list[Lines]]:
    state = f"case when {USABLE} then {LOADED} when reason = '{FILTERED}' then {LEFT_OUT} else {QUARANTINED} end"
    scope = f"lower({_unless_a_label('carrier_id')}), {INVOICE}, currency"
    is_open = f"amount is not null and reason is distinct from '{FILTERED}' and {IS_A_TOTAL}"
    totals = rows.select(f"line, {scope}, {_LABEL}, event_date, {state}, amount", f"where {is_open} order by line")
    if not totals:
        return [], []
    lines = rows.select(
        f"min(line), {scope}, coalesce(charge_code, ''), event_date, {state}, sum(amount)",
        f"asof left join (select line as above from {rows.relation} where {is_open}) on line > above "
        f"where amount is not null and not {IS_A_TOTAL} group by above, 2, 3, 4, 5, 6, 7",
    )
    return [Lines(*row) for row in totals], [Lines(*row) for row in lines]


def _with_currencies(totals: list[Lines], lines: list[Lines], own: str) -> tuple[list[Lines], list[Lines]]:
    """A line that names none is in the home's. A total that names none is in that of its lines, if they have one."""
    lines = [replace(each, currency=each.currency or own) for each in lines]
    lines_of = _by_invoice(lines)
    blank = {total.scope: total for total in totals if not total.currency}
    found = {scope: {each.currency for each in _under(total, lines_of)} for scope, total in blank.items()}
    only = {scope: currencies.pop() for scope, currencies in found.items() if len(currencies) == 1}
    return [replace(total, currency=total.currency or only.get(total.scope, own)) for total in totals], lines


def _is_converted(total: Lines, lines: list[Lines], totals: list[Lines]) -> bool:
    """Whether it takes in `lines` of other currencies, at the carrier's own rate, so that it can't be checked."""
    currencies = {each.currency for each in lines if each.state != LEFT_OUT}
    has_own_total = {each.currency for each in totals if each.rank >= total.rank and each.line != total.line}
    others = currencies - {total.currency}
    # Where each currency has lines and one total, those totals are of their own lines.
    is_one_for_each = total.currency in currencies - has_own_total and others <= has_own_total
    return bool(total.rank and others and not is_one_for_each)


def _judge(totals: list[Lines], lines: list[Lines]) -> Verdict:
    verdict, lines_of, totals_of = Verdict(), _by_invoice(lines), _by_invoice(totals)
    on_trial: dict[Lines, Decimal] = {}
    for _, group in groupby(sorted(totals, key=lambda total: total.turn), key=lambda total: total.turn):
        scopes: dict[object, Scope] = {}
        charges = []
        for total in group:
            if total.scope not in scopes:
                under = _under(total, lines_of)
                # Lines that name no invoice are told apart by the totals between them.
                is_named = any(each.invoice for each in under)
                scopes[total.scope] = Scope(under, _under(total, totals_of) if is_named else totals)
            scope = scopes[total.scope]
            in_any = replace(total, currency=None)
            if (scope.lines and scope.explains(total)) or _is_converted(
                total, _under(in_any, lines_of), _under(in_any, totals_of)
            ):
                verdict.checked.append(total)
            elif all(each.state == LEFT_OUT for each in scope.lines):
                verdict.alone.append(total)
                charges.append(total)
            elif not total.rank and any(other.rank and _agree(other, total) for other in scope.totals):
                on_trial[total] = scope.total
                charges.append(total)
            else:
                verdict.wrong += [(each, on_trial[each]) for each in scope.lines if each in on_trial]
                verdict.wrong.append((total, scope.total))
        for total in charges:
            lines_of[total.invoice].append(total)
    return verdict


def _by_invoice(lines: list[Lines]) -> dict[str | None, list[Lines]]:
    found = defaultdict(list)
    for each in lines:
        found[each.invoice].append(each)
    return found


def _under(total: Lines, by_invoice: dict[str | None, list[Lines]]) -> list[Lines]:
    """Some files name the invoice only in its total, and some everywhere but there."""
    if total.invoice:
        found = by_invoice.get(total.invoice) or by_invoice.get(None, [])
    else:
        found = [each for lines in by_invoice.values() for each in lines]
    return sorted((each for each in found if _agree(each, total)), key=lambda each: each.line)


def _mismatch(rows: Written, lines: str, amount: Decimal, total: str, stated: Decimal) -> str:
    unread = rows.select("line, reason", "where amount is null and starts_with(reason, 'amount \"') order by 1 limit 1")
    cause = "".join(f" On line {line}, {reason}." for line, reason in unread)
    return f"{lines} add up to {money(amount)}, but {total} is {money(stated)}.{cause} Ask for it to be corrected."
