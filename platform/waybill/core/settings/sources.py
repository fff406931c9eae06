"""[sources.NAME]"""

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from waybill.core.expressions import parse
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


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}. Write one such as 'Invoice (\\S+)'") from None
    return pattern


def _one_expression(text: str) -> str:
    parse(text)
    return text


def _condition(text: str) -> str:
    if parse(text).sql_type != "BOOLEAN":
        raise ValueError("this must be true or false for each row, as in \"kind = 'S'\"")
    return text


def _one_problem(paths: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(paths)
    except ValidationError:
        raise ValueError('write a path such as "trackers[].events[]", or a list of them') from None


def _shaped(pattern: str, advice: str) -> AfterValidator:
    """The message never repeats the value, which may hold a secret."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


KEY = r"[^.\[\]]+(\[\])*"
TimeFormat = Annotated[str, AfterValidator(_known_directives)]
RecordsPath = Annotated[str, _shaped(rf"(\[\]|{KEY})(\.{KEY})*", 'write a path such as "trackers[].events[]"')]
Function = Annotated[
    str, _shaped(r"([^\W\d]\w*):([^\W\d]\w*)", 'write "readers:NAME", for the function NAME in project/readers.py')
]
Url = Annotated[str, _shaped(r"(?s).*(://|\$\{).*", 'write a URL such as "sftp://host/out/*.csv", or "${NAME}"')]
DatabaseUrl = Annotated[str, _shaped(r"(?s).*(://|\$\{).*", 'write a URL such as "postgresql://host/db", or "${NAME}"')]
Name = Annotated[str, _shaped(r".*\S.*", "this can't be blank")]
HostKey = Annotated[
    str,
    _shaped(
        r"\s*(SHA256:[\w+/]{43}=?|(MD5:)?([0-9a-fA-F]{2}:){15}[0-9a-fA-F]{2}|(\S+ +){0,2}AAAA[\w+/=]+( .*)?)\s*",
        'write the server\'s key, as in "ssh-ed25519 AAAA...", or its fingerprint, as in "SHA256:..."',
    ),
]
Reissue = Literal["whole", "partial"]

ANSWER_KEYS = (
    *("priority", "newest_first", "ignore_resent_rows", "file_order", "ignore_columns", "last_line", "ignore_heading"),
    *("load_test_files", "each_file", "reissues", "reissued_invoices", "lone_totals"),
)
"""They say what a source's files have always meant. So when one is first written, its earlier files take it too."""


class SourceSettings(Section):
    """How one source writes its files."""

    preset: Name | None = None
    columns: dict[str, str] = {}
    constants: dict[str, str | bool | int | Decimal] = {}
    event_types: dict[str, str] = {}
    timestamp_format: TimeFormat | None = None
    timestamp_formats: dict[str, TimeFormat] = {}
    timezone: Zone | None = None
    decimal: Literal[".", ","] | None = None
    null_values: tuple[str, ...] = ()
    id_prefix: str = ""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    delimiter: Annotated[str, Field(pattern=r"^[\x01-\t\x1c-!#-&*-/:-@\\^`|~]$")] | None = None
    sheet: str | None = None
    header: StrictBool = True
    expressions: dict[str, Annotated[str, AfterValidator(_one_expression)]] = {}
    where: Annotated[str, AfterValidator(_condition)] | None = None
    records: Annotated[RecordsPath | tuple[RecordsPath, ...], WrapValidator(_one_problem)] | None = None
    latest_scan_stands: StrictBool = False
    reader: Function | None = None
    heading: dict[str, Annotated[str, AfterValidator(_regular_expression)]] = {}
    # These are ANSWER_KEYS. None is unwritten, which lets a question be asked.
    priority: Annotated[StrictInt, Field(ge=-1000, le=1000)] | None = None
    newest_first: StrictBool | None = None
    ignore_resent_rows: StrictBool | None = None
    file_order: Literal["name", "modified"] | None = None
    ignore_columns: tuple[str, ...] = ()
    last_line: Literal["whole"] | None = None
    ignore_heading: StrictBool | None = None
    load_test_files: StrictBool | None = None
    each_file: Literal["invoice", "feed"] | None = None
    reissues: Reissue | None = None
    reissued_invoices: dict[str, Reissue] = {}
    lone_totals: dict[str, Literal["summary", "charge"]] = {}
    # Where files come from is no part of a reading, and may hold a secret, so these are never recorded.
    url: Url | None = Field(default=None, repr=False, exclude=True)
    ignore_files: tuple[Name, ...] = Field(default=(), exclude=True)
    host_key: HostKey | None = Field(default=None, exclude=True)
    allow_cleartext: StrictBool = Field(default=False, exclude=True)
    database: DatabaseUrl | None = Field(default=None, repr=False, exclude=True)
    table: Name | None = Field(default=None, exclude=True)
    cursor: Name | None = None
    cursor_days: Annotated[StrictInt, Field(ge=0, le=36_500, exclude=True)] = 35

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.url and (self.database or self.table):
            raise ValueError("a source has a url or a table, not both; make it two sources")
        if self.database and not self.table:
            raise ValueError("database needs table, the landing table's name")
        if self.reader and self.records:
            raise ValueError("a reader finds the rows itself, so leave out records")
        if both := self.constants.keys() & self.expressions.keys():
            raise ValueError(f"{min(both)} has both a constant and an expression; keep one")
        return self

    @property
    def record_paths(self) -> tuple[str, ...]:
        return (self.records,) if isinstance(self.records, str) else self.records or ()

    def answered_by(self, other: "SourceSettings") -> Self:
        """With the other's answers, wherever this has none."""
        unwritten = {key: getattr(other, key) for key in ANSWER_KEYS if getattr(self, key) is None}
        joined = {
            "ignore_columns": tuple(dict.fromkeys(self.ignore_columns + other.ignore_columns)),
            "reissued_invoices": other.reissued_invoices | self.reissued_invoices,
            "lone_totals": other.lone_totals | self.lone_totals,
        }
        return self.model_copy(update=unwritten | joined)
