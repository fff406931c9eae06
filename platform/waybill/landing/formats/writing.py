"""Type a grid's rows, by the quickest way that fits it, and hand them to the sink."""

from contextlib import nullcontext
from pathlib import Path

import duckdb

from waybill.core.columns import FILTERED
from waybill.core.doubts import Doubt
from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import literal
from waybill.landing.formats import capture, limits, review
from waybill.landing.formats.contract import ReadOptions, ReadSummary, RowSink
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.lookalikes import Lookalike
from waybill.landing.formats.reference.judging import settle
from waybill.landing.formats.values import spellings
from waybill.landing.formats.values.small import write_small
from waybill.landing.formats.values.typed import NOT_PLAIN, TypedQuery
from waybill.landing.formats.wording import remedy, shown
from waybill.landing.formats.written import Written
from waybill.warehouse.connection import setting

ANY_ORDER = ("preserve_insertion_order", "false")
"""DuckDB runs the branches of a union side by side only if it need not keep their order."""
JOINS_AS_WRITTEN = ("disabled_optimizers", "join_order,build_side_probe_side")
"""DuckDB can't tell the size of a scan, and would hold the whole file in memory in place of the small lookups."""


def write(grid: Grid, rows: Written, member: str, unread: list[Lookalike]) -> ReadSummary:
    """`member` is the file's name in its zip."""
    options, header = rows.options, grid.header
    is_small = bool(found := write_small(grid, options, rows.sink, rows.scratch))
    found = found or _write_typed(rows.con, grid, options, rows.sink, rows.scratch, member)
    capture.settle(grid, rows)
    if options.is_all_or_nothing:
        settle(rows, grid.unit)
    is_all_usable = is_small and options.feed != "costs"  # Settling can set a cost line aside.
    read, quarantined, filtered, last = (len(grid.few_rows or ()), 0, 0, 0) if is_all_usable else rows.counts()
    check_line(last)
    warnings = [*header.warnings, *found.warnings, *review.notes(grid, rows)]
    if read and filtered == read and options.source.where:
        warnings.append(f"every row was filtered out. If that is wrong: {remedy('where', options)}")
    objection = grid.objection or review.other_currency(grid, options)
    if read and quarantined == read and not options.source.table and not objection:
        objection = review.nothing_usable(rows, grid.unit == "line" and not member)
    doubts: list[Doubt] = []
    if options.feed == "costs":
        mismatch, doubts = review.invoice(grid, rows)
        objection, (read, quarantined, filtered, _) = objection or mismatch, rows.counts()
    doubts += [doubt.model_copy(update={"stake": rows.money()}) for doubt in grid.doubts]
    doubts += filter(None, (column.doubt(rows) for column in unread))
    across = [cell.position for cell in header.across]
    return ReadSummary(
        read,
        quarantined,
        found.uses_business_timezone,
        ({"preset": options.source.preset} if options.source.preset else {}) | grid.form | found.findings,
        found.settled,
        {column: header.names[place] for column, place in header.positions.items() if place not in across},
        filtered,
        tuple(warnings),
        tuple(header.ignored),
        tuple(doubts),
        grid.has_last_line_end,
        objection,
    )


def check_line(line: int) -> None:
    if line > limits.LINES:
        raise FileRefusedError(f"it has more lines than the limit of {limits.LINES:,}. Split it.")


def _write_typed(
    con: duckdb.DuckDBPyConnection, grid: Grid, options: ReadOptions, sink: RowSink, scratch: Path, member: str
) -> spellings.Spellings:
    query = TypedQuery(grid, options)
    found = spellings.Spellings()

    def placed(select: str) -> str:
        """Where `line` is not simply the file's line, a reason says where its row is."""
        if (grid.unit == "line" and not member) or options.is_all_or_nothing:
            return select
        place = f"{literal(f' ({shown(member)}, {grid.unit} ' if member else f' ({grid.unit} ')} || line || ')'"
        return f"select * replace (if(reason = '{FILTERED}', reason, reason || {place}) as reason) from ({select})"

    def wrote_plainly() -> bool:
        """Try the single pass, which gives up at the first value that is not plainly spelled."""
        try:
            sink.write(placed(query.rows(None)))
        except duckdb.Error as error:
            if NOT_PLAIN not in str(error):
                raise
            return False
        return True

    with setting(con, *ANY_ORDER) if grid.is_split else nullcontext():
        if not (all(plain.fits_sample for plain in query.plain.values()) and wrote_plainly()):
            try:
                texts = query.texts_to_read()
                found, lookups = spellings.read_spellings(con, texts, query.spelled, grid, options, scratch)
                with setting(con, *JOINS_AS_WRITTEN):
                    sink.write(placed(query.rows(lookups)))
            finally:
                spellings.drop_tables(con)
    found.uses_business_timezone |= any(plain.uses_business_timezone for plain in query.plain.values())
    return found
