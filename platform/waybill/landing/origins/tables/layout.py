"""Which of a table's columns are in use, and what makes its rows the same, or of one group.

A group's rows compete with each other, so that the last to land decides. They are the lines of one charge, or the rows
of one shipment and event type that have one cursor. A group may take in more than that, and never less.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import duckdb

from waybill.core.expressions import input_alias, parse
from waybill.core.sqltext import file_to_read, literal
from waybill.landing.formats import limits
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.headers import candidates, fit, is_set_aside
from waybill.landing.formats.names import capture_roles, header_key, looks_like_money, meaning_of


class Layout:
    def __init__(self, columns: Sequence[str], options: ReadOptions) -> None:
        self.names, self._options = _in_use(columns, options), options
        self._places = {name: places[0] for name, places in candidates(self.names, options).items()}
        wanted = (options.source.cursor or "").lower()
        self.cursor = next((name for name in self.names if name.lower() == wanted), None)
        self._cursor_cell = f"cell{self.names.index(self.cursor)}" if self.cursor else "cast(null as varchar)"
        self.lands_groups = options.feed == "costs"
        """Whether a file replaces each group that it has a row of."""
        has_versions = "version" in capture_roles(self.names, options.feed)
        self.groups_span_days = self.lands_groups or has_versions
        self._group = self._charge() if self.lands_groups else [self._value("shipment_id"), self._value("event_type")]
        self._group += [] if self.groups_span_days else [self._cursor_cell]
        about = [[name.lower() for name in self.names], self._cursor_cell, self._group, duckdb.__version__]
        self.key = hashlib.sha256(json.dumps([*about, self._inputs()]).encode()).hexdigest()[:12]
        """Changes with anything that would change a hash."""

    def _inputs(self) -> str:
        aliases = (alias for alias in map(input_alias, self._options.inputs) if alias in self._places)
        return "".join(f", nullif(trim(cell{self._places[alias]}), '') as {alias}" for alias in aliases)

    def _value(self, column: str) -> str:
        source = self._options.source
        if column in source.constants:
            return "'constant'"
        text = f"cell{self._places[column]}" if column in self._places else "null"
        if (written := source.expressions.get(column)) and self._places.keys() >= {
            *map(input_alias, parse(written).inputs)
        }:
            text = f"try({parse(written).sql})"
        blanks = ", ".join(literal(blank.strip().lower()) for blank in ("", *source.null_values))
        text = f"lower(trim(cast({text} as varchar)))"
        return f"case when {text} not in ({blanks}) then {text} end"

    def _charge(self) -> list[str]:
        """With no carrier where the parcel is named, since a carrier can have several spellings."""
        invoice, shipment = self._value("invoice_id"), self._value("shipment_id")
        day = f"regexp_replace({self._value('event_date')}, '[ t]\\d\\d?:.*', '')"
        return [
            *(invoice, shipment, self._value("charge_code")),
            f"case when {shipment} is null then {self._value('carrier_id')} end",
            f"case when {invoice} is null or {shipment} is null then {day} end",
        ]

    def rows_of(self, file: Path, header: Sequence[str] | None = None) -> str:
        """A query of a CSV file: `cell0` and on, `cursor`, `day`, `row_hash` and `group_hash`.

        `header` is its first line, if it has one. A column that it lacks is blank, so adding one changes no old row.
        """
        given = [name.lower() for name in header or self.names]
        places = (given.index(name.lower()) if name.lower() in given else None for name in self.names)
        cells = {
            f"cell{n}": "cast(null as varchar)" if place is None else f"given{place}" for n, place in enumerate(places)
        }
        return f"""
            select {", ".join(cells)}, {self._cursor_cell} as cursor,
                try_cast(left({self._cursor_cell}, 10) as date) as day,
                cast('0x' || left(sha256(concat({", chr(31), ".join(cells)})), 15) as bigint) as row_hash,
                hash(concat({", chr(31), ".join(self._group)})) as group_hash
            from (
                select *{self._inputs()} from (
                    select {", ".join(f"{sql} as {cell}" for cell, sql in cells.items())}
                    from read_csv(
                        {file_to_read(file)}, header = {bool(header)}, auto_detect = false, delim = ',', quote = '"',
                        escape = '"', hive_partitioning = false, max_line_size = {limits.LINE_BYTES},
                        columns = { {f"given{place}": "varchar" for place in range(len(given))} }
                    )
                )
            )
        """


def _in_use(columns: Sequence[str], options: ReadOptions) -> list[str]:
    """Those that are read, and those that the reader would ask about. All, where it is not plain which those are."""

    def found(names: Sequence[str]) -> dict[str, list[str]]:
        return {key: [names[place] for place in places] for key, places in candidates(names, options).items()}

    own = tuple(f"{header_key(column.name)}{bracket}" for column in options.columns for bracket in "([")
    read = {name for names in found(columns).values() for name in names}
    read |= {columns[place] for place in capture_roles(columns, options.feed).values()}
    used = [
        name
        for name in columns
        if name in read
        or name.lower() == (options.source.cursor or "").lower()
        or (
            (meaning_of(name) or looks_like_money(name) or header_key(name).startswith(own))
            and not is_set_aside(name, options)
        )
    ]
    is_plain = fit(columns, options)[0] and found(used) == found(columns) and not options.source.reader
    return used if is_plain and options.source.header else list(columns)
