"""Columns that nothing reads, though their names say that they would change what the others mean.

Each is judged by its values. It changes nothing, or it is read outright, or the file waits with a question.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import time
from functools import cached_property
from typing import Any, NamedTuple

import duckdb

from waybill.core.columns import FEEDS, LEAD
from waybill.core.currencies import minor_units
from waybill.core.doubts import Doubt
from waybill.core.sqltext import identifier, literal
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import FLAW, SAMPLE_ROWS, Grid
from waybill.landing.formats.headers import Cell
from waybill.landing.formats.names import Meaning, header_key, leaf_key, meaning_of
from waybill.landing.formats.values.amounts import NO_AMOUNT, names_currency
from waybill.landing.formats.values.plain import FALSE_WORDS, FLAGS, ISO_ZONED, time_format
from waybill.landing.formats.values.times import Moment, parse_time, zone_named
from waybill.landing.formats.values.typed import TypedQuery
from waybill.landing.formats.values.zones import offset_at, zone_of
from waybill.landing.formats.wording import shown
from waybill.landing.formats.written import USABLE, Written

MOST_VALUES = 2_000
OF_THE_AMOUNT = re.compile(
    r"(bill(ed|ing)?|invoiced?|(net)?charged?|transaction|amount|iso)?"
    r"(currency|ccy|curr?|währung|waehrung|devise|moneda|valuta)(iso)?(code|cd)?"
)
OF_CHANGE_CAPTURE = ("_ab_cdc_deleted_at", "_sdc_deleted_at", "__deleted")
"""The marks of Airbyte, Stitch and Debezium."""
NOT_DELETED = (*FALSE_WORDS.split(), "null", "none", "n/a", "-", "active", "0000-00-00", "0000-00-00 00:00:00")
TIME_OF_DAY = re.compile(r"\d\d?[:.]\d\d([:.]\d\d(\.\d+)?)?( ?[ap]\.?m\.?)?( ?(z|[-+][\d:]+))?|\d{3,6}", re.I)
MIDNIGHT = r"[ T]00:00(:00(\.0+)?)?$"


class Value(NamedTuple):
    text: str
    line: int
    time: str | None
    """That of the event on this line, as the file writes it."""


@dataclass(frozen=True)
class Lookalike:
    """One whose values could change the result."""

    name: str
    meaning: Meaning
    example: Value
    lines: str
    """A query of the lines that it would change."""
    settings: dict[str, Any]
    """Those that read it."""
    is_certain: bool

    def doubt(self, rows: Written) -> Doubt | None:
        stake = rows.money(f"{USABLE} and line in ({self.lines})")
        if self.meaning == "currency" and not stake:
            return None
        return Doubt(
            kind="ignored_column",
            subject=self.name,
            examples=(f"line {self.example.line} has {shown(self.example.text)}",),
            stake=stake,
            details={"meaning": self.meaning, "settings": self.settings},
        )


def lookalikes(con: duckdb.DuckDBPyConnection, grid: Grid, options: ReadOptions) -> list[Lookalike]:
    columns = [_Unread(con, grid, options, cell) for cell in grid.header.watched]
    # Where one column is plainly the amounts' currency, the others are those of customs values and the like.
    plain = [column for column in columns if OF_THE_AMOUNT.fullmatch(leaf_key(column.name)) and column.is_open]
    is_settled = len(plain) == 1 and bool(plain[0].values())
    columns = [column for column in columns if column.meaning != "currency" or column in plain or not is_settled]
    return [found for column in columns if column.is_open for found in column.judge(is_settled)]


@dataclass(frozen=True, eq=False)
class _Unread:
    con: duckdb.DuckDBPyConnection
    grid: Grid
    options: ReadOptions
    cell: Cell

    @property
    def name(self) -> str:
        return self.grid.header.names[self.cell.position]

    @property
    def meaning(self) -> Meaning:
        return meaning_of(self.name) or "clock"

    @property
    def is_open(self) -> bool:
        """Whether the feed has a use for it, which no other column serves."""
        feed, given = self.options.feed, self._given
        if self.meaning == "currency":
            return "currency" not in given and any(c.name == "currency" for c in FEEDS[feed].columns)
        if self.meaning == "lead":
            return feed == "events" and LEAD not in given
        if self.meaning == "deletion":
            return feed == "costs" or (self._flag not in given and feed != "calendar")
        is_read = feed == "events" and "event_timestamp" not in self.options.source.constants
        return is_read and (self.meaning == "clock" or "timezone" not in given)

    def values(self, condition: str = "true", by: str = "text") -> list[Value]:
        """The first of each."""
        rows = self.con.execute(
            f"select text, min(line), arg_min(time, line) from ({self._texts}) "
            f"where not starts_with(text, '{FLAW}') and {condition} group by {by} order by 2 limit {MOST_VALUES}"
        ).fetchall()
        return [Value(*row) for row in rows if row[0].upper() not in NO_AMOUNT]

    def judge(self, is_the_only_currency: bool) -> Iterator[Lookalike]:
        judges: dict[Meaning, Callable[[], tuple[list[Value], dict[str, Any]]]]
        judges = {"currency": self._currency, "zone": self._zone, "clock": self._clock, "deletion": self._deletion}
        judges["lead"] = lambda: (self.values(), {"columns": {LEAD: self._name_at(self.cell.position)}})
        values, settings = judges[self.meaning]()
        if not values:
            return
        texts = {value.text for value in values}
        is_certain = self.name.lower() in OF_CHANGE_CAPTURE or self.name == "Op"
        if self.meaning == "currency":
            is_certain = is_the_only_currency and {text.upper() for text in texts} <= minor_units().keys()
        test = f"text in ({', '.join(map(literal, texts))})" if len(texts) < MOST_VALUES else "text is not null"
        lines = f"select line from ({self._texts}) where {test}"
        yield Lookalike(self.name, self.meaning, values[0], lines, settings, is_certain)

    @property
    def _given(self) -> set[str]:
        return self.grid.header.positions.keys() | self.options.computed

    @property
    def _flag(self) -> str:
        return "is_void" if self.options.feed == "events" and "is_void" not in self._given else "_fivetran_deleted"

    @cached_property
    def _texts(self) -> str:
        return TypedQuery(self.grid, self.options).texts_beside(self.cell)

    def _name_at(self, position: int) -> str:
        names = self.grid.header.names
        is_repeated = list(map(header_key, names)).count(header_key(names[position])) > 1
        return f"column{position + 1}" if is_repeated else names[position]

    def _sql(self, column: str) -> str:
        """How an expression would give one of the feed's columns, as it is read today."""
        if expression := self.options.source.expressions.get(column):
            return f"({expression})"
        if column in self.options.source.constants:
            return literal(str(self.options.source.constants[column]))
        return identifier(self._name_at(self.grid.header.positions[column]))

    def _moment(self, text: str | None) -> Moment | None:
        readings = parse_time(text or "", time_format("event_timestamp", self.options), self.grid.is_1904)
        return readings.day_first or readings.month_first

    def _currency(self) -> tuple[list[Value], dict[str, Any]]:
        others = [value for value in self.values() if not names_currency(value.text, self.options.currency)]
        # A column such as `amount_in_currency` holds money, and ISO's numbers for currencies have three digits.
        others = [value for value in others if re.fullmatch(r"\D+|\d{3}", value.text)]
        others = [value for value in others if value.text.lower() not in FLAGS]
        return others, {"columns": {"currency": self._name_at(self.cell.position)}}

    def _zone(self) -> tuple[list[Value], dict[str, Any]]:
        in_use = zone_of("event_timestamp", self.grid.header, self.options) or self.options.business_timezone

        def moves(value: Value) -> bool:
            moment, zone = self._moment(value.time), zone_named(value.text)
            if moment is None or moment.offset is not None:
                return False
            if zone is None:
                return leaf_key(self.name) != "offset"
            return zone.utcoffset(moment.wall) != offset_at(moment.wall, in_use)

        values = self.values(f"not regexp_full_match(time, {literal(ISO_ZONED)})", "text, left(time, 10)")
        return list(filter(moves, values)), {"columns": {"timezone": self._name_at(self.cell.position)}}

    def _clock(self) -> tuple[list[Value], dict[str, Any]]:
        sample = self.con.execute(f"select time from ({self._texts}) limit {SAMPLE_ROWS}").fetchall()
        times = [text for (text,) in sample]
        moments = list(filter(None, map(self._moment, times)))
        if not moments or any(moment.wall.time() != time() or moment.offset is not None for moment in moments):
            return [], {}
        values, own = self.values(), identifier(self._name_at(self.cell.position))
        day = self._sql("event_timestamp")
        if clocks := [value for value in values if TIME_OF_DAY.fullmatch(value.text) and value.text.strip("0:.")]:
            if all(value.text.isdigit() for value in clocks):
                own = f"lpad({own}, {6 if any(len(value.text) > 4 for value in clocks) else 4}, '0')"
            if any(re.search(MIDNIGHT, text or "") for text in times):
                day = f"regexp_replace({day}, {literal(MIDNIGHT)}, '')"
            return clocks, {"expressions": {"event_timestamp": f"{day} || coalesce(' ' || {own}, '')"}}
        # It may hold the date too.
        pairs = [(self._moment(value.text), self._moment(value.time)) for value in values]
        is_the_same_day = all(whole and bare and whole.wall.date() == bare.wall.date() for whole, bare in pairs)
        adds_a_time = is_the_same_day and any(whole != bare for whole, bare in pairs)
        return values * adds_a_time, {"expressions": {"event_timestamp": f"coalesce({own}, {day})"}}

    def _deletion(self) -> tuple[list[Value], dict[str, Any]]:
        values, name = self.values(), self._name_at(self.cell.position)
        texts = {value.text.lower() for value in values}
        if leaf_key(name) in ("op", "cdcop"):  # Change capture's operation: insert, update or delete.
            marked = [value for value in values if value.text.lower() == "d" and texts <= set("icrud")]
            test = f"lower({identifier(name)}) = 'd'"
        else:
            marked = [value for value in values if value.text.lower() not in NOT_DELETED]
            test = f"lower({identifier(name)}) not in ({', '.join(map(literal, NOT_DELETED))})"
            if texts <= FLAGS.keys() and self.options.feed in ("events", "carriers"):
                return marked, {"columns": {self._flag: name}}
        if self.options.feed == "costs":  # A charge is taken back by sending it as 0.
            return marked, {"expressions": {"amount": f"case when {test} then '0' else {self._sql('amount')} end"}}
        if self.options.is_all_or_nothing:
            wanted = [f"({self.options.source.where})"] if self.options.source.where else []
            return marked, {"where": " and ".join([*wanted, f"not coalesce({test}, false)"])}
        return marked, {"expressions": {self._flag: test}}
