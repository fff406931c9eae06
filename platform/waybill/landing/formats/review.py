"""Judge a file as a whole, once its rows are written: what refuses it, what is asked, and what is only said."""

import re
from collections.abc import Iterator

from waybill.core.columns import MONEY, TEXT
from waybill.core.doubts import Doubt
from waybill.core.sqltext import identifier
from waybill.core.wording import counted, listed
from waybill.landing.formats import totals
from waybill.landing.formats.containers.text import GUESSED, WESTERN
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.documents.nested import records_prefix
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.headers import is_set_aside
from waybill.landing.formats.names import leaf_key, looks_like_money
from waybill.landing.formats.values.amounts import currency_in
from waybill.landing.formats.wording import remedy, shown
from waybill.landing.formats.written import Written


def nothing_usable(rows: Written, needs_a_line: bool) -> str:
    [(count, line, reason)] = rows.commonest_reasons(1)
    place = f" on line {line}" if needs_a_line else ""
    total = rows.counts()[0]
    lack = "its only row can't be used" if total == 1 else f"none of its {total:,} rows can be used"
    return (
        f"{lack}. The commonest cause, in {counted(count, 'row')}, is as{place or ' here'}: "
        f"{reason}. Ask for the file to be corrected, or see how it is read with `waybill inspect`."
    )


def other_currency(grid: Grid, options: ReadOptions) -> str | None:
    """Money must not be booked as the home's from a column that is named for another currency."""
    header = grid.header
    for column in options.columns if "currency" not in header.positions.keys() | options.computed else ():
        name = header.names[header.positions[column.name]] if column.name in header.positions else ""
        if column.sql_type == MONEY and not column.is_declared and (other := currency_in(name, options.currency)):
            return (
                f"{column.name} is read from {shown(name)}, which looks like {other}, and the books are in "
                f"{options.currency}. Say which it is. {remedy('constants.currency', options)}"
            )
    return None


def invoice(grid: Grid, rows: Written) -> tuple[str | None, list[Doubt]]:
    """Take its totals out of the lines and its heading's charges in. Gives any mismatch, and any doubt."""
    heading, options = grid.heading, rows.options
    mismatch = totals.check_totals(rows, grid.unit)
    if not heading.rows and not options.source.heading:
        return mismatch, []
    total, subtotals = totals.sums_of(rows)
    if charges := heading.charges(options):
        totals.add_charges(rows, charges)
        subtotals.append(total)
        total += sum(charge.amount for charge in charges)
    if (stated := heading.total(options)) is not None:
        mismatch = mismatch or totals.check_stated_total(rows, stated)
    return mismatch, list(heading.doubts(total, subtotals, options))


def notes(grid: Grid, rows: Written) -> Iterator[str]:
    options = rows.options
    names = [name for name in grid.header.ignored if looks_like_money(name) and not is_set_aside(name, options)]
    if names and options.feed == "events" and not options.source.preset and not rows.money("true"):
        yield (
            f"no money is read from it, though it has {listed(map(shown, names))}. "
            + remedy("columns.revenue, columns.carrier_cost or ignore_columns", options)
        )
    prefix, when = records_prefix(options), grid.header.positions.get("event_timestamp")
    if "records" in grid.form and when is not None and not grid.header.names[when].startswith(prefix):
        own = [
            name for name in grid.header.ignored if name.startswith(prefix) and re.search("date|time", leaf_key(name))
        ]
        if own := [name for name in own if not is_set_aside(name, options, prefix)]:
            yield (
                f"event_timestamp is read from {shown(grid.header.names[when])}, which is the same for all of a "
                f"shipment's scans, though each has {listed(map(shown, own))}. "
                + remedy("columns or expressions", options)
            )
    if grid.form.get("encoding") == WESTERN and not options.source.encoding:
        texts = f"concat({', '.join(identifier(c.name) for c in options.columns if c.sql_type == TEXT)})"
        if rows.select("line", f"where strlen({texts}) > length({texts}) limit 1"):
            yield f"{GUESSED} Letters with accents may be misspelled. {remedy('encoding', options)}"
