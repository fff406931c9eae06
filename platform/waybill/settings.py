"""The typed contents of waybill.toml."""

import difflib
import re
import tomllib
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)

from waybill.errors import UsageError
from waybill.feeds import FEEDS, FeedName


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone; use a name such as "Europe/Berlin"') from None
    return name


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


Zone = Annotated[str, AfterValidator(_known_zone)]
TimeFormat = Annotated[str, AfterValidator(_known_directives)]
Severity = Literal["warn", "hold"]
Threshold = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
Amount = Annotated[Decimal, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: object) -> object:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, n=1)
                hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key}; {hint}")
        return values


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


class Monitor(Section):
    severity: Severity = "warn"
    threshold: Threshold = 0


class RowCountVariance(Monitor):
    threshold: Threshold = 0.5
    baseline: Literal["trailing", "weekday"] = "trailing"


class Checks(Section):
    row_count_variance: RowCountVariance = RowCountVariance()


class Reconciliation(Section):
    tolerance: Amount = Decimal("1.00")
    tolerance_ratio: Amount = Decimal("0.001")
    restatement_ratio: Amount = Decimal("0.1")
    billing_lag_days: Annotated[StrictInt, Field(ge=0)] = 45
    default_owner: str = "finance"
    owners: dict[str, str] = {}


class Alerts(Section):
    urls: tuple[str, ...] = Field(default=(), repr=False)


class ReportSettings(Section):
    url: str | None = Field(default=None, repr=False)
    key: tuple[str, ...] = ()


class WarehouseSettings(Section):
    memory_limit_mb: Annotated[StrictInt, Field(ge=256)] = 2560


class Settings(Section):
    timezone: Zone = "UTC"
    currency: Annotated[str, Field(pattern=r"^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "USD"
    start_date: Annotated[date, Field(ge=date(1900, 1, 2))] = date(2020, 1, 1)
    billable_events: tuple[Annotated[str, AfterValidator(lambda name: name.strip().lower())], ...] = ()
    holdback_minutes: Annotated[StrictInt, Field(ge=0, le=525_600)] = 60
    after_publish: tuple[str, ...] = Field(default=(), repr=False)
    sources: dict[str, SourceSettings] = {}
    checks: Checks = Checks()
    reconciliation: Reconciliation = Reconciliation()
    alerts: Alerts = Alerts()
    reports: dict[str, ReportSettings] = {}
    warehouse: WarehouseSettings = WarehouseSettings()

    @model_validator(mode="after")
    def _sources_name_real_columns(self) -> Self:
        for name, source in self.sources.items():
            feed: FeedName = "carriers" if name == "carriers" else "costs" if name == "costs" else "events"
            known = [column.name for column in FEEDS[feed]]
            for table, keys in (
                ("columns", source.columns),
                ("constants", source.constants),
                ("timestamp_formats", source.timestamp_formats),
            ):
                for key in keys:
                    if key not in known:
                        raise ValueError(
                            f"sources.{name}.{table}.{key} is not a column of {feed}; they are {', '.join(known)}"
                        )
        return self

    def source(self, name: str) -> SourceSettings:
        return self.sources.get(name, SourceSettings())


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
