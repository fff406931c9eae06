"""The typed contents of waybill.toml. Each section has a module."""

import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictInt, ValidationError, model_validator

from waybill.core.columns import Column, FeedName, columns_of, feed_of
from waybill.core.errors import UsageError
from waybill.core.settings.alerts import Alerts
from waybill.core.settings.checks import Checks
from waybill.core.settings.columns import DeclaredColumns
from waybill.core.settings.reconciliation import Accounts, Reconciliation
from waybill.core.settings.reports import ReportSettings
from waybill.core.settings.section import Section, Zone
from waybill.core.settings.sources import SourceSettings
from waybill.core.settings.warehouse import WarehouseSettings

__all__ = ["Settings", "SourceSettings", "load_settings"]


EventType = Annotated[str, AfterValidator(lambda name: name.strip().lower())]


class Settings(Section):
    timezone: Zone = "UTC"
    currency: Annotated[str, Field(pattern=r"^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "USD"
    start_date: Annotated[date, Field(ge=date(1900, 1, 2))] = date(2020, 1, 1)
    billable_events: tuple[EventType, ...] = ()
    repeating_events: tuple[EventType, ...] = ()
    id_reuse_days: Annotated[StrictInt, Field(ge=1, le=36_500)] | None = None
    books_start: Annotated[date, Field(ge=date(1900, 1, 2))] | None = None
    holdback_minutes: Annotated[StrictInt, Field(ge=0, le=525_600)] = 60
    after_publish: tuple[str, ...] = Field(default=(), repr=False)
    columns: DeclaredColumns = DeclaredColumns()
    sources: dict[str, SourceSettings] = {}
    checks: Checks = Checks()
    reconciliation: Reconciliation = Reconciliation()
    accounts: Accounts = Accounts()
    alerts: Alerts = Alerts()
    reports: dict[str, ReportSettings] = {}
    warehouse: WarehouseSettings = WarehouseSettings()

    @model_validator(mode="after")
    def _sources_suit_the_rest(self) -> Self:
        for name, source in self.sources.items():
            feed = feed_of(name)
            known = [column.name for column in self.columns_of(feed)]
            known += ("timezone", "_fivetran_deleted") if feed == "events" else ()
            for table in ("columns", "constants", "expressions", "timestamp_formats"):
                for key in (key for key in getattr(source, table) if key not in known):
                    raise ValueError(
                        f"sources.{name}.{table}.{key} is not a column of {feed}; they are {', '.join(known)}"
                    )
            if source.cursor and not source.table:
                raise ValueError(f"sources.{name}.cursor is a column of a landing table, so set `table` too")
            if source.table and not source.database and self.warehouse.engine == "duckdb":
                raise ValueError(f"sources.{name}.table needs `database`, unless [warehouse] is Trino or BigQuery")
        return self

    @model_validator(mode="after")
    def _every_type_repeats_only_beside_billable_ones(self) -> Self:
        if "*" in self.repeating_events and not self.billable_events:
            raise ValueError('repeating_events = ["*"] means every type not in billable_events, so set that too')
        return self

    def columns_of(self, feed: FeedName) -> tuple[Column, ...]:
        return columns_of(feed, getattr(self.columns, feed))

    def source(self, name: str) -> SourceSettings:
        """A folder of costs without a section of its own follows [sources.costs]."""
        fallback = self.sources.get("costs") if feed_of(name) == "costs" else None
        return self.sources.get(name) or fallback or SourceSettings()


def load_settings(path: Path) -> Settings:
    """Read waybill.toml. A missing file means the defaults. Errors never repeat a value, which may be a secret."""
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Settings()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(str(part) for part in problem["loc"])
            problems.append(f"{key}{': ' if key else ''}{problem['msg'].removeprefix('Value error, ')}")
        raise UsageError(f"{path}: " + "\n".join(problems)) from None
