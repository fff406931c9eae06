"""What Waybill needs of an engine, and the statements that are the same on all of them.

Types are named as DuckDB names them. A `query` is DuckDB's SQL on the home, and `sql` is the engine's own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from waybill.core.errors import UsageError, WaybillError
from waybill.core.settings.warehouse import WarehouseSettings
from waybill.warehouse import Warehouse

Columns = dict[str, str]

OWN_PREFIX, STAGING_PREFIX = "project__", "staging__"
"""What the names of the home's own models, and of tables in transit, start with in the work schema."""


def source_name(schema: str, table: str) -> str:
    """All that is private to Waybill shares one schema in the engine."""
    return f"{schema}__{table}"


class EngineError(WaybillError):
    """The engine can't be reached, or refused a statement."""


@dataclass(frozen=True)
class Result:
    columns: Columns
    rows: list[tuple[Any, ...]]


class Engine(ABC):
    title: ClassVar[str]
    dialect: ClassVar[str]
    """The name that waybill.toml and dbt both have for it."""
    most_dates_in_a_write: ClassVar[int]
    by_date: ClassVar[str]
    """The clause that lays the change log out: partitioned by event_date, with each carrier's rows together."""
    by_reading: ClassVar[str]
    """The same for raw, so that a constant filter on reading_id reads no other reading."""

    def __init__(self, settings: WarehouseSettings) -> None:
        self.settings, self.database = settings, settings.database
        self.readers_schema, self.work_schema = settings.schema_name, settings.work_schema

    @abstractmethod
    def run(self, sql: str) -> Result: ...

    @abstractmethod
    def quote(self, name: str) -> str: ...

    @abstractmethod
    def type_for(self, local_type: str) -> str: ...

    @abstractmethod
    def tables(self, schema: str) -> dict[str, bool]:
        """Views too: whether each is one. A schema that does not exist has none."""

    @abstractmethod
    def create_schemas(self) -> None: ...

    @abstractmethod
    def drop_schemas(self) -> None: ...

    @abstractmethod
    def stop_strays(self) -> None:
        """End the statements that a killed run left running, which could otherwise commit in the midst of this one."""

    @abstractmethod
    def sent(self, home: Warehouse, query: str, scratch: Path) -> AbstractContextManager[str]:
        """A select in the engine that gives the rows of the query."""

    @abstractmethod
    def fetched(self, sql: str, scratch: Path) -> AbstractContextManager[str]:
        """A query that gives the rows of a select in the engine, however many they are."""

    @abstractmethod
    def dbt_environment(self) -> dict[str, str]:
        """The variables that this engine's target in profiles.yml reads."""

    def table(self, name: str, schema: str | None = None) -> str:
        return ".".join(map(self.quote, (self.database, schema or self.work_schema, name)))

    def value(self, sql: str) -> Any:
        rows = self.run(sql).rows
        return rows[0][0] if rows else None

    def listed(self, columns: Iterable[str]) -> str:
        return ", ".join(map(self.quote, columns))

    def date_batches(self, dates: Sequence[date]) -> Iterator[str]:
        """Conditions that cover these dates, since engines limit how many partitions one statement writes."""
        for start in range(0, len(dates), self.most_dates_in_a_write):
            days = ", ".join(f"date '{day}'" for day in dates[start : start + self.most_dates_in_a_write])
            yield f"event_date in ({days})"


def columns_of(home: Warehouse, query: str) -> Columns:
    return {name: kind.lower() for name, kind, *_ in home.rows(f"describe ({query})")}


def require_adapter(name: str) -> None:
    if not find_spec(f"dbt.adapters.{name}"):
        raise UsageError(f'engine = "{name}" needs dbt-{name}. In Waybill\'s folder, run `pip install ".[{name}]"`.')


def connect(settings: WarehouseSettings, home_folder: Path) -> Engine:
    """Each engine's libraries are an optional extra, so they are imported only here."""
    require_adapter(name := settings.engine)
    engine: Engine = import_module(f"waybill.warehouse.engines.{name}").connect(settings, home_folder)
    return engine
