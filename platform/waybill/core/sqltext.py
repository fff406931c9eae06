"""Turn values into DuckDB SQL, for the places where a bound parameter can't go."""

import re
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

_TOKEN = re.compile(r"""\{#.*?#\}|--(?![^\n]*\{[{%])[^\n]*|('[^']*'|"[^"]*"|\w+|\S)""", re.DOTALL)
"""A comment, or else a token in the group. Jinja runs within SQL's comments, so one that has any counts as code."""


def literal(value: str | int | Decimal | date | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return f"timestamp '{value.isoformat(sep=' ')}'"
    if isinstance(value, date):
        return f"date '{value.isoformat()}'"
    if isinstance(value, int | Decimal):
        return str(value)
    return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_to_read(path: Path) -> str:
    """A literal for DuckDB's read functions, which would take `*`, `?` and `[` in a path for a pattern."""
    return literal(re.sub(r"([*?\[])", r"[\1]", str(path)))


def without_layout(template: str) -> str:
    """A dbt model or macro as it is whatever its comments, spaces and line ends. It is for comparing, not running."""
    return " ".join(filter(None, _TOKEN.findall(template)))
