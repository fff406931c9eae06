"""Match a file's column names to the feed's columns, and to those that the source's expressions name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from waybill.core.columns import FEEDS, MONEY
from waybill.core.errors import FileRefusedError
from waybill.core.expressions import input_alias, parse
from waybill.landing.formats.containers.text import BLANKS
from waybill.landing.formats.contract import CURSOR, ReadOptions
from waybill.landing.formats.names import DATE, capture_roles, header_key, meaning_of
from waybill.landing.formats.reference.layouts import corner, layout_across, spellings
from waybill.landing.formats.values.amounts import NUMERIC, currency_in, names_currency
from waybill.landing.formats.wording import check_width, remedy, section, shown

NAMES_SHOWN = 12
MOST_WATCHED = 20


class HeaderRefusedError(FileRefusedError):
    """The file's likeliest header doesn't fit the feed. `waybill inspect` suggests settings from it."""

    def __init__(self, message: str, names: Sequence[str] = (), needs: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.names = list(names)
        self.needs = needs or {}
        """The `header` or `records` that the file seems to need first."""
        self.cause = message.partition(" Its columns")[0].partition(" Set ")[0]


class Cell(NamedTuple):
    """What a format takes from each row."""

    alias: str
    position: int
    label: str
    """Its name in a message."""
    is_number: bool = False
    is_declared: bool = False


@dataclass(frozen=True)
class Header:
    names: list[str]
    positions: dict[str, int]
    """Where each of the feed's columns stands, for those that the file supplies."""
    cells: list[Cell]
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def watched(self) -> list[Cell]:
        """The cells that nothing reads, but whose names say that they may matter."""
        return [cell for cell in self.cells if cell.alias.startswith("w_")]

    @cached_property
    def across(self) -> list[Cell]:
        """In a grid, the cells that each give a row of their own."""
        return [cell for cell in self.cells if cell.alias.startswith("a_")]

    @cached_property
    def ignored(self) -> list[str]:
        used = {cell.position for cell in self.cells if cell not in self.watched}
        return [name for position, name in enumerate(self.names) if name and position not in used]


def numbered(width: int) -> list[str]:
    return [f"column{number}" for number in range(1, width + 1)]


def fit(names: Sequence[str], options: ReadOptions) -> tuple[bool, int]:
    """Whether a row has every column that is needed, and how many of those that are wanted."""
    found = candidates(names, options)
    own = {column.name for column in options.readable if not column.is_declared}
    count = len(found.keys() & (own | set(map(input_alias, options.inputs))))
    return count > 0 and not _missing(found, names, options) and not _missing_inputs(found, options), count


def candidates(names: Sequence[str], options: ReadOptions, prefix: str = "") -> dict[str, list[int]]:
    """For each column of the feed and each input, the positions whose name could mean it.

    A name may leave out `prefix`, which is the path to a JSON record. `column7` is the seventh, whatever its name.
    """
    by_key: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        by_key.setdefault(header_key(name), []).append(position)
    if prefix:
        by_key |= {header_key(n.removeprefix(prefix)): by_key[header_key(n)] for n in names if n.startswith(prefix)}

    def named(wanted: str) -> list[int]:
        exact = [position for position, name in enumerate(names) if name.strip(BLANKS) == wanted]
        number = re.fullmatch(r"column([1-9]\d{0,3})", header_key(wanted))
        by_number = [int(number[1]) - 1] if number and int(number[1]) <= len(names) else []
        return exact or by_key.get(header_key(wanted)) or by_number

    source = options.source
    mapped = {header_key(name) for name in source.columns.values()}
    found = {input_alias(name): named(name) for name in options.inputs}
    for column in options.readable:
        if column.name in options.computed:
            continue
        keys = [header_key(column.name)]
        if column.sql_type == MONEY:
            keys += [key for key in by_key if names_currency(_unit(key, keys[0]), options.currency)]
        keys = [key for key in keys if column.required or column.is_declared or key not in mapped]
        if column.name == CURSOR:
            found[CURSOR] = named(source.cursor or "")
        else:
            wanted = source.columns.get(column.name)
            own_name = next((by_key[key] for key in keys if key in by_key), [])
            found[column.name] = (named(wanted) if wanted is not None else []) or own_name
    for name, patterns in spellings(options.feed, by_key).items():
        for pattern in patterns if name not in options.computed and name not in source.columns else ():
            taken = {position for each in options.readable for position in found.get(each.name, ())}
            spelled = (position for key in by_key if re.fullmatch(pattern, key) for position in by_key[key])
            free = [p for p in spelled if p not in taken and not is_set_aside(names[p], options, prefix)]
            found[name] = found[name] or free
    if options.feed == "prices" and not any(found.values()) and "up_to_weight" in found:
        found["up_to_weight"] = corner(names)
    return {name: positions for name, positions in found.items() if positions}


def match_header(names: Sequence[str], options: ReadOptions, prefix: str = "", is_sparse: bool = False) -> Header:
    """In a sparse format, a column that is blank in every row of this file may not be named at all."""
    check_width(len(names))
    found = candidates(names, options, prefix)
    names = [name.strip(BLANKS) for name in names]
    warnings = []
    if missing := _missing(found, names, options):
        wanted = options.source.columns
        if missing == ["carrier_id"] and options.is_all_or_nothing and "carrier_id" not in wanted:
            raise HeaderRefusedError(
                f"it doesn't say whose tariff it is. Move it into a folder that is named for the carrier, as in "
                f"inbox/{FEEDS[options.feed].folder}/FEDEX/, or set constants.carrier_id under "
                f"{section(options.source_name)} in waybill.toml.",
                names,
            )
        lacks = ", ".join(f"{name} (mapped to {shown(wanted[name])})" if name in wanted else name for name in missing)
        raise HeaderRefusedError(
            f"it lacks the required column{'s' * (len(missing) > 1)} {lacks}. {_listing(names)} "
            + remedy("columns or constants", options),
            names,
        )
    for name in _missing_inputs(found, options):
        lack = f"it lacks the column {shown(name)}, which {options.inputs[name]} names."
        if options.source.preset and found and _has_another_input(name, found, options):
            continue  # A preset names each column that some version of its layout has.
        if not is_sparse or not found or _leaves_no_money(options.inputs[name], found, options):
            raise HeaderRefusedError(f"{lack} {_listing(names)} {remedy(options.inputs[name], options)}", names)
        warnings.append(f"{lack} It was read as blank.")

    cells = [Cell(input_alias(name), 0, shown(name)) for name in options.inputs]
    cells += [Cell(f"t_{c.name}", 0, c.name, c.sql_type in NUMERIC, c.is_declared) for c in options.readable]
    taken = []
    for cell in cells:
        positions = found.get(cell.alias.removeprefix("t_"), [])
        if len(positions) > 1:
            first, second = (f"{shown(names[position])} (column {position + 1})" for position in positions[:2])
            mend = f'Name the one to read, as in "column{positions[0] + 1}".'
            if cell.alias.startswith("t_"):
                mend += " " + remedy(f"columns.{cell.label}", options)
            doubt = f"both {first} and {second} could be {cell.label}"
            if not cell.is_declared:
                raise HeaderRefusedError(f"{doubt}. {mend}", names)
            warnings.append(f"{doubt}, so it was left blank. {mend}")
        elif positions:
            taken.append(cell._replace(position=positions[0]))
    across = layout_across(names, found, options).positions
    taken += [Cell(f"a_{position}", position, shown(names[position]), is_number=True) for position in across]
    marks = set(capture_roles(names, options.feed).values()) - {cell.position for cell in taken}
    taken += [Cell(f"c_{position}", position, shown(names[position]), is_declared=True) for position in sorted(marks)]
    taken += _to_watch(names, taken, options, prefix)[:MOST_WATCHED]
    header = Header(names, {c.label: c.position for c in taken if c.alias.startswith("t_")}, taken, warnings)
    _check_nothing_is_overlooked(header, options, is_sparse)
    return header


def is_set_aside(name: str, options: ReadOptions, prefix: str = "") -> bool:
    keys = {header_key(name), header_key(name.removeprefix(prefix))}
    return not keys.isdisjoint(map(header_key, options.source.ignore_columns))


def _to_watch(names: Sequence[str], taken: list[Cell], options: ReadOptions, prefix: str) -> list[Cell]:
    """Like a declared column's, their flaws cost no row."""
    used = {cell.position for cell in taken}
    return [
        Cell(f"w_{position}", position, shown(name), is_declared=True)
        for position, name in enumerate(names)
        if position not in used and meaning_of(name) and not is_set_aside(name, options, prefix)
    ]


def _check_nothing_is_overlooked(header: Header, options: ReadOptions, is_sparse: bool) -> None:
    """An optional column that seems to be there under another name must not be read as blank in silence."""
    for column in options.columns if header.ignored else ():
        if column.name in header.positions or column.name in options.computed:
            continue
        mend = remedy(f"columns.{column.name}", options)
        doubts = []
        if wanted := options.source.columns.get(column.name):
            doubts.append(f"it lacks {shown(wanted)}, the column mapped to {column.name}. {_listing(header.names)}")
        for name in header.ignored:
            if _unit(header_key(name), header_key(column.name)) and not is_set_aside(name, options):
                doubts.append(f"{shown(name)} may or may not be {column.name}.")
                if column.sql_type == MONEY and (other := currency_in(name, options.currency)):
                    mend = f"It is in {other}. {remedy(f'columns.{column.name} and constants.currency', options)}"
        if doubts and (column.is_declared or (is_sparse and column.sql_type != MONEY)):
            header.warnings.append(f"{doubts[0].partition(' Its columns')[0]} It was left blank. {mend}")
        elif doubts:
            raise HeaderRefusedError(f"{doubts[0]} {mend}", header.names)


def _has_another_input(name: str, found: dict[str, list[int]], options: ReadOptions) -> bool:
    expression = options.source.expressions.get(options.inputs[name].removeprefix("expressions."))
    return bool(expression) and not found.keys().isdisjoint(map(input_alias, parse(expression or "").inputs))


def _leaves_no_money(setting: str, found: dict[str, list[int]], options: ReadOptions) -> bool:
    """Whether it is the expression of an amount, and the file has none of the columns that it names."""
    return any(
        setting == f"expressions.{column.name}"
        and found.keys().isdisjoint(map(input_alias, parse(options.source.expressions[column.name]).inputs))
        for column in options.columns
        if column.sql_type == MONEY and not column.is_declared
    )


def _unit(key: str, stem: str) -> str:
    """The `usd` of `revenue(usd)`."""
    rest = key[len(stem) :] if key.startswith(stem) else ""
    return rest[1:-1] if rest[:1] + rest[-1:] in ("()", "[]") else ""


def supplied(found: dict[str, list[int]], names: Sequence[str], options: ReadOptions) -> set[str]:
    """The feed's columns that come from the file's names, its layout, its folder or its settings."""
    by_folder = ["carrier_id"] if options.carrier_by_folder else []
    return {*found, *options.computed, *layout_across(names, found, options).gives, *by_folder}


def _missing(found: dict[str, list[int]], names: Sequence[str], options: ReadOptions) -> list[str]:
    given = supplied(found, names, options)
    if options.feed == "costs" and "shipment_id" in given and "event_date" not in options.source.columns:
        # Its lines need no date, but one that the file has under another name must not be lost.
        dates = [name for name in names if DATE.search(header_key(name)) and not is_set_aside(name, options)]
        given |= set() if dates or not options.source.header else {"event_date"}
    return [column.name for column in options.readable if column.required and column.name not in given]


def _missing_inputs(found: dict[str, list[int]], options: ReadOptions) -> list[str]:
    return [name for name in options.inputs if input_alias(name) not in found]


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return f"Its columns are {', '.join(map(shown, names[:NAMES_SHOWN]))}{more}."
