"""Try a file as a load would read it, and keep nothing."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import identifier, literal
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.landing.formats.rows import read_rows
from waybill.landing.formats.written import Written

ROWS_SHOWN = 5


@dataclass(frozen=True)
class Inspection:
    options: ReadOptions
    outcome: ReadSummary | FileRefusedError
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[str, ...]] = field(default_factory=list)
    """The first usable rows."""
    reasons: list[tuple[int, int, str]] = field(default_factory=list)
    """The commonest kinds of quarantine: how many rows, and the line and reason of the first."""


class _TrialSink:
    relation = "trial"

    def __init__(self, con: duckdb.DuckDBPyConnection) -> None:
        self._con = con

    def write(self, select: str) -> None:
        self._con.execute(f"create or replace table {self.relation} as {select}")


def inspect_file(path: Path, options: ReadOptions, memory_limit_mb: int, project: Path) -> Inspection:
    with TemporaryDirectory(prefix="waybill-inspect-") as folder, duckdb.connect() as con:
        scratch = Path(folder, "scratch")
        scratch.mkdir()
        con.execute(
            f"set timezone = 'UTC'; set memory_limit = '{memory_limit_mb}MB'; "
            f"set temp_directory = {literal(str(Path(folder, 'spill')))}"
        )
        link = Path(folder, "file")  # DuckDB would read meaning into the file's own name.
        link.symlink_to(path.resolve())
        try:
            summary = read_rows(con, link, options, _TrialSink(con), scratch, project)
        except FileRefusedError as refusal:
            return Inspection(options, refusal)
        given = summary.columns.keys() | options.computed
        given |= {"is_void"} if "_fivetran_deleted" in given else set()
        columns = ["line", *(column.name for column in options.columns if column.name in given)]
        texts = ", ".join(f"coalesce({identifier(column)}::varchar, '')" for column in columns)
        rows = con.execute(
            f"select {texts} from trial where reason is null order by line limit {ROWS_SHOWN}"
        ).fetchall()
        reasons = Written(con, _TrialSink(con), options, scratch).commonest_reasons(ROWS_SHOWN)
    outcome = FileRefusedError(summary.objection) if summary.objection else summary
    return Inspection(options, outcome, columns, rows, reasons)
