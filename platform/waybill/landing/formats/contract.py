"""What a reader is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import lru_cache
from typing import Any, Protocol, Self

from pydantic import BaseModel, ConfigDict

from waybill.core.columns import FEEDS, RATE, TEXT, Column, FeedName, Kind, columns_of
from waybill.core.doubts import Doubt
from waybill.core.expressions import parse
from waybill.core.settings import SourceSettings

READER_VERSION = 3
"""Goes up whenever the same bytes and options could give other rows than before."""
CURSOR = "_cursor"
NOT_OF_EACH_ROW = ("amount", "invoice_total")
"""The keys of `heading` that find one more line of an invoice, and its total."""


class ReadOptions(BaseModel):
    """Everything but the bytes that decides a reading. It is recorded as JSON, so that the reading can be replayed."""

    model_config = ConfigDict(frozen=True)

    feed: FeedName
    source_name: str
    """The NAME of `[sources.NAME]`. Files directly in inbox/events/ belong to the source `events`."""
    source: SourceSettings
    business_timezone: str
    currency: str
    start_date: date
    landed_at: datetime
    """UTC, without a zone."""
    declared: dict[str, Kind] = {}
    """The feed's declared columns."""
    flags: tuple[str, ...] = ()
    """For charges, the declared booleans of events, which `only_if` may name."""

    @property
    def columns(self) -> tuple[Column, ...]:
        return _columns_of(self.feed, tuple(self.declared.items()))

    @property
    def readable(self) -> tuple[Column, ...]:
        """The columns to look for in a file."""
        columns = self.columns
        if self.feed == "exchange_rates":
            columns = tuple(replace(c, sql_type=RATE) if c.name in ("rate", "per") else c for c in columns)
        cursor = [Column(CURSOR, TEXT)] if self.source.cursor and self.feed == "events" else []
        return (*columns, *(c for c in FEEDS[self.feed].unstored if c.name not in self.declared), *cursor)

    @property
    def never_blank(self) -> list[str]:
        return [column.name for column in self.columns if column.required and not column.may_be_blank]

    @property
    def is_all_or_nothing(self) -> bool:
        return FEEDS[self.feed].is_all_or_nothing

    @property
    def carrier_by_folder(self) -> str | None:
        """That of a tariff which names none: FEDEX for the files in tariffs/prices/FEDEX/."""
        subfolder = self.source_name.partition(f"{FEEDS[self.feed].folder}/")[2]
        is_a_tariff = self.is_all_or_nothing and self.columns[0].name == "carrier_id"
        return subfolder if subfolder and is_a_tariff and "carrier_id" not in self.source.columns else None

    @property
    def computed(self) -> set[str]:
        """The columns that the source's settings supply."""
        return {*self.source.constants, *self.source.expressions, *self.source.heading.keys() - NOT_OF_EACH_ROW}

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A table is added to the one that the source has."""
        own = vars(self.source)
        update = {key: own[key] | value if isinstance(value, dict) else value for key, value in settings.items()}
        return self.model_copy(update={"source": self.source.model_copy(update=update)})

    @property
    def inputs(self) -> dict[str, str]:
        """The file's columns that expressions name, each with a setting that names it."""
        texts = {f"expressions.{column}": text for column, text in self.source.expressions.items()}
        texts |= {"where": self.source.where} if self.source.where else {}
        return {name: setting for setting, text in texts.items() for name in parse(text).inputs}


@lru_cache(maxsize=64)
def _columns_of(feed: FeedName, declared: tuple[tuple[str, Kind], ...]) -> tuple[Column, ...]:
    return columns_of(feed, dict(declared))


class RowSink(Protocol):
    """Where a reading's rows go: `line`, the feed's columns, and `reason`, which is NULL for a usable row."""

    def write(self, select: str) -> None:
        """Store the query's rows in place of any written before. It may be called again after it raised."""

    @property
    def relation(self) -> str:
        """The rows written, as something that can follow FROM."""


@dataclass(frozen=True)
class ReadSummary:
    rows_read: int
    rows_quarantined: int
    used_business_timezone: bool
    """Whether another business time zone could give other rows. False only where it surely would not."""
    form: dict[str, str] = field(default_factory=dict, compare=False)
    """How the file turned out to be written, in words."""
    settled: dict[str, str] = field(default_factory=dict, compare=False)
    """For each column whose values showed a convention, the `decimal` or `timestamp_format` that would state it."""
    columns: dict[str, str] = field(default_factory=dict, compare=False)
    """The file's name for each of the feed's columns that it has."""
    rows_filtered: int = 0
    warnings: tuple[str, ...] = field(default=(), compare=False)
    """What the user should hear of once, though the file loaded. Each follows the words "<path>: "."""
    ignored: tuple[str, ...] = field(default=(), compare=False)
    """The file's columns that nothing reads."""
    doubts: tuple[Doubt, ...] = field(default=(), compare=False)
    """What the file alone leaves open, and no setting covers. It waits until they are answered."""
    has_last_line_end: bool | None = field(default=None, compare=False)
    """None for all but separated text."""
    objection: str | None = field(default=None, compare=False)
    """Why the file is refused if it is new, though its rows could be read. One that has loaded stays readable."""

    @property
    def encoding(self) -> str | None:
        return self.form.get("encoding")
