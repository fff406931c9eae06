"""What a reader is given, and what it gives back."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Protocol

from pydantic import BaseModel, ConfigDict

from waybill.core.columns import Column, FeedName, Kind, columns_of
from waybill.core.settings import SourceSettings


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

    @property
    def columns(self) -> tuple[Column, ...]:
        return columns_of(self.feed, self.declared)


class RowSink(Protocol):
    """Where a reading's rows go: `line`, the feed's columns, and `reason`, NULL unless the row is quarantined."""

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
