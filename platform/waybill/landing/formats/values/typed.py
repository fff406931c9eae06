"""The query that turns a grid of text into a feed's rows, each with the reason, if any, to quarantine it.

A column's text is `t_NAME`, its plain reading `p_NAME`, its value `v_NAME` and what is wrong with it `x_NAME`, so no
name that a home declares can be taken for a keyword or for another column. The currency that an amount's own sign names
is `c_NAME`.
"""

import re
from collections.abc import Collection
from datetime import date, datetime, time, timedelta

from waybill.core.columns import FILTERED, FLAG, MONEY, TEXT, Column
from waybill.core.currencies import minor_units
from waybill.core.expressions import input_alias, parse
from waybill.core.settings import EARLIEST_DATE
from waybill.core.sqltext import identifier, literal
from waybill.landing.formats.containers.text import BLANKS
from waybill.landing.formats.contract import CURSOR, ReadOptions
from waybill.landing.formats.grid import FLAW, LONGEST_CELL, NUMBER_MARK, Grid, marked_sql, trimmed_sql
from waybill.landing.formats.headers import Cell
from waybill.landing.formats.values.amounts import (
    NO_AMOUNT,
    NOT_AN_AMOUNT,
    NUMERIC,
    ONLY_ONE_HAS,
    SIGNS,
    names_currency,
)
from waybill.landing.formats.values.plain import ISO_LOCAL, ISO_ZONED, plain_reading, stored_reading
from waybill.landing.formats.values.spellings import may_name_its_currency
from waybill.landing.formats.values.zones import offset_at
from waybill.landing.formats.wording import SHOWN_CHARACTERS

NOT_PLAIN = "waybill: a value is not plainly spelled"
NO_PARCEL = r"(?i)total|^\D*(sum|\s)\D*$"
"""What the sums below a table have in its column of parcels."""
GRACE = timedelta(hours=24)
COST_GRACE = timedelta(days=90)
"""Some carriers date a line by the day it falls due."""


def bounds(options: ReadOptions) -> tuple[dict[str, date], dict[str, date]]:
    """The earliest and the latest value of each column that has one."""
    if options.feed == "costs":
        return {"event_date": options.start_date}, {"event_date": (options.landed_at + COST_GRACE).date()}
    if options.feed != "events":
        return {}, {}
    midnight = datetime.combine(options.start_date, time())
    start = midnight - offset_at(midnight, options.business_timezone)
    return {"event_timestamp": start}, dict.fromkeys(("event_timestamp", "updated_at"), options.landed_at + GRACE)


def constant_text(column: Column, options: ReadOptions) -> str | None:
    text = str(options.source.constants[column.name]).strip(BLANKS)
    return text + NUMBER_MARK if column.sql_type in NUMERIC and re.fullmatch(r"-?\d+\.\d+", text) else text or None


class TypedQuery:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid = grid
        self._options = options
        self._names = grid.header.positions.keys() | options.computed
        self._names |= {"updated_at"} if CURSOR in self._names else set()
        self._given = [column for column in options.readable if column.name in self._names]
        self.plain = {c.name: plain for c in self._given if (plain := plain_reading(c, grid, options))}
        self.spelled = [column for column in self._given if column.name in self.plain]
        """The columns whose values have more than one spelling."""

    def texts_to_read(self) -> str:
        """Every number, since the plain ones are evidence too, and the other texts that are not plain."""
        texts = [
            f"t_{c.name}" if c.sql_type in NUMERIC else f"case when p_{c.name} is null then t_{c.name} end t_{c.name}"
            for c in self.spelled
        ]
        return f"select line, fault, {', '.join(texts)} from ({self._with_plain_values({})})"

    def texts_beside(self, cell: Cell) -> str:
        """`line`, `time`, which is the text of an event's time, and `text`, that of a cell which nothing reads."""
        time = self._text(next((column for column in self._given if column.name == "event_timestamp"), Column("", "")))
        texts = f"line, {time} as time, {self._cleaned(cell.alias, self._grid.is_trimmed)} as text"
        return f"select {texts} from ({self._with_expressions()}) where fault is null"

    def rows(self, lookups: dict[str, str] | None) -> str:
        """Without `lookups`, the query fails with NOT_PLAIN at the first value that needs one."""
        stored = self._stored() if lookups is None else {}
        values, joins = ["line", "fault", *(f"t_{c.name}" for c in self._given), *(f"n_{name}" for name in stored)], []
        signed = [c.name for c in self.spelled if c.name in (lookups or ()) and may_name_its_currency(c, self._options)]
        for column in self.spelled:
            name = column.name
            if lookups and name in lookups:
                joins.append(f"left join ({lookups[name]}) as l_{name} on t_{name} = l_{name}.text")
                value = f"l_{name}.value" if column.sql_type in NUMERIC else f"coalesce(p_{name}, l_{name}.value)"
                values.append(f"{value} as v_{name}, l_{name}.problem as x_{name}")
                if name in signed:
                    values.append(f"case when l_{name}.value <> 0 then l_{name}.currency end as c_{name}")
            else:
                values.append(f"p_{name} as v_{name}")
        # A file that is all or nothing is written again once it has been judged, and then with the stored columns.
        columns = self._options.readable if self._options.is_all_or_nothing else self._options.columns
        final = ", ".join(f"{self._final(column, signed)} as {identifier(column.name)}" for column in columns)
        return (
            f"select line, {final}, {self._reason(lookups, signed, stored)} as reason "
            f"from (select {', '.join(values)} from ({self._with_plain_values(stored)}) {' '.join(joins)})"
        )

    def _stored(self) -> dict[str, str]:
        """SQL for the values that need not go by way of text, since no setting and no other cell bears on theirs."""
        options, source = self._options, self._options.source
        if source.expressions or source.where or source.null_values or options.is_all_or_nothing:
            return {}
        amended = self._amendments().keys() - {c.name for c in self.spelled if c.sql_type == MONEY}
        return {
            name: sql
            for column in self.spelled
            if (name := column.name) not in amended | source.constants.keys() and not column.is_declared
            if (sql := stored_reading(column, self.plain[name], self._grid.stored.get(name, "")))
        }

    def _with_plain_values(self, stored: dict[str, str]) -> str:
        """The text of a `stored` value only tells that there is one."""
        parsed = "".join(f", {stored.get(name, plain.parse)} as q_{name}" for name, plain in self.plain.items())
        finished = "".join(f", {plain.finish} as p_{name}" for name, plain in self.plain.items())
        texts = "".join(
            f", n_{c.name}, case when n_{c.name} is not null then '0' end as t_{c.name}"
            if c.name in stored
            else f", {self._text(c)} as t_{c.name}"
            for c in self._given
        )
        select = f"select line, fault{texts} from ({self._with_expressions()})"
        if amended := [f"{sql} as t_{name}" for name, sql in self._amendments().items() if name not in stored]:
            select = f"select * replace ({', '.join(amended)}) from ({select})"
        return f"select *{finished} from (select *{parsed} from ({select}))"

    def _with_expressions(self) -> str:
        """The grid, with each expression's result as one more cell, and `where` as a fault."""
        options, header = self._options, self._grid.header
        source = options.source
        if not source.expressions and not source.where:
            return self._grid.select
        present = {cell.alias: cell.position for cell in header.cells}
        inputs = "".join(
            f", {self._cleaned(alias, self._grid.is_trimmed) if alias in present else 'null::varchar'} as {alias}"
            for alias in map(input_alias, options.inputs)
        )
        # NULL is a failure here, so a blank result is empty text.
        results, faults = [], [("fault is not null", "fault")]
        for column in options.readable:
            if text := source.expressions.get(column.name):
                expression = parse(text)
                result = f"{expression.sql}::varchar"
                if column.sql_type in NUMERIC and expression.sql_type.startswith(("DECIMAL", "DOUBLE", "FLOAT")):
                    result = marked_sql(result)
                result = f"try(coalesce({result}, ''))"
                if column.is_declared:
                    result = f"coalesce({result}, '{FLAW}its expression failed')"
                else:
                    faults.append((f"t_{column.name} is null", _failure(f"expressions.{column.name}", text)))
                results.append(f", {result} as t_{column.name}")
        if source.where:
            condition = parse(source.where)
            results.append(f", try(coalesce({condition.sql}, false)) as is_wanted")
            # A broken row's cells may have slid along, all but the first, so `where` can't judge it.
            is_first = self._grid.has_rows_in_order and {present.get(input_alias(n)) for n in condition.inputs} == {0}
            own = ", ".join(literal(column.name) for column in options.readable if not column.is_declared)
            in_one_cell = f"split_part(fault, ' ', 1) in ({own})"
            is_judged = "true" if is_first else f"(fault is null or {in_one_cell})"
            faults.insert(0, (f"not is_wanted and {is_judged}", literal(FILTERED)))
            faults.insert(2, ("is_wanted is null", _failure("where", source.where)))
        cells = "".join(f", t_{name}" for name in header.positions)
        cells += "".join(f", {cell.alias}" for cell in header.watched)
        return (
            f"select * replace ({_first_of(faults)} as fault) "
            f"from (select *{''.join(results)} from (select line, fault{cells}{inputs} from ({self._grid.select})))"
        )

    def _text(self, column: Column) -> str:
        if column.name in self._options.source.constants:
            return f"{literal(constant_text(column, self._options))}::varchar"
        if column.name in self._grid.header.positions or column.name in self._options.computed:
            return self._cleaned(
                f"t_{column.name}", self._grid.is_trimmed and column.name not in self._options.computed
            )
        return "null::varchar"

    def _cleaned(self, cell: str, is_trimmed: bool) -> str:
        text = cell if is_trimmed else trimmed_sql(cell)
        blanks = ", ".join(literal(value.strip(BLANKS)) for value in self._options.source.null_values)
        return f"case when ({text}) not in ({blanks}) then {text} end" if blanks else text

    def _amendments(self) -> dict[str, str]:
        """The texts whose meaning depends on another cell of their row."""
        texts = {}
        if self._options.feed == "events" and "timezone" in self._names:
            needs_none = f"t_timezone is null or regexp_full_match(t_event_timestamp, {literal(ISO_ZONED)})"
            zoned = "t_event_timestamp || '[' || t_timezone || ']'"
            texts["event_timestamp"] = f"case when {needs_none} then t_event_timestamp else {zoned} end"
        if CURSOR in self._names:
            cursor = f"t_{CURSOR}"
            is_zoned, is_local = (f"regexp_full_match({cursor}, {literal(shape)})" for shape in (ISO_ZONED, ISO_LOCAL))
            in_utc = f"{cursor} || substr('0000-00-00 00:00:00', length({cursor}) + 1) || 'Z'"
            time = f"case when {is_zoned} then {cursor} when {is_local} then {in_utc} end"
            texts["updated_at"] = f"coalesce(t_updated_at, {time})"
        for column in self._given:
            name, text = column.name, f"t_{column.name}"
            if column.sql_type == MONEY:
                is_blank = f"upper({text}) in ({', '.join(map(literal, NO_AMOUNT))})"
                text = f"case when {text} between '0' and ':' then {text} when not {is_blank} then {text} end"
                texts[name] = text
            if problem := self._grid.unreadable.get(name):
                texts[name] = f"case when {text} is not null then {literal(FLAW + problem)} end"
            elif column.is_declared and column.sql_type == MONEY and "currency" in self._names:
                is_foreign = f"{text} is not null and not {self._is_own_currency()}"
                texts[name] = f"case when {is_foreign} then '{FLAW}it is in another currency' else {text} end"
            elif column.sql_type == MONEY and "currency" in self._names and "currency" not in self._options.declared:
                # A sign beside the amount must be that of the row's currency.
                is_bare = f"regexp_full_match({text}, '[-+(),.0-9 e]+')"
                tagged = (
                    f"case when {is_bare} or {self._is_unknown()} then '' else '[' || {self._currency()} || ']' end"
                )
                texts[name] = f"({text}) || case when not {self._is_own_currency()} then {tagged} else '' end"
        return texts

    def _final(self, column: Column, signed: list[str]) -> str:
        name, source = column.name, self._options.source
        if name == "currency" and signed:
            return self._stated_currency(signed)
        if column.sql_type == FLAG and not column.is_declared:
            flags = [flag for flag in {name, "_fivetran_deleted" if name == "is_void" else name} if flag in self._names]
            return f"coalesce({' or '.join(f'v_{flag}' for flag in sorted(flags))}, false)" if flags else "false"
        if name == "updated_at" and source.latest_scan_stands and self._options.feed == "events":
            return f"coalesce({'v_updated_at, ' * (name in self._names)}v_event_timestamp)"
        if name not in self._names:
            return f"null::{column.sql_type}"
        if column.sql_type != TEXT or column.is_declared:
            return f"v_{name}"
        if name == "event_type":
            return self._event_type()
        if name == "currency":
            return self._currency()
        text = f"coalesce(v_{name}, t_{name})" if name in self.plain else f"t_{name}"
        return f"{literal(source.id_prefix)} || {text}" if name == "shipment_id" and source.id_prefix else text

    def _event_type(self) -> str:
        """A code matches whatever its case, but one in the very same case comes first."""
        codes = {code.strip(BLANKS): name.strip(BLANKS) for code, name in self._options.source.event_types.items()}
        exact = [(f"t_event_type = {literal(code)}", literal(name)) for code, name in codes.items()]
        loose = [(f"lower(t_event_type) = lower({literal(code)})", literal(name)) for code, name in codes.items()]
        mapped = f"nullif(coalesce({_first_of(exact + loose)}, t_event_type), '')" if codes else "t_event_type"
        return f"lower({mapped})"

    def _currency(self) -> str:
        signs = " ".join(f"when {literal(sign)} then '{code}'" for sign, code in ONLY_ONE_HAS.items())
        other = f"case upper(t_currency) {signs} else upper(t_currency) end"
        return f"case when {self._is_own_currency()} then '{self._options.currency}' else {other} end"

    def _stated_currency(self, signed: list[str]) -> str:
        """By the row's own cell, or else by the sign of one of these amounts."""
        own_cell = self._currency() if "currency" in self._names else "null"
        return f"coalesce({', '.join([own_cell, *(f'c_{name}' for name in signed)])})"

    def _is_unknown(self) -> str:
        known = "|".join([*minor_units(), *map(re.escape, ONLY_ONE_HAS)])
        return f"case when not {self._is_own_currency()} then not regexp_full_match(upper(t_currency), '{known}') end"

    def _is_own_currency(self) -> str:
        currency = self._options.currency
        wide = "".join(chr(ord(letter) + 0xFEE0) for letter in currency)
        names = [currency, f"{currency}.", wide, *(sign for sign in SIGNS if names_currency(sign, currency))]
        return f"(t_currency = {literal(currency)} or upper(t_currency) in ({', '.join(map(literal, names))}))"

    def _is_lacking(self, name: str) -> str:
        """A cost line that names a parcel needs no date."""
        is_blank = f"t_{name} is null" if name in self._names else "true"
        if name == "event_date" and "shipment_id" in self._names:
            return f"{is_blank} and coalesce(regexp_matches(t_shipment_id, '{NO_PARCEL}'), true)"
        return is_blank

    def _reason(self, lookups: dict[str, str] | None, signed: list[str], stored: Collection[str]) -> str:
        """The first cause that applies. A declared column is never one."""
        options = self._options
        own = [column for column in self._given if not column.is_declared]
        rules = [("fault is not null", "fault")]
        if lookups is None and self.spelled:
            needs_lookup = " or ".join(map(_needs_lookup, self.spelled))
            rules.insert(0, (f"({needs_lookup}) and fault is distinct from '{FILTERED}'", f"error('{NOT_PLAIN}')"))
        for column in own:
            if lookups and column.name in lookups:
                rules.append((_is_unread(column), _about(column.name, f"x_{column.name}")))
            elif column.sql_type == MONEY:
                rules.append((_is_unread(column), _about(column.name, literal(NOT_AN_AMOUNT))))
        rules += [(self._is_lacking(name), literal(f"{name} is blank")) for name in options.never_blank]
        if options.feed == "events" and any(not name.strip(BLANKS) for name in options.source.event_types.values()):
            rules.append((f"{self._event_type()} is null", _about("event_type", "'is mapped to nothing'")))
        too_long = literal(f"is longer than {LONGEST_CELL:,} bytes")
        rules += [(f"strlen(t_{c.name}) > {LONGEST_CELL}", _about(c.name, too_long)) for c in own if c.sql_type == TEXT]
        money = [f"v_{column.name} <> 0" for column in own if column.sql_type == MONEY]
        money += ["true"] * options.is_all_or_nothing
        if money and "currency" in self._names:
            unknown = _about("currency", "'is not the ISO code of a currency, such as EUR'")
            rules.append((f"{self._is_unknown()} and ({' or '.join(money)})", unknown))
        of_row = self._stated_currency(signed)
        for name in signed:
            of_amount = f"coalesce(c_{name}, {self._stated_currency([])}, {literal(options.currency)})"
            other = _about(name, f"'is in another currency than ' || {of_row} || ', and a row has only one'")
            rules.append((f"v_{name} <> 0 and {of_amount} != {of_row}", other))
        earliest, latest = bounds(options)
        start = EARLIEST_DATE.year if options.start_date == EARLIEST_DATE else f"start_date, {options.start_date}"
        too_early = literal(f"is before {start}")
        grace = f"{COST_GRACE.days} days" if options.feed == "costs" else "24 hours"
        ahead = literal(f"is in the future, over {grace} after the file landed")
        for limits, is_past, problem in ((earliest, "<", too_early), (latest, ">", ahead)):
            rules += [
                (f"v_{name} {is_past} {literal(limit)}", _about(name, problem, name in stored))
                for name, limit in limits.items()
                if name in self._names
            ]
        return _first_of(rules)


def _first_of(rules: list[tuple[str, str]]) -> str:
    return "case " + " ".join(f"when {test} then {result}" for test, result in rules) + " end"


def _needs_lookup(column: Column) -> str:
    """Text without a digit is no amount in any spelling, so `included` doesn't cost a second pass."""
    if column.sql_type == MONEY and not column.is_declared:
        return f"({_is_unread(column)} and t_{column.name} glob '*[0-9]*')"
    return f"({_is_unread(column)})"


def _is_unread(column: Column) -> str:
    return f"v_{column.name} is null and t_{column.name} is not null"


def _quoted(text: str) -> str:
    return f"""'"', regexp_replace(left({text}, {SHOWN_CHARACTERS}), '\\pC', '?', 'g'), '"'"""


def _about(name: str, problem: str, is_stored: bool = False) -> str:
    return f"concat('{name} ', {_quoted(f'n_{name}::varchar' if is_stored else f't_{name}')}, ' ', {problem})"


def _failure(setting: str, expression: str) -> str:
    cells = ", ', ', ".join(_quoted(input_alias(name)) for name in parse(expression).inputs[:4])
    return f"concat('{setting} failed on ', {cells})" if cells else literal(f"{setting} failed")
