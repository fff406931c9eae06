"""Try a file as a load would read it, and keep nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import identifier, literal
from waybill.landing.formats.advice.guesses import Samples
from waybill.landing.formats.contract import ReadOptions, ReadSummary
from waybill.landing.formats.rows import read_rows
from waybill.landing.formats.written import USABLE, Written

ROWS_SHOWN = 5
ROWS_SAMPLED = 200
COLUMNS_SAMPLED = 300


@dataclass(frozen=True)
class Inspection:
    options: ReadOptions
    outcome: ReadSummary | FileRefusedError
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[str, ...]] = field(default_factory=list)
    """The first usable rows."""
    reasons: list[tuple[int, int, str]] = field(default_factory=list)
    """The commonest kinds of quarantine: how many rows, and the line and reason of the first."""


@dataclass(frozen=True)
class _TrialSink:
    con: duckdb.DuckDBPyConnection
    limit: str = ""
    relation = "trial"

    def write(self, select: str) -> None:
        self.con.execute(f"create or replace table {self.relation} as from ({select}) {self.limit}")


@dataclass(frozen=True)
class Inspector:
    path: Path
    memory_limit_mb: int
    project: Path

    def inspect(self, options: ReadOptions) -> Inspection:
        try:
            with self._read(options) as (summary, written):
                items = {"line": "line"} | {column.name: identifier(column.name) for column in options.columns}
                if options.feed == "events":
                    local = f"timezone({literal(options.business_timezone)}, timezone('UTC', event_timestamp))"
                    items["event_date"] = f"{local}::date"
                texts = ", ".join(f"coalesce(({item})::varchar, '')" for item in items.values())
                rows = written.select(texts, f"where {USABLE} order by line limit {ROWS_SHOWN}")
                reasons = written.commonest_reasons(ROWS_SHOWN)
        except FileRefusedError as refusal:
            return Inspection(options, refusal)
        given = summary.columns.keys() | options.computed
        shown = [i for i, name in enumerate(items) if name in given or {row[i] for row in rows} - {"", "false"}]
        columns, *rows = (tuple(row[index] for index in shown) for row in (list(items), *rows))
        outcome = FileRefusedError(summary.objection) if summary.objection else summary
        return Inspection(options, outcome, list(columns), rows, reasons)

    def samples(self, options: ReadOptions, names: Sequence[str]) -> Samples:
        """Read as declared columns of text, while the feed's own are left blank."""
        wanted = {f"c{p}": name for p, name in enumerate(names[:COLUMNS_SAMPLED]) if name and names.count(name) == 1}
        options = options.model_copy(update={"declared": {}})
        blanks = dict.fromkeys((column.name for column in options.readable), "")
        settings = {"columns": wanted, "constants": blanks, "expressions": {}, "heading": {}, "where": None}
        source = options.source.model_copy(update=settings)
        options = options.model_copy(update={"source": source, "declared": dict.fromkeys(wanted, "text")})
        try:
            with self._read(options, f"limit {ROWS_SAMPLED}") as (_, written):
                rows = written.select(", ".join(wanted), "order by line") if wanted else []
        except FileRefusedError:
            return {}
        return {name: [row[i] for row in rows if row[i]] for i, name in enumerate(wanted.values()) if rows}

    @contextmanager
    def _read(self, options: ReadOptions, limit: str = "") -> Iterator[tuple[ReadSummary, Written]]:
        with TemporaryDirectory(prefix="waybill-inspect-") as folder, duckdb.connect() as con:
            scratch, sink = Path(folder, "scratch"), _TrialSink(con, limit)
            scratch.mkdir()
            con.execute(
                f"set timezone = 'UTC'; set memory_limit = '{self.memory_limit_mb}MB'; "
                f"set temp_directory = {literal(str(Path(folder, 'spill')))}"
            )
            link = Path(folder, "file")  # DuckDB would read meaning into the file's own name.
            link.symlink_to(self.path.resolve())
            yield read_rows(con, link, options, sink, scratch, self.project), Written(con, sink, options, scratch)
