"""Numbers, dates and users' text, as messages show them."""

import shlex
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def money(amount: Decimal, signed: bool = False) -> str:
    """Two places, or all four where the last two matter."""
    places = 2 if amount == round(amount, 2) else 4
    return f"{amount:{'+' if signed else ''},.{places}f}"


def listed(items: Iterable[str], most: int = 5) -> str:
    names = list(items)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def date_ranges(days: Iterable[date]) -> str:
    """Such as `2026-03-01 to 2026-03-04, 2026-03-09`."""
    runs: list[list[date]] = []
    for day in sorted(set(days)):
        if runs and day - runs[-1][-1] == timedelta(days=1):
            runs[-1].append(day)
        else:
            runs.append([day])
    return listed(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def printable(text: str) -> str:
    """Text from a file must not move a terminal's cursor."""
    return "".join(letter if letter.isprintable() or letter in "\n\xa0" else ascii(letter)[1:-1] for letter in text)


def command(*words: object) -> str:
    """A command that is safe to paste into a shell."""
    return " ".join(_quoted(str(word)) for word in ("waybill", *words))


def _quoted(word: str) -> str:
    return f'"{word}"' if "'" in word and not set(word) & set('"$`\\!') else shlex.quote(word)


def size(size_bytes: float) -> str:
    """Such as `64 MiB` or `1.5 GiB`."""
    units = ["bytes", "KiB", "MiB", "GiB", "TiB"]
    while size_bytes >= 1024 and len(units) > 1:
        size_bytes, units = size_bytes / 1024, units[1:]
    return f"{size_bytes:,.1f}".removesuffix(".0") + f" {units[0]}"
