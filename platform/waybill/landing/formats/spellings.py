"""Read the times and amounts that are not plainly spelled: each distinct text once, in Python, into a lookup table."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb

from waybill.core.columns import DAY, MONEY, Column
from waybill.core.errors import FileRefusedError
from waybill.landing.formats.amounts import parse_amount
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.conventions import FIRST, SECOND, Doubt, Evidence, refusal, settle
from waybill.landing.formats.grid import Grid, read_csv_sql
from waybill.landing.formats.plain import time_format
from waybill.landing.formats.times import MONTH_NAMES, Moment, field_order, parse_time, pattern_for
from waybill.landing.formats.wording import remedy, shown
from waybill.landing.formats.zones import offset_at, zone_of

TEXTS, LOOKUP = "waybill_reading_texts", "waybill_reading_lookup"
DATE_SIDES = ("the day first", "the month first")
AMOUNT_SIDES = ("a decimal point", "a decimal comma")
BARE_NUMBER = re.compile(r"-?\d+\.\d+")
DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\.")
YEAR_UNCLEAR = re.compile(r"\d\d-\d\d-\d\d(?!\d)")

Value = datetime | date | Decimal | None


class AmbiguityRefusedError(FileRefusedError):
    """`waybill inspect` offers each of `choices` for `setting`."""

    def __init__(self, message: str, setting: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.setting = setting
        self.choices = choices


@dataclass
class Spellings:
    lookups: dict[str, str] = field(default_factory=dict)
    """For each column, a query of `text`, `value` and `problem`."""
    findings: dict[str, str] = field(default_factory=dict)
    settled: dict[str, str] = field(default_factory=dict)
    uses_business_timezone: bool = False


class ColumnReader:
    """Reads one column's texts both ways, and keeps the evidence for each way."""

    def __init__(self, column: Column, grid: Grid, options: ReadOptions) -> None:
        self.column = column
        self.evidence = Evidence()
        self.uses_business_timezone = False
        self.is_money = column.sql_type == MONEY
        self.sides = AMOUNT_SIDES if self.is_money else DATE_SIDES
        self._options = options
        self._point_is_usual = grid.point_is_usual
        self._format = time_format(column.name, options)
        self._order = field_order(self._format or "")
        self._knows_year = self._order in ("dmy", "mdy") or (self._order.startswith("y") and "%y" in str(self._format))
        self._zone = zone_of(column.name, grid.header, options)

    def read(self, text: str, line: int, rows: int) -> tuple[Value, Value, str]:
        """`rows` counts the well-formed rows with this text: the others prove nothing."""
        first: Value
        second: Value
        if self.is_money:
            first, second, problem = parse_amount(text, self._options.currency)
        else:
            first, second, problem = self._read_time(text, line, rows)
        if first != second and rows:
            if first is None or second is None:
                self.evidence.only[SECOND if first is None else FIRST].add(text, line, rows)
            elif (self._point_is_usual and BARE_NUMBER.fullmatch(text)) if self.is_money else DOTTED_DATE.match(text):
                self.evidence.leaning.add(text, line, rows)
            else:
                self.evidence.open.add(text, line, rows)
        return first, second, problem

    def side(self, others: list[Evidence]) -> int:
        stated = self._options.source.decimal if self.is_money else self._order
        if stated in (".", "dmy", ",", "mdy"):
            return FIRST if stated in (".", "dmy") else SECOND
        outcome = settle(self.evidence, others)
        if not isinstance(outcome, Doubt):
            return outcome
        text = (outcome.undecided or self.evidence.only[FIRST]).text
        raise self._refuse(str(refusal(self.column.name, outcome, self.sides, self._choices(text), self._mend())), text)

    def _read_time(self, text: str, line: int, rows: int) -> tuple[Value, Value, str]:
        day_first, month_first = parse_time(text, self._format)
        if rows and not self._knows_year and (day_first or month_first) and YEAR_UNCLEAR.match(text):
            message = (
                f"in {self.column.name}, {shown(text)} on line {line} is ambiguous: the year could be first or last."
            )
            raise self._refuse(f"{message} {self._mend()}", text)
        first = self._value(day_first)
        second = first if month_first == day_first else self._value(month_first)
        if first is None and second is None:
            return None, None, f"is not a readable {'date' if self.column.sql_type == DAY else 'time'}"
        return first, second, ""

    def _value(self, moment: Moment | None) -> datetime | date | None:
        if moment is None:
            return None
        wall, offset = moment
        business_zone = self._options.business_timezone
        try:
            if self.column.sql_type == DAY:
                if offset is None or wall.time() == time():
                    return wall.date()
                self.uses_business_timezone = True
                return (wall - offset).replace(tzinfo=UTC).astimezone(ZoneInfo(business_zone)).date()
            if offset is None:
                self.uses_business_timezone |= self._zone is None
                offset = offset_at(wall, self._zone or business_zone)
            return wall - offset
        except OverflowError:
            return None

    def _choices(self, text: str) -> str:
        if self.is_money:
            values = filter(None, parse_amount(text, self._options.currency)[:2])
            return " or ".join(f"{value:f}".rstrip("0").rstrip(".") for value in values)
        days = [moment.wall for moment in parse_time(text) if moment]
        return " or ".join(f"{day.day} {MONTH_NAMES[day.month - 1].split()[0].title()}" for day in days)

    @property
    def setting(self) -> str:
        if self.is_money:
            return "decimal"
        return f"timestamp_formats.{self.column.name}" if self._format else "timestamp_format"

    def setting_value(self, side: int, text: str = "") -> str:
        """What states that side, for this file and for later ones that don't show it."""
        if self.is_money:
            return ".,"[side]
        evidence = self.evidence
        text = text or evidence.only[side].text or evidence.open.text or evidence.leaning.text
        return pattern_for(text, day_first=side == FIRST)

    def _mend(self) -> str:
        return remedy('decimal = "." or ","' if self.is_money else self.setting, self._options)

    def _refuse(self, message: str, text: str) -> AmbiguityRefusedError:
        choices = [self.setting_value(side, text) for side in (FIRST, SECOND)]
        if not self.is_money and YEAR_UNCLEAR.match(text):
            choices.append("%y-%m-%d" + choices[FIRST].removeprefix("%d-%m-%y"))
        return AmbiguityRefusedError(message, self.setting, choices)


def read_spellings(
    con: duckdb.DuckDBPyConnection, texts: str, columns: list[Column], grid: Grid, options: ReadOptions, scratch: Path
) -> Spellings:
    """`texts` is a query of `line`, `fault`, and for each of `columns` its text where that needs reading."""
    readers = {column.name: ColumnReader(column, grid, options) for column in columns}
    con.execute(
        f"""create or replace temp table {TEXTS} as
        select row_number() over () as id, * from (
            select name, text, min(line) filter (fault is null) as line, count(*) filter (fault is null) as row_count
            from (unpivot ({texts}) on {", ".join(readers)} into name name value text)
            group by name, text
        )"""
    )
    path = scratch / "spellings.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        con.execute(f"select id, name, text, line, row_count from {TEXTS}")
        while batch := con.fetchmany(10_000):
            writer.writerows((key, *readers[name].read(text, line, rows)) for key, name, text, line, rows in batch)
    scan = read_csv_sql(path, {"id": "bigint", "side_0": "varchar", "side_1": "varchar", "problem": "varchar"})
    con.execute(f"create or replace temp table {LOOKUP} as select * from {TEXTS} inner join {scan} using (id)")

    spellings = Spellings(uses_business_timezone=any(reader.uses_business_timezone for reader in readers.values()))
    for name, reader in readers.items():
        side = reader.side([r.evidence for r in readers.values() if r is not reader and r.is_money == reader.is_money])
        if reader.evidence != Evidence():
            spellings.findings[name] = reader.sides[side]
            spellings.settled[name] = reader.setting_value(side)
        other_side = f"has {reader.sides[1 - side]}, but this file is read with {reader.sides[side]}"
        spellings.lookups[name] = (
            f"select text, side_{side}::{reader.column.sql_type} as value, "
            f"coalesce(problem, '{other_side}') as problem "
            f"from {LOOKUP} where name = '{name}'"
        )
    return spellings


def drop_tables(con: duckdb.DuckDBPyConnection) -> None:
    con.execute(f"drop table if exists temp.{TEXTS}; drop table if exists temp.{LOOKUP}")
