"""SQL for the plain spellings, which DuckDB reads in one pass: ISO times, bare numbers, true and false.

Each expression gives the value that the Python readers would, or NULL. DuckDB's casts are lenient (`1_0` is 10, an
offset is dropped), so each stands behind a test of the text's shape.
"""

import re
from dataclasses import dataclass

from waybill.core.columns import DAY, FLAG, INTEGER, MONEY, TEXT, TIME, Column
from waybill.core.sqltext import literal
from waybill.landing.formats.containers.text import BLANKS
from waybill.landing.formats.contract import CURSOR, ReadOptions
from waybill.landing.formats.grid import FLAW, LONGEST_CELL, NUMBER_MARK, Grid
from waybill.landing.formats.values.amounts import NO_AMOUNT, NUMERIC
from waybill.landing.formats.values.ids import DRESSED
from waybill.landing.formats.values.times import puts_day_after_year
from waybill.landing.formats.values.zones import utc_sql, zone_of

TRUE_WORDS = "true t yes y 1 1.0 -1 x on wahr ja vrai oui verdadero sí si"
FALSE_WORDS = "false f no n 0 0.0 off falsch nein faux non falso"
FLAGS = dict.fromkeys(TRUE_WORDS.split(), True) | dict.fromkeys(FALSE_WORDS.split(), False)

ISO_DAY = r"[12]\d{3}-\d\d-\d\d"
ISO_CLOCK = r"[T ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,9})?"
ISO_ZONED = ISO_DAY + ISO_CLOCK + r"(?:Z|[-+](?:0\d|1[0-4])(?::?[0-5]\d)?)"
ISO_LOCAL = rf"{ISO_DAY}(?:{ISO_CLOCK}|[T ](?:[01]\d|2[0-3]):\d\d)?"
_LOCAL, _ZONED = "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"


@dataclass(frozen=True)
class Plain:
    parse: str
    """From the column's trimmed text, which is `t_NAME`."""
    finish: str
    """From the result of `parse`, which is `q_NAME`."""
    fits_sample: bool = True
    uses_business_timezone: bool = False
    stored_as: tuple[str, ...] = ()
    """The types of a time whose text `parse` would read."""


def time_format(column: str, options: ReadOptions) -> str | None:
    return options.source.timestamp_formats.get(column, options.source.timestamp_format)


def plain_reading(column: Column, grid: Grid, options: ReadOptions) -> Plain | None:
    """None for a text that stays as it is."""
    name, parsed = f"t_{column.name}", f"q_{column.name}"
    sample = [text for row in grid.sample if (text := row.get(name, "").strip(BLANKS))]
    sample = [text for text in sample if text not in options.source.null_values]
    sample = [text for text in sample if column.sql_type != MONEY or text.upper() not in NO_AMOUNT]

    def fits(pattern: str) -> bool:
        return all(re.fullmatch(pattern, text) for text in sample)

    if column.sql_type == TEXT:
        odd = [f"starts_with({name}, '{FLAW}') or strlen({name}) > {LONGEST_CELL}"] if column.is_declared else []
        if column.name.endswith("_id"):
            has_a_mark = " or ".join(f"contains({name}, {literal(mark)})" for mark in ".,+'")
            odd.append(f"case when {name} < ':' and ({has_a_mark}) then {_matches(name, DRESSED)} end")
        return Plain(f"case when {' or '.join(odd)} then null else {name} end", parsed) if odd else None
    if column.sql_type == FLAG:
        true, false = (", ".join(map(literal, words.split())) for words in (TRUE_WORDS, FALSE_WORDS))
        return Plain(
            f"lower({name})", f"case when {parsed} in ({false}) then false when {parsed} in ({true}) then true end"
        )
    if column.sql_type in NUMERIC:
        pattern = r"-?\d{1,18}" if column.sql_type == INTEGER else _amount_pattern(grid, options)
        number = f"replace({name}, ',', '.')" if options.source.decimal == "," else name
        return Plain(
            f"case when {_matches(name, pattern)} then try_cast({number} as {column.sql_type}) end",
            parsed,
            fits(pattern),
        )
    if puts_day_after_year(time_format(column.name, options) or ""):
        return Plain(f"null::{column.sql_type}", parsed, not sample)
    if column.sql_type == DAY:
        return Plain(f"case when {_matches(name, ISO_DAY)} then try_cast({name} as date) end", parsed, fits(ISO_DAY))

    cast = f"try_cast({name} as {TIME})"
    in_utc = f"when {name} like '2___-__-__T__:__:__Z' then {cast}"
    with_offset = f"when {_matches(name, ISO_ZONED)} then make_timestamp(epoch_us(try_cast({name} as timestamptz)))"
    local = f"when {_matches(name, ISO_LOCAL)} then {cast}"
    own_zone = zone_of(column.name, grid.header, options)
    is_the_cursor = column.name == "updated_at" and CURSOR in grid.header.positions
    if not any(re.fullmatch(ISO_LOCAL, text) for text in sample) and (sample or own_zone is None or is_the_cursor):
        return Plain(f"case {in_utc} {with_offset} end", parsed, fits(ISO_ZONED), False, (_ZONED,))
    zone = own_zone or options.business_timezone
    if zone == "UTC":
        either = f"{ISO_LOCAL}|{ISO_ZONED}"
        return Plain(
            f"case {local} {in_utc} {with_offset} end", parsed, fits(either), own_zone is None, (_LOCAL, _ZONED)
        )
    finish = utc_sql(parsed, zone, options.landed_at.year)
    return Plain(f"case {local} end", finish, fits(ISO_LOCAL), own_zone is None, (_LOCAL,))


def stored_reading(column: Column, plain: Plain, stored: str) -> str | None:
    """In place of `parse`, from `n_NAME`, where a file stores times or amounts as such. To spell them is slow."""
    value = f"n_{column.name}"
    if stored in plain.stored_as:
        time = f"make_timestamp(epoch_us({value}))"
        return f"case when {value} >= '1000-01-01'::{stored} and {value} < '3000-01-01'::{stored} then {time} end"
    if column.sql_type == MONEY and re.fullmatch(r"DECIMAL\((\d|1[0-8]),[0-4]\)", stored):
        return f"case when abs({value}) < {10**13} then {value}::{MONEY} end"
    return None


def _amount_pattern(grid: Grid, options: ReadOptions) -> str:
    if options.source.decimal == ",":
        return rf"-?\d{{1,13}}(?:,\d{{1,20}}|\.\d{{1,20}}{NUMBER_MARK})?"
    if options.source.decimal == "." or grid.point_is_usual:
        return rf"-?\d{{1,13}}(?:\.\d{{1,20}})?(?:{NUMBER_MARK})?"
    return rf"-?\d{{1,13}}(?:\.\d\d?|\.\d{{4,20}}|(?:\.\d{{1,20}})?{NUMBER_MARK})?"


def _matches(name: str, pattern: str) -> str:
    return f"regexp_full_match({name}, {literal(pattern)})"
