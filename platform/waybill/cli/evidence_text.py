"""How `explain` and `trace` lay out what they found."""

from datetime import date
from decimal import Decimal

from waybill.cli import console
from waybill.cli.tables import print_table
from waybill.core.decimals import number
from waybill.core.wording import counted, listed, money
from waybill.evidence.explaining import Explanation, Step, Totals
from waybill.evidence.row_changes import RowChange, Side
from waybill.evidence.tracing import DeliveredRow, Trace
from waybill.evidence.workings import Conversion, Price

_BLANK = "(blank)"
_VALUES = ("event_date", "event_timestamp", "carrier_id", "hub_id", "revenue", "carrier_cost")
_CURRENCIES = {"revenue": "currency", "carrier_cost": "cost_currency"}


class _Amount(Decimal):
    """Prints as money, and is still a number to the table, which sets numbers to the right."""

    is_change = False

    def __format__(self, *_: object) -> str:
        return money(Decimal(self), signed=self.is_change and self != 0)


class _Change(_Amount):
    is_change = True


class _Count(int):
    def __str__(self) -> str:
        return f"{self:,}"


class _CountChange(int):
    def __str__(self) -> str:
        return f"{self:+,}" if self else "0"


def print_explanation(found: Explanation, day: date, carrier: str | None, since: int, limit: int) -> None:
    subject = f"{day}" if carrier is None else f"{day}, carrier {carrier.strip() or _BLANK},"
    if not found.version:
        console.say("Nothing is published yet.")
    elif since:
        console.say(f"{subject} in version {since}: {_totals(found.opening)}.")
    if found.version:
        console.say(f"{subject} in version {found.version}: {_totals(found.closing)}.")
    if found.steps:
        console.say("")
        _print_bridge(found.steps)
    elif found.version:
        console.say(f"No version {f'after {since} ' if since else ''}has changed it.")
    introduced = set()
    for step in found.steps if limit else ():
        console.say("", f"Version {step.version}, {step.cause}: {counted(step.row_count, 'row')}")
        for action in found.actions if step.version not in introduced else ():
            if action.version == step.version:
                what = " ".join(filter(None, (action.action, action.subject)))
                console.say(f"After `{what}` by {action.done_by}" + (f": {action.reason}" if action.reason else ""))
        introduced.add(step.version)
        _print_step(step, limit)
    if found.is_held:
        console.warn("The last load was not published, so more changes may be waiting. `waybill status` says why.")


def _print_bridge(steps: list[Step]) -> None:
    columns = ["version", "published", "cause", "rows", "revenue", "cost", "rows after", "revenue after", "cost after"]
    if any(step.adjusts for step in steps):
        columns.append("booked to")
    print_table(
        columns,
        (
            [
                *(step.version, f"{step.published_at:%Y-%m-%d %H:%M}", step.cause),
                *(*_delta(step.delta), *_sum(step.after), step.adjusts and f"{step.adjusts}, as an adjustment"),
            ][: len(columns)]
            for step in steps
        ),
    )


def _print_step(step: Step, limit: int) -> None:
    if any(file.path for file in step.files):
        print_table(
            ["file", "file id", "carriers", "rows", "revenue", "cost"],
            (
                [
                    file.path,
                    file.delivery_id,
                    listed((name or _BLANK for name in file.carriers), 3),
                    *_delta(file.delta),
                ]
                for file in step.files[:limit]
            ),
        )
        _say_rest(len(step.files) - limit, "file")
        console.say("")
    print_table(
        ["shipment", "event", "file:line", "change"],
        ([row.shipment_id, row.event_type, _origin(row), _what_changed(row)] for row in step.rows),
    )
    _say_rest(step.row_count - len(step.rows), "row")


def _say_rest(rest: int, noun: str) -> None:
    if rest > 0:
        console.say(f"and {counted(rest, f'more {noun}')}, none larger (--limit lists more)")


def print_trace(found: Trace, shipment_id: str) -> None:
    console.say(f"Shipment {shipment_id}: {counted(len(found.rows), 'delivered row')}. Times are UTC.", "")
    has_currencies = any(row.currency for row in found.rows)
    print_table(
        [
            *("event", "fate", "file:line", "landed", "time", "carrier", "hub", "revenue", "cost"),
            *["currency"] * has_currencies,
            *(found.rows[0].declared if found.rows else ()),
            *("updated_at", "note"),
        ],
        (
            [
                *(row.event_type, row.fate, f"{row.path}:{row.line}", f"{row.landed_at:%Y-%m-%d %H:%M}"),
                *(row.event_timestamp, row.carrier_id, row.hub_id, _amount(row.revenue), _amount(row.carrier_cost)),
                *[row.currency] * has_currencies,
                *(*map(_declared, row.declared.values()), row.updated_at, _note(row, found.version)),
            ]
            for row in found.rows
        ),
    )
    if found.cost_lines:
        console.say("", "Cost lines that name it:", "")
        print_table(
            ["invoice", "fate", "file:line", "date", "carrier", "amount", "currency", "note"],
            (
                [
                    row.invoice_id,
                    row.fate,
                    f"{row.path}:{row.line}",
                    row.event_date,
                    row.carrier_id,
                    _amount(row.amount),
                    row.currency,
                    row.reason,
                ]
                for row in found.cost_lines
            ),
        )
    for price in found.prices:
        _print_price(price)
    if found.conversions:
        _print_conversions(found.conversions)
    if not found.changes:
        console.say("", "No version has had a row of it.")
        return
    console.say("", f"Published changes, up to version {found.version}:", "")
    print_table(
        ["version", "cause", "event", "file:line", "change"],
        ([row.version, row.cause, row.event_type, _origin(row), _what_changed(row)] for row in found.changes),
    )


def _print_price(price: Price) -> None:
    console.say("", f"The price of {price.event_type} on {price.event_date}, with {price.carrier_id or _BLANK}:", "")
    if price.steps:
        print_table(
            ["step", "working", "amount", "total", "file:line"],
            ([each.name, each.working, _amount(each.amount), _amount(each.total), each.place] for each in price.steps),
        )
        console.say("")
    console.say(price.conclusion)


def _print_conversions(conversions: list[Conversion]) -> None:
    def working(each: Conversion) -> str:
        stated = f"{money(each.original)} {each.currency}"
        if each.rate is None or each.per is None:
            return f"{stated}, which has no rate on that day or the 7 before"
        return f"{stated} x {number(each.rate)}" + f" / {number(each.per)}" * (each.per != 1)

    console.say("", "Conversions:", "")
    print_table(
        ["of", "date", "working", "amount", "rate of", "file:line"],
        ([c.subject, c.day, working(c), _amount(c.converted), c.rate_date, c.place] for c in conversions),
    )


def _note(row: DeliveredRow, version: int) -> str:
    if row.reason:
        return row.reason
    notes = ["voids the event"] if row.is_void and row.fate != "void" else []
    if row.published_fate is None:
        notes.append("not yet published")
    elif row.published_fate != row.fate:
        notes.append(f"not yet published; version {version} has it as {row.published_fate}")
    return "; ".join(notes)


def _what_changed(change: RowChange) -> str:
    before, after = change.before, change.after
    if before and after:
        shown = [name for name in _VALUES if _cell(before, name) != _cell(after, name)]
        if "event_timestamp" in shown and "event_date" in shown and _is_on_utc_date(before) and _is_on_utc_date(after):
            shown.remove("event_date")
        differences = [f"{name} {_cell(before, name)} -> {_cell(after, name)}" for name in shown]
        differences += (
            f"{name} {_BLANK if old is None else old} -> {_BLANK if (new := after.declared[name]) is None else new}"
            for name, old in before.declared.items()
            if old != after.declared[name]
        )
        return "; ".join(differences) or f"{after.carrier_id} ({before.carrier_version}) -> ({after.carrier_version})"
    side = after or before
    assert side
    amounts = (f"{name} {_cell(side, name)}" for name in _CURRENCIES if _cell(side, name) != _BLANK)
    values = ", ".join([_cell(side, "event_timestamp"), _cell(side, "carrier_id"), *amounts])
    return f"{'added' if after else 'removed'}: {values}"


def _is_on_utc_date(side: Side) -> bool:
    return side.event_timestamp.date() == side.event_date


def _origin(change: RowChange) -> str:
    """The line of the old row and of the new, and the file that caused the change if it is neither's."""
    sides = [side for side in (change.before, change.after) if side]
    lines = " -> ".join(dict.fromkeys(f"{side.path}:{side.line}" for side in sides))
    if change.caused_by in (None, *(side.path for side in sides)):
        return lines
    return f"{lines}, by {change.caused_by}"


def _cell(side: Side, name: str) -> str:
    value = getattr(side, name)
    if name in _CURRENCIES and (currency := getattr(side, _CURRENCIES[name])):
        stated = f"{money(getattr(side, f'original_{name}'))} {currency}"
        return f"{stated} without a rate" if value is None else f"{money(value)} ({stated})"
    return _BLANK if value is None else money(value) if isinstance(value, Decimal) else str(value)


def _declared(value: object) -> object:
    return Decimal(number(value)) if isinstance(value, Decimal) else value


def _amount(value: Decimal | None) -> _Amount | None:
    return None if value is None else _Amount(value)


def _delta(delta: Totals) -> tuple[object, ...]:
    return _CountChange(delta.rows), _Change(delta.revenue), _Change(delta.cost)


def _sum(totals: Totals) -> tuple[object, ...]:
    return _Count(totals.rows), _Amount(totals.revenue), _Amount(totals.cost)


def _totals(totals: Totals) -> str:
    return f"{counted(totals.rows, 'row')}, revenue {money(totals.revenue)}, cost {money(totals.cost)}"
