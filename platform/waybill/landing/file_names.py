"""The order of files that land together, and whether their names can be trusted to give it."""

import re

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_PART = re.compile(
    rf"""
    (?P<year_last> (?:\d\d?[-_. ]\d\d?[-_. ]{_YEAR} | \d\d[-.]\d\d[-.]\d\d | {_MONTH}[-_. ]{_YEAR}(?![-_./]\d)
        | (?!{_YEAR}{_MONTH}{_DAY}) (?:{_DAY}{_MONTH}|{_MONTH}{_DAY}){_YEAR} (?:\d{{4}}|\d{{6}})?) (?!\d))
    | (?P<date> {_YEAR} (?:[-_./]\d\d?){{1,2}} (?:[-_T ]\d\d(?:[-_.:]?\d\d){{0,2}})? (?!\d)
        | {_YEAR}{_MONTH}{_DAY} (?:[-_T]?\d\d(?:[-_.:]?\d\d){{0,2}})? (?!\d))
    | (?P<counter> \d+)
    | (?P<text> \D+)
    """,
    re.VERBOSE | re.ASCII,
)


def sort_key(path: str) -> tuple[str, str]:
    """Numbers sort by value, so that part9 comes before part10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), path), path


def show_the_order(earlier: str, later: str) -> bool:
    """Whether two paths, as sorted, differ only in year-first dates and counters, and these agree on the order."""
    parts = [[(part.lastgroup, part[0]) for part in _PART.finditer(path)] for path in (earlier, later)]
    if len(parts[0]) != len(parts[1]):
        return False
    differing = [(one, other) for one, other in zip(*parts, strict=True) if one != other]
    if any(one[0] != other[0] or one[0] not in ("date", "counter") for one, other in differing):
        return False
    # A counter may start again on each date.
    is_by_date = bool(differing) and differing[0][0][0] == "date"
    return is_by_date or all(sort_key(one[1]) < sort_key(other[1]) for one, other in differing)
