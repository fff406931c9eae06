"""Opens the catalog for its own small tables, which can be read even when the files behind its views can't."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.warehouse import CONNECTION_CONFIG, Warehouse


@contextmanager
def read_records(home: Home) -> Iterator[Warehouse]:
    with duckdb.connect(config=CONNECTION_CONFIG) as connection:
        connection.execute(f"attach {literal(str(home.catalog))} as waybill (read_only); use waybill")
        yield Warehouse(connection)
