"""The query that turns a grid of text into a feed's rows, each with the reason, if any, to quarantine it."""

import re
from datetime import datetime, time, timedelta

from waybill.core.columns import FEEDS, FLAG, MONEY, TEXT, Column
from waybill.core.sqltext import literal
from waybill.landing.formats.amounts import NOT_AN_AMOUNT, SIGNS, names_currency
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import LONGEST_CELL, NUMBER_MARK, Grid
from waybill.landing.formats.plain import plain_reading, trimmed_sql
from waybill.landing.formats.spellings import Spellings
from waybill.landing.formats.text import BLANKS
from waybill.landing.formats.wording import SHOWN_CHARACTERS
from waybill.landing.formats.zones import offset_at

NOT_PLAIN = "waybill: a value is not plainly spelled"
NEVER_BLANK = {
    "events": ("shipment_id", "event_type", "event_timestamp"),
    "carriers": ("carrier_id",),
    "costs": ("event_date", "amount"),
}
NEVER_AHEAD = ("event_timestamp", "updated_at")
GRACE = timedelta(hours=24)


class TypedQuery:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid = grid
        self._options = options
        given = grid.header.positions.keys() | options.source.constants.keys()
        self._given = [column for column in FEEDS[options.feed] if column.name in given]
        self.plain = {c.name: plain_reading(c, grid, options) for c in self._given if c.sql_type != TEXT}
        self.spelled = [column for column in self._given if column.sql_type not in (TEXT, FLAG)]
        """The columns whose values have more than one spelling."""

    def texts_to_read(self) -> str:
        """Every amount, since the plain ones are evidence too, and the times that are not plain."""
        texts = [
            c.name if c.sql_type == MONEY else f"case when {c.name}_plain is null then {c.name} end as {c.name}"
            for c in self.spelled
        ]
        return f"select line, fault, {', '.join(texts)} from ({self._with_plain_values()})"

    def rows(self, spellings: Spellings | None) -> str:
        """Without `spellings`, the query fails with NOT_PLAIN at the first value that needs them."""
        values, joins = [], []
        for column in self._given:
            name = column.name
            if spellings and name in spellings.lookups:
                joins.append(f"left join ({spellings.lookups[name]}) as {name}_lookup on {name} = {name}_lookup.text")
                value = (
                    f"{name}_lookup.value"
                    if column.sql_type == MONEY
                    else f"coalesce({name}_plain, {name}_lookup.value)"
                )
                values.append(f"{value} as {name}_value, {name}_lookup.problem as {name}_problem")
            elif name in self.plain:
                values.append(f"{name}_plain as {name}_value")
        names = ", ".join(["line", "fault", *(column.name for column in self._given), *values])
        final = ", ".join(f"{self._final(column)} as {column.name}" for column in FEEDS[self._options.feed])
        return (
            f"select line, {final}, {self._reason(spellings is not None)} as reason "
            f"from (select {names} from ({self._with_plain_values()}) as cells {' '.join(joins)}) as typed"
        )

    def _with_plain_values(self) -> str:
        texts = "".join(f", {self._text(column)} as {column.name}" for column in self._given)
        parsed = "".join(f", {plain.parse} as {name}_parsed" for name, plain in self.plain.items())
        finished = "".join(f", {plain.finish} as {name}_plain" for name, plain in self.plain.items())
        return f"select *{finished} from (select *{parsed} from (select line, fault{texts} from ({self._grid.select})))"

    def _text(self, column: Column) -> str:
        source = self._options.source
        if column.name not in source.constants:
            return trimmed_sql(column.name, source.null_values)
        text = str(source.constants[column.name]).strip(BLANKS)
        is_number = column.sql_type == MONEY and re.fullmatch(r"-?\d+\.\d+", text)
        return f"{literal(text + NUMBER_MARK if is_number else text or None)}::varchar"

    def _final(self, column: Column) -> str:
        name, source = f"typed.{column.name}", self._options.source
        if column not in self._given:
            return "false" if column.sql_type == FLAG else f"null::{column.sql_type}"
        if column.sql_type != TEXT:
            return f"coalesce({name}_value, false)" if column.sql_type == FLAG else f"{name}_value"
        if column.name == "shipment_id" and source.id_prefix:
            return f"{literal(source.id_prefix)} || {name}"
        if column.name == "event_type":
            return self._event_type()
        if column.name == "currency":
            return f"case when {self._is_own_currency()} then {literal(self._options.currency)} else upper({name}) end"
        return name

    def _event_type(self) -> str:
        """A code matches whatever its case, but one in the very same case comes first."""
        codes = {code.strip(BLANKS): name.strip(BLANKS) for code, name in self._options.source.event_types.items()}
        exact = [f"when typed.event_type = {literal(code)} then {literal(name)}" for code, name in codes.items()]
        loose = [
            f"when lower(typed.event_type) = lower({literal(c)}) then {literal(name)}" for c, name in codes.items()
        ]
        mapped = (
            f"nullif(case {' '.join(exact + loose)} else typed.event_type end, '')" if codes else "typed.event_type"
        )
        return f"lower({mapped})"

    def _is_own_currency(self) -> str:
        currency = self._options.currency
        wide = "".join(chr(ord(letter) + 0xFEE0) for letter in currency)
        names = [currency, f"{currency}.", wide, *(sign for sign in SIGNS if names_currency(sign, currency))]
        return f"(typed.currency = {literal(currency)} or upper(typed.currency) in ({', '.join(map(literal, names))}))"

    def _reason(self, has_lookups: bool) -> str:
        """The first cause that applies."""
        options = self._options
        given = {column.name for column in self._given}
        rules = [] if has_lookups else [(self._needs_lookup(c), f"error({literal(NOT_PLAIN)})") for c in self.spelled]
        rules.append(("fault is not null", "fault"))
        for column in self._given:
            if column.sql_type == FLAG:
                rules.append((_is_unread(column), _about(column.name, "'is neither true nor false'")))
            elif column.sql_type != TEXT and has_lookups:
                rules.append((_is_unread(column), _about(column.name, f"{column.name}_problem")))
            elif column.sql_type == MONEY:
                rules.append((_is_unread(column), _about(column.name, literal(NOT_AN_AMOUNT))))
        for name in NEVER_BLANK[options.feed]:
            rules.append((f"typed.{name} is null", literal(f"{name} is blank")))
        if options.feed == "events" and any(not name.strip(BLANKS) for name in options.source.event_types.values()):
            rules.append((f"{self._event_type()} is null", _about("event_type", "'is mapped to nothing'")))
        for column in self._given:
            if column.sql_type == TEXT:
                too_long = literal(f"is longer than {LONGEST_CELL:,} bytes")
                rules.append((f"strlen(typed.{column.name}) > {LONGEST_CELL}", _about(column.name, too_long)))
        if "shipment_id" in given:
            rounded = r"contains(typed.shipment_id, '+') and regexp_full_match(typed.shipment_id, '\d[.,]\d+E\+\d\d')"
            rules.append((rounded, _about("shipment_id", "'was rounded by a spreadsheet'")))
        if "currency" in given:
            other = literal(f"is another currency than {options.currency}")
            rules.append((f"not {self._is_own_currency()}", _about("currency", other)))
        too_early = literal(f"is before start_date, {options.start_date}")
        if options.feed == "events":
            midnight = datetime.combine(options.start_date, time())
            start = midnight - offset_at(midnight, options.business_timezone)
            rules.append((f"event_timestamp_value < {literal(start)}", _about("event_timestamp", too_early)))
        if options.feed == "costs":
            rules.append((f"event_date_value < {literal(options.start_date)}", _about("event_date", too_early)))
        for name in NEVER_AHEAD:
            if name in given:
                ahead = f"{name}_value > {literal(options.landed_at + GRACE)}"
                rules.append((ahead, _about(name, "'is in the future, over 24 hours after the file landed'")))
        return "case " + " ".join(f"when {test} then {reason}" for test, reason in rules) + " end"

    @staticmethod
    def _needs_lookup(column: Column) -> str:
        """Text without a digit is no amount in any spelling, so `N/A` doesn't cost a second pass."""
        if column.sql_type == MONEY:
            return f"{_is_unread(column)} and typed.{column.name} glob '*[0-9]*'"
        return _is_unread(column)


def _is_unread(column: Column) -> str:
    return f"{column.name}_value is null and typed.{column.name} is not null"


def _about(name: str, problem: str) -> str:
    text = f"regexp_replace(left(typed.{name}, {SHOWN_CHARACTERS}), '\\pC', '?', 'g')"
    return f"""concat('{name} "', {text}, '" ', {problem})"""
