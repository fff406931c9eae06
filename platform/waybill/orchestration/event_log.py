"""Dagster's SQLite event log, for a command: the same files, opened once.

The stock class makes a new SQLAlchemy engine for every statement, which is two thirds of an event's cost. A first
load records thousands of days. This plugs in through dagster.yaml's `event_log_storage`, like any other storage.
"""

from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage

BUSY_SECONDS = 30


class EventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "EventLog":
        return cls(inst_data=inst_data, **config_value)

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[sqlalchemy.Connection]:
        assert run_id is not None
        if run_id not in self._engines:
            # The first connection makes the tables.
            with super().run_connection(run_id) as first:
                self._engines[run_id] = sqlalchemy.create_engine(
                    first.engine.url, connect_args={"timeout": BUSY_SECONDS}
                )
        return self._engines[run_id].begin()

    def index_connection(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self.run_connection("index")

    def has_table(self, table_name: str) -> bool:
        with self.index_connection() as connection:
            return sqlalchemy.inspect(connection).has_table(table_name)

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()
