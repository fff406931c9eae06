"""Read one file of a feed: find its form, type its rows, and hand them to the sink."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb

from waybill.core.columns import FILTERED
from waybill.core.sqltext import literal
from waybill.landing.formats import spellings
from waybill.landing.formats.containers import unpack
from waybill.landing.formats.contract import ReadOptions, ReadSummary, RowSink
from waybill.landing.formats.delimited import read_delimited
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.jsonlines import is_json, read_json_lines
from waybill.landing.formats.parquet import read_parquet, refusing_damage
from waybill.landing.formats.sheets import read_workbook
from waybill.landing.formats.text import open_text
from waybill.landing.formats.typed import NOT_PLAIN, TypedQuery
from waybill.landing.formats.wording import remedy

ANY_ORDER = ("preserve_insertion_order", "false")
"""DuckDB runs the branches of a union side by side only if it need not keep their order."""
JOINS_AS_WRITTEN = ("disabled_optimizers", "join_order,build_side_probe_side")
"""DuckDB can't tell the size of a scan, and would hold the whole file in memory in place of the small lookups."""


def read_rows(
    con: duckdb.DuckDBPyConnection,
    path: Path,
    options: ReadOptions,
    sink: RowSink,
    scratch: Path,
    project: Path | None = None,
) -> ReadSummary:
    """Write each data row of the file to the sink once, in no set order, or raise FileRefusedError.

    `con` is in autocommit mode, with the time zone UTC. `scratch` is an empty folder, which the caller removes.
    """
    content = unpack(path, scratch)
    if content.kind == "parquet":
        with refusing_damage(con, content.path):
            return _write(con, read_parquet(con, content.path, options), options, sink, scratch)
    if content.kind == "xlsx":
        return _write(con, read_workbook(content.path, options, scratch), options, sink, scratch)
    text = open_text(content.path, options.source.encoding, remedy("encoding", options))
    grid = read_json_lines(con, text, options, scratch) if is_json(text) else read_delimited(text, options, scratch)
    return _write(con, grid, options, sink, scratch)


def _write(
    con: duckdb.DuckDBPyConnection, grid: Grid, options: ReadOptions, sink: RowSink, scratch: Path
) -> ReadSummary:
    query = TypedQuery(grid, options)
    found = spellings.Spellings()
    uses_business_timezone = any(plain.uses_business_timezone for plain in query.plain.values())
    with _setting(con, *ANY_ORDER) if grid.is_split else nullcontext():
        if not _wrote_plainly(query, sink):
            try:
                found, lookups = spellings.read_spellings(
                    con, query.texts_to_read(), query.spelled, grid, options, scratch
                )
                with _setting(con, *JOINS_AS_WRITTEN):
                    sink.write(query.rows(lookups))
            finally:
                spellings.drop_tables(con)
    counts = f"count(*), count(nullif(reason, '{FILTERED}')), count(*) filter (reason = '{FILTERED}')"
    [(rows_read, rows_quarantined, rows_filtered)] = con.execute(f"select {counts} from {sink.relation}").fetchall()
    columns = {column: grid.header.names[position] for column, position in grid.header.positions.items()}
    return ReadSummary(
        rows_read,
        rows_quarantined,
        uses_business_timezone or found.uses_business_timezone,
        grid.form | found.findings,
        found.settled,
        columns,
        rows_filtered,
        (*grid.header.warnings, *found.warnings),
        tuple(grid.header.ignored),
    )


def _wrote_plainly(query: TypedQuery, sink: RowSink) -> bool:
    """Try the single pass, which gives up at the first value that is not plainly spelled."""
    if not all(plain.fits_sample for plain in query.plain.values()):
        return False
    try:
        sink.write(query.rows(None))
    except duckdb.Error as error:
        if NOT_PLAIN not in str(error):
            raise
        return False
    return True


@contextmanager
def _setting(con: duckdb.DuckDBPyConnection, name: str, value: str) -> Iterator[None]:
    [(before,)] = con.execute(f"select current_setting('{name}')").fetchall()
    con.execute(f"set {name} = {literal(value)}")
    try:
        yield
    finally:
        con.execute(f"set {name} = {literal(before)}")
