"""The typed contents of waybill.toml. Each section has a module."""

import tomllib
from contextlib import suppress
from datetime import date
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, ValidationError, model_validator

from waybill.core.columns import FEEDS, LEAD, Column, FeedName, columns_of, feed_of
from waybill.core.errors import UsageError
from waybill.core.settings.alerts import Alerts
from waybill.core.settings.checks import Checks
from waybill.core.settings.columns import DeclaredColumns
from waybill.core.settings.exports import Exports
from waybill.core.settings.rating import Rating
from waybill.core.settings.reconciliation import Accounts, Reconciliation
from waybill.core.settings.reports import ReportSettings
from waybill.core.settings.section import Section, Zone
from waybill.core.settings.sources import ANSWER_KEYS, Name, SourceSettings
from waybill.core.settings.warehouse import WarehouseSettings

__all__ = ["EVERY_SOURCE", "Settings", "SourceSettings", "load_settings", "parse_settings"]

EVERY_SOURCE = "*"
EARLIEST_DATE = date(1990, 1, 1)
"""Without start_date. Anything earlier is a placeholder, such as 1970-01-01, and no event."""

EventType = Annotated[str, AfterValidator(lambda name: name.strip().lower())]


def _days_or_false(days: Any) -> Any:
    if days is not False and not (type(days) is int and 1 <= days <= 36_500):
        raise ValueError("write a number of days from 1 to 36500, or false where ids are never used again")
    return days


def _without_circles(aliases: dict[str, str]) -> dict[str, str]:
    joined: dict[str, set[str]] = {}
    for name, target in aliases.items():
        joined.setdefault(name.strip().casefold(), set()).add(target.strip().casefold())
    if several := [name for name, targets in joined.items() if len(targets) > 1]:
        raise ValueError(f"{several[0]} is given two carriers, since letter case is ignored; keep one")
    try:
        TopologicalSorter({name: targets - {name} for name, targets in joined.items()}).prepare()
    except CycleError as circle:
        raise ValueError(f"{' and '.join(circle.args[1][1:])} are each other's alias; keep one direction") from None
    return {name.strip(): target.strip() for name, target in aliases.items()}


class Settings(Section):
    timezone: Zone = "UTC"
    currency: Annotated[str, Field(pattern=r"^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "USD"
    start_date: Annotated[date, Field(ge=date(1900, 1, 2))] | None = None
    billable_events: tuple[EventType, ...] | None = None
    """Every type's money counts both where it is unwritten and where it is empty, but only the first can ask."""
    repeating_events: tuple[EventType, ...] = ()
    single_events: tuple[EventType, ...] = ()
    id_reuse_days: Annotated[int | Literal[False], BeforeValidator(_days_or_false)] = 120
    shipment_ids: Literal["global", "per_carrier"] | None = None
    carrier_aliases: Annotated[dict[Name, Name], AfterValidator(_without_circles)] = {}
    books_start: Annotated[date, Field(ge=date(1900, 1, 2))] | None = None
    holdback_minutes: Annotated[StrictInt, Field(ge=0, le=525_600)] = 60
    after_publish: tuple[str, ...] = Field(default=(), repr=False)
    columns: DeclaredColumns = DeclaredColumns()
    sources: dict[str, SourceSettings] = {}
    rating: Rating | None = None
    checks: Checks = Checks()
    reconciliation: Reconciliation = Reconciliation()
    accounts: Accounts = Accounts()
    alerts: Alerts = Alerts()
    reports: dict[str, ReportSettings] = {}
    exports: Exports = {}
    warehouse: WarehouseSettings = WarehouseSettings()

    @model_validator(mode="before")
    @classmethod
    def _declare_the_lead_where_it_is_read(cls, values: Any) -> Any:
        # What is malformed is reported by its own field.
        with suppress(AttributeError, TypeError):
            sources, columns = values.get("sources", {}).values(), values.get("columns", {})
            if any(LEAD in each.get(key, ()) for each in sources for key in ("columns", "expressions", "constants")):
                return values | {"columns": columns | {"events": {LEAD: "text"} | columns.get("events", {})}}
        return values

    @model_validator(mode="after")
    def _sources_suit_the_rest(self) -> Self:
        for name, source in self.sources.items():
            if name == EVERY_SOURCE and (others := source.model_fields_set - {*ANSWER_KEYS}):
                raise ValueError(
                    f'sources."*" takes only {", ".join(ANSWER_KEYS)}; put {min(others)} under a source\'s own name'
                )
            feed = feed_of(name)
            known = [column.name for column in (*self.columns_of(feed), *FEEDS[feed].unstored)]
            for table in ("columns", "constants", "expressions", "timestamp_formats", "heading"):
                stated = ("invoice_total",) if (table, feed) == ("heading", "costs") else ()
                for key in (key for key in getattr(source, table) if key not in (*known, *stated)):
                    raise ValueError(
                        f"sources.{name}.{table}.{key} is not a column of {feed}; they are {', '.join(known)}"
                    )
            if source.cursor and not source.table:
                raise ValueError(f"sources.{name}.cursor is a column of a landing table, so set `table` too")
            if source.table and not source.database and self.warehouse.engine == "duckdb":
                raise ValueError(f"sources.{name}.table needs `database`, unless [warehouse] is Trino or BigQuery")
        return self

    @model_validator(mode="after")
    def _no_type_is_both_single_and_repeating(self) -> Self:
        if both := {*self.repeating_events} & {*self.single_events}:
            raise ValueError(f'"{min(both)}" is in both repeating_events and single_events; keep it in one')
        if "*" in self.repeating_events and not self.billable_events:
            raise ValueError('repeating_events = ["*"] means every type not in billable_events, so set that too')
        return self

    @model_validator(mode="after")
    def _rating_names_declared_columns(self) -> Self:
        if self.rating:
            self.rating.require_columns(self.columns)
        return self

    @property
    def first_date(self) -> date:
        return self.start_date or EARLIEST_DATE

    def columns_of(self, feed: FeedName) -> tuple[Column, ...]:
        return columns_of(feed, self.columns.of(feed))

    def section_of(self, name: str) -> str:
        """A subfolder of any feed but events, without a section of its own, follows that of the feed's folder."""
        folder = FEEDS[feed_of(name)].folder
        return folder if folder != "events" and name not in self.sources and folder in self.sources else name

    def source(self, name: str) -> SourceSettings:
        """Its section, with whatever that leaves unwritten taken from [sources."*"]."""
        own = self.sources.get(self.section_of(name)) or SourceSettings()
        return own.answered_by(self.sources[EVERY_SOURCE]) if EVERY_SOURCE in self.sources else own


def load_settings(path: Path) -> Settings:
    """Read waybill.toml. A missing file means the defaults."""
    try:
        return parse_settings(path.read_text(encoding="utf-8-sig"), path)
    except FileNotFoundError:
        return Settings()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_settings(text: str, path: Path | str) -> Settings:
    """Errors never repeat a value, which may be a secret."""
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(str(part) for part in problem["loc"])
            problems.append(f"{key}{': ' if key else ''}{problem['msg'].removeprefix('Value error, ')}")
        raise UsageError(f"{path}: " + "\n".join(problems)) from None
