"""[sources.NAME]"""

import re
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from waybill.core.settings.section import Section, Zone


def _known_encoding(name: str) -> str:
    try:
        "text".encode(name).decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError(f'"{name}" is not an encoding; use a name such as "cp1250"') from None
    return name


def _known_directives(pattern: str) -> str:
    directives = set(re.findall(r"%[-#:]?(.?)", pattern))
    if unknown := directives - set("YymbBhdejHkIlMSfgpzZaAFTRDs%"):
        raise ValueError(f'"%{min(unknown)}" is not a directive of a time format; write one such as "%d/%m/%Y %H:%M"')
    if not directives & set("YyFDs"):
        raise ValueError('a time format needs a year; write one such as "%d/%m/%Y %H:%M"')
    return pattern


TimeFormat = Annotated[str, AfterValidator(_known_directives)]


class SourceSettings(Section):
    """How one source writes its files."""

    columns: dict[str, str] = {}
    constants: dict[str, str | bool | int | Decimal] = {}
    event_types: dict[str, str] = {}
    timestamp_format: TimeFormat | None = None
    timestamp_formats: dict[str, TimeFormat] = {}
    timezone: Zone | None = None
    decimal: Literal[".", ","] | None = None
    null_values: tuple[str, ...] = ()
    id_prefix: str = ""
    ignore_resent_rows: StrictBool = False
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    delimiter: Annotated[str, Field(pattern=r"^[\x01-\t\x1c-!#-&*-/:-@\\^`|~]$")] | None = None
    sheet: str | None = None
    header: StrictBool = True
    expressions: dict[str, str] = {}
    where: str | None = None
    records: str | None = None
    reader: str | None = None
    newest_first: StrictBool = False
    priority: Annotated[StrictInt, Field(ge=-1000, le=1000)] = 0
    # Where files come from is no part of a reading, and may hold a secret, so these are never recorded.
    url: str | None = Field(default=None, repr=False, exclude=True)
    database: str | None = Field(default=None, repr=False, exclude=True)
    table: str | None = Field(default=None, exclude=True)
    cursor: str | None = None
    cursor_days: Annotated[StrictInt, Field(ge=0, le=36_500, exclude=True)] = 35
