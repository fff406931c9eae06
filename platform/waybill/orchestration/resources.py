"""The resource through which every asset reaches the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

from waybill.core.home import Home
from waybill.operations import pipeline
from waybill.warehouse import CONNECTION_CONFIG
from waybill.warehouse.writer import Writer


class WriterResource(dg.ConfigurableResource[Writer]):
    """The home's one writer. A run waits here for any other, whether it came from the UI or the command line."""

    home: str
    warehouse: DuckDBResource

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Writer]:
        assert context.run and context.log
        with pipeline.session(
            Home(Path(self.home)),
            f"dagster {context.run.job_name} {context.run.run_id}",
            on_wait=context.log.warning,
            open_connection=self.warehouse.get_connection,
        ) as writer:
            yield writer


def writer_resource(home: Home) -> WriterResource:
    warehouse = DuckDBResource(database=str(home.warehouse), connection_config=CONNECTION_CONFIG)
    return WriterResource(home=str(home.root), warehouse=warehouse)
