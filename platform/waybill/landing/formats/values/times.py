"""Read one date or time, as day first and as month first. Nothing here depends on the locale or the clock."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from waybill.landing.formats.values.amounts import FULL_WIDTH

LOOKALIKES = str.maketrans("\u2212\u2013\u2011", "---", "\u200e") | FULL_WIDTH
MONTH_NAMES = (
    "january januar jänner janvier janv enero ene gennaio gen januari janeiro",
    "february februar février févr febrero febbraio februari fevereiro fev",
    "march märz mär mrz mars marzo maart mrt março",
    "april avril avr abril abr aprile",
    "may mai mayo maggio mag mei maio",
    "june juni juin junio giugno giu junho",
    "july juli juillet juil julio luglio lug julho",
    "august août agosto ago augustus",
    "september sept septembre septiembre settembre set setembro",
    "october oktober okt octobre octubre ottobre ott outubro out",
    "november novembre noviembre novembro",
    "december dezember dez décembre déc diciembre dic dicembre dezembro",
)
MONTHS = {name: month for month, names in enumerate(MONTH_NAMES, 1) for name in (names[:3], *names.split())}
# Only abbreviations with one meaning. CST, IST, BST and AST each stand for several zones.
ZONE_HOURS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2}
ZONE_HOURS |= {"eet": 2, "eest": 3, "jst": 9, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
ZONE_NAMES = {"et": "America/New_York", "ct": "America/Chicago", "mt": "America/Denver", "pt": "America/Los_Angeles"}

EXCEL_EPOCHS = (datetime(1899, 12, 30), datetime(1904, 1, 1))
UNIX_EPOCH = datetime(1970, 1, 1)
EXCEL_DAYS = range(20_000, 80_000)

OFFSET = r"(?P<zone>(?:utc|gmt)? ?[-+]\d\d?(?::?\d\d)?|[a-z]{1,4})"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
CLOCK = (
    r"(?:(?:t|,? |_|:| at | - )(?P<hour>\d\d?)"
    r"(?:[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?|(?= ?[ap]\.?m))"
    rf"(?: ?(?P<half>[ap])\.? ?m\.?)?(?: uhr)?(?: ?{OFFSET}(?: utc|\[[a-z_/]+\])?)?)?"
)
DAY, NAME, YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<name>[^\W\d_]{3,10})\.?", r"(?P<year>\d{4}|\d\d)"
NUMERIC = re.compile(rf"{WEEKDAY}(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?{YEAR}{CLOCK}", re.A)
UNAMBIGUOUS = [
    re.compile(pattern)
    for pattern in (
        rf"{WEEKDAY}(?P<year>\d{{4}})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){CLOCK}",
        rf"{WEEKDAY}{DAY}\.?[- /]?(?:de |of )?{NAME},?[- /]?(?:de )?{YEAR}{CLOCK}",
        rf"{WEEKDAY}{NAME}[- /]{DAY}(?:, ?|[- /]){YEAR}{CLOCK}",
        rf"(?P<year>\d{{4}})[- /]{NAME}[- /]{DAY}{CLOCK}",
        rf"{WEEKDAY}{NAME} {DAY}{CLOCK} (?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})年(?P<month>\d\d?)月(?P<day>\d\d?)日{CLOCK}",
        rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){CLOCK}",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)[t _]?(?P<hour>\d\d)(?P<minute>\d\d)"
        rf"(?:(?P<second>\d\d)(?:\.(?P<fraction>\d{{1,9}}))?)?(?: ?{OFFSET})?",
    )
]
ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?", re.A)
BARE_CLOCK = re.compile(r"(\w{1,4}[-/.]\w{1,9}[-/.]\d{1,4}[ t]\d\d)(\d\d)(\d\d)?(?!\d)")
"""HHMM or HHMMSS after a date, as when two columns were joined."""
EXCEL_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?", re.A)
UNIX_TIME = re.compile(r"1\d{9}(?:\.\d{1,9}|\d{3}|\d{6}|\d{9})?", re.A)

DIRECTIVES = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<year>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "j": r"(?P<ordinal>\d{1,3})",
    "M": r"(?P<minute>\d\d?)",
    "S": r"(?P<second>\d\d?)",
    "p": r"(?P<half>[ap])\.?m\.?",
    "s": r"(?P<unix>\d{1,11})",
    "%": "%",
    **dict.fromkeys("bBh", NAME),
    **dict.fromkeys("de", r"(?P<day>\d\d?)"),
    **dict.fromkeys("HkIl", r"(?P<hour>\d\d?)"),
    **dict.fromkeys("fg", r"(?P<fraction>\d{1,9})"),
    **dict.fromkeys("zZ", OFFSET),
    **dict.fromkeys("aA", r"[^\W\d_]+\.?"),
}
SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y"}


class Moment(NamedTuple):
    wall: datetime
    offset: timedelta | None = None


class Readings(NamedTuple):
    day_first: Moment | None
    month_first: Moment | None


def parse_time(text: str, pattern: str | None = None, is_1904: bool = False) -> Readings:
    """Read by the pattern where it fits, and else by any known spelling."""
    if not pattern and ISO.fullmatch(text):
        with suppress(ValueError):
            wall = datetime.fromisoformat(text.removesuffix("Z"))
            return Readings(*[Moment(wall, timedelta() if text.endswith("Z") else None)] * 2)
    text = _tidy(text)
    if pattern and (match := _compile(pattern).fullmatch(text)):
        moment = _moment(match.groupdict())
        return Readings(moment, moment)
    if match := BARE_CLOCK.match(text):
        text = ":".join(filter(None, match.groups())) + text[match.end() :]
    if match := NUMERIC.fullmatch(text):
        parts = match.groupdict()
        a, b = parts["a"], parts["b"]
        if pattern and "%y" in pattern and len(a) == len(parts["year"]) == 2 and field_order(pattern) == "ymd":
            moment = _moment(parts | {"year": a, "month": b, "day": parts["year"]})
            return Readings(moment, moment)
        return Readings(_moment(parts | {"day": a, "month": b}), _moment(parts | {"day": b, "month": a}))
    match = next(filter(None, (spelling.fullmatch(text) for spelling in UNAMBIGUOUS)), None)
    moment = _moment(match.groupdict()) if match else _counted(text, EXCEL_EPOCHS[is_1904])
    if pattern and puts_day_after_year(pattern) and match and match.groupdict().get("month"):
        moment = None
    return Readings(moment, moment)


@lru_cache(maxsize=1024)
def zone_named(text: str) -> tzinfo | None:
    """A zone's name, an abbreviation that has one meaning, or an offset. `-300` could be minutes, so it is none."""
    key = _tidy(text).replace(" ", "_")
    if offset := re.fullmatch(r"(?:utc|gmt)?_?([-+](?:\d\d?(?::\d\d)?|\d{4})|0)", key, re.A):
        try:
            return timezone(_offset(offset[1]) or timedelta())
        except ValueError:
            return None
    if name := _zone_names().get(key):
        return ZoneInfo(name)
    return timezone(timedelta(hours=ZONE_HOURS[key])) if key in ZONE_HOURS else None


@lru_cache(maxsize=1)
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}} | ZONE_NAMES


def pattern_for(text: str, day_first: bool) -> str:
    """A `timestamp_format` for a date such as 03/04/2026."""
    match = NUMERIC.fullmatch(_tidy(text))
    if not match:
        return "%d/%m/%Y" if day_first else "%m/%d/%Y"
    day = match["mark"].join(
        [*(["%d", "%m"] if day_first else ["%m", "%d"]), "%Y" if len(match["year"]) == 4 else "%y"]
    )
    pieces = {"hour": " %I" if match["half"] else " %H", "minute": ":%M", "second": ":%S", "half": " %p"}
    return day + "".join(piece for name, piece in pieces.items() if match[name])


@lru_cache(maxsize=64)
def field_order(pattern: str) -> str:
    """The pattern's numeric day, month and year in their order, as in `dmy`."""
    letters = re.findall(r"%[-#:]?(.)", _expand(pattern))
    return "".join({"e": "d", "Y": "y"}.get(letter, letter) for letter in letters if letter in "demYy")


def puts_day_after_year(pattern: str) -> bool:
    return field_order(pattern) == "ydm"


def _tidy(text: str) -> str:
    return " ".join((text if text.isascii() else text.translate(LOOKALIKES))[:100].lower().split())


def _expand(pattern: str) -> str:
    return re.sub("%.", lambda match: SHORTHANDS.get(match[0], match[0]), pattern)


@lru_cache(maxsize=64)
def _compile(pattern: str) -> re.Pattern[str]:
    pieces, seen = [], set()
    for letter, plain in re.findall(r"%[-#:]?(.)|(.)", " ".join(_expand(pattern).split())):
        piece = DIRECTIVES[letter] if letter else re.escape(plain.lower())
        group = piece.partition(">")[0] if piece.startswith("(?P<") else None
        pieces.append(piece.replace(f"{group}>", "(?:") if group and group in seen else piece)
        seen.add(group)
    # A Z written out at the end of a pattern still means UTC.
    if re.search(r"(?<!%)(Z|UTC|GMT)$", pattern) and "(?P<zone" not in seen:
        pieces.append("(?P<utc>)")
    return re.compile("".join(pieces))


def _counted(text: str, epoch: datetime) -> Moment | None:
    """Excel's days, to the nearest second, or Unix time in seconds down to nanoseconds."""
    if EXCEL_SERIAL.fullmatch(text) and int(text[:5]) in EXCEL_DAYS:
        return Moment(epoch + timedelta(seconds=round(Decimal(text.replace(",", ".")) * 86_400)))
    if UNIX_TIME.fullmatch(text):
        microseconds = int(text.replace(".", "").ljust(16, "0")[:16])
        return Moment(UNIX_EPOCH + timedelta(microseconds=microseconds), timedelta())
    return None


def _moment(parts: dict[str, str]) -> Moment | None:
    if parts.get("unix"):
        return Moment(UNIX_EPOCH + timedelta(seconds=int(parts["unix"])), timedelta())
    hour, minute, second = (int(parts.get(name) or 0) for name in ("hour", "minute", "second"))
    microsecond = int((parts.get("fraction") or "").ljust(6, "0")[:6])
    if half := parts.get("half"):
        if hour > 12 and half == "a":
            return None
        hour = hour if hour > 12 else hour % 12 + 12 * (half == "p")
    try:
        year = int(parts["year"])
        if len(parts["year"]) == 2:
            year += 2000 if year < 69 else 1900
        month = MONTHS[parts["name"]] if parts.get("name") else int(parts.get("month") or 1)
        day = datetime(year, month, int(parts.get("day") or 1))
        if parts.get("ordinal") and (day := day + timedelta(days=int(parts["ordinal"]) - 1)).year != year:
            return None
        if (hour, minute, second, microsecond) == (24, 0, 0, 0):
            wall = day + timedelta(days=1)
        else:
            wall = day.replace(hour=hour, minute=minute, second=second, microsecond=microsecond)
        return Moment(wall, timedelta() if "utc" in parts else _offset(parts.get("zone")))
    except (ValueError, KeyError, OverflowError):
        return None


@lru_cache(maxsize=256)
def _offset(zone: str | None) -> timedelta | None:
    if not zone:
        return None
    if zone.isalpha():
        return timedelta(hours=ZONE_HOURS[zone])
    digits = "".join(filter(str.isdigit, zone))
    hours, minutes = (int(digits), 0) if len(digits) <= 2 else (int(digits[:-2]), int(digits[-2:]))
    if hours > 14 or minutes > 59:
        raise ValueError(zone)
    return timedelta(hours=hours, minutes=minutes) * (-1 if "-" in zone else 1)
