"""Find a file's header row, and match its names to the feed's columns."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from waybill.core.columns import FEEDS, MONEY
from waybill.core.errors import FileRefusedError
from waybill.landing.formats.amounts import names_currency
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.text import BLANKS
from waybill.landing.formats.wording import check_width, remedy, shown

FILLER = re.compile(f"[\\s{BLANKS}_.\\-\u2010-\u2015]+|[*:]$")
OTHER_NAMES = {"effective_start": ("_fivetran_start",)}
NAMES_SHOWN = 12


class HeaderRefusedError(FileRefusedError):
    """The file's likeliest header doesn't fit the feed. `waybill inspect` suggests settings from `names`."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


@dataclass(frozen=True)
class Header:
    names: list[str]
    positions: dict[str, int]
    """Where each of the feed's columns stands, for those that the file supplies."""


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """What is left of a name without its case, spaces, hyphens, underscores and dots."""
    return FILLER.sub("", unicodedata.normalize("NFKC", name).casefold().replace("\u0307", ""))


def fit(names: Sequence[str], options: ReadOptions) -> tuple[bool, int]:
    """Whether a row has every required column, and how many of the feed's columns it has."""
    found = candidates(names, options)
    return bool(found) and not _missing(found, options), len(found)


def candidates(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """For each column of the feed, the positions whose name could mean it."""
    by_key: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        by_key.setdefault(header_key(name[:200]), []).append(position)
    source = options.source
    mapped = {header_key(name[:200]) for name in source.columns.values()}
    found = {}
    for column in FEEDS[options.feed]:
        if column.name in source.constants:
            continue
        keys = [header_key(name) for name in (column.name, *OTHER_NAMES.get(column.name, ()))]
        if column.sql_type == MONEY:
            keys += [key for key in by_key if names_currency(_unit(key, keys[0]), options.currency)]
        keys = [key for key in keys if column.required or key not in mapped]
        wanted = source.columns.get(column.name)
        if wanted is not None:
            keys.insert(0, header_key(wanted[:200]))
        if positions := next((by_key[key] for key in keys if key in by_key), None):
            found[column.name] = [p for p in positions if names[p].strip(BLANKS) == wanted] or positions
    return found


def match_header(names: Sequence[str], options: ReadOptions) -> Header:
    check_width(len(names))
    found = candidates(names, options)
    names = [name.strip(BLANKS) for name in names]
    if missing := _missing(found, options):
        wanted = options.source.columns
        lacks = ", ".join(f"{name} (mapped to {shown(wanted[name])})" if name in wanted else name for name in missing)
        raise HeaderRefusedError(
            f"it lacks the required column{'s' * (len(missing) > 1)} {lacks}. {_listing(names)} "
            + remedy("columns or constants", options),
            names,
        )
    for column, positions in found.items():
        if len(positions) > 1:
            first, second = (f"{shown(names[position])} (column {position + 1})" for position in positions[:2])
            same = names[positions[0]] == names[positions[1]]
            mend = "Remove or rename one of them." if same else remedy(f"columns.{column}", options)
            raise HeaderRefusedError(f"both {first} and {second} could be {column}. {mend}", names)
    header = Header(names, {column: positions[0] for column, positions in found.items()})
    _check_nothing_is_overlooked(header, options)
    return header


def _check_nothing_is_overlooked(header: Header, options: ReadOptions) -> None:
    """An optional column that seems to be there under another name must not be read as blank."""
    unused = [name for p, name in enumerate(header.names) if name and p not in header.positions.values()]
    for column in FEEDS[options.feed]:
        if column.name in header.positions or column.name in options.source.constants:
            continue
        mend = remedy(f"columns.{column.name}", options)
        if unused and (wanted := options.source.columns.get(column.name)):
            raise HeaderRefusedError(
                f"it lacks {shown(wanted)}, the column mapped to {column.name}. {_listing(header.names)} {mend}",
                header.names,
            )
        for name in unused:
            if _unit(header_key(name), header_key(column.name)):
                raise HeaderRefusedError(f"{shown(name)} may or may not be {column.name}. {mend}", header.names)


def _unit(key: str, stem: str) -> str:
    """The `usd` of `revenue(usd)`."""
    rest = key[len(stem) :] if key.startswith(stem) else ""
    return rest[1:-1] if rest[:1] + rest[-1:] in ("()", "[]") else ""


def _missing(found: dict[str, list[int]], options: ReadOptions) -> list[str]:
    given = found.keys() | options.source.constants.keys()
    return [column.name for column in FEEDS[options.feed] if column.required and column.name not in given]


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return f"Its columns are {', '.join(map(shown, names[:NAMES_SHOWN]))}{more}."
