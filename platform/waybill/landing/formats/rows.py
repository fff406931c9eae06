"""Read one delivery of a feed: find the form of its file, or of each file in its zip, and have the rows written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import file_to_read, literal
from waybill.landing.formats import limits, presets
from waybill.landing.formats.containers.text import Text, open_text
from waybill.landing.formats.containers.unpacking import (
    Content,
    check_is_a_table,
    check_unpacked_size,
    files_of,
    unpack,
)
from waybill.landing.formats.contract import ReadOptions, ReadSummary, RowSink
from waybill.landing.formats.documents.custom import read_with_reader
from waybill.landing.formats.documents.jsonlines import is_json, read_json_lines
from waybill.landing.formats.documents.nested import Outline, is_document, likeliest_records, read_document
from waybill.landing.formats.edi.edifact import is_edifact, read_edifact
from waybill.landing.formats.edi.x12 import is_x12, read_x12
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.headers import HeaderRefusedError, fit, numbered
from waybill.landing.formats.lookalikes import lookalikes
from waybill.landing.formats.reference.judging import judge
from waybill.landing.formats.reference.preparing import prepared
from waybill.landing.formats.tables.delimited import read_delimited
from waybill.landing.formats.tables.parquet import read_parquet, refusing_damage
from waybill.landing.formats.tables.sheets import read_workbook
from waybill.landing.formats.totals import check_totals
from waybill.landing.formats.wording import remedy, shown, toml_value
from waybill.landing.formats.writing import check_line, write
from waybill.landing.formats.written import Written

MOST_WARNINGS = 20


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
    `project` is the home's folder of that name, where a source's `reader` is.
    """
    content, reader = unpack(path, scratch), Reader(con, options, project)
    if content.kind == "zip":
        return reader.read_zip(content.path, path.stat().st_size, sink, scratch)
    return reader.read_file(content, sink, scratch)


@dataclass(frozen=True)
class Reader:
    con: duckdb.DuckDBPyConnection
    options: ReadOptions
    project: Path | None

    def read_file(self, content: Content, sink: RowSink, scratch: Path, member: str = "") -> ReadSummary:
        """Under the preset that the source names, or else the one that a file with no settings fits."""
        options = presets.applied(self.options, self.project)
        try:
            return replace(self, options=options)._read(content, sink, scratch, member)
        except HeaderRefusedError as refusal:
            names = numbered(len(refusal.names)) if "header" in refusal.needs else refusal.names
            if not (presets.has_no_layout(options) and (preset := presets.fitting(names, options, self.project))):
                raise
        summary = replace(self, options=preset.under(options))._read(content, sink, scratch, member)
        return replace(summary, warnings=(f"it fits the preset {preset.name}, and is read with it.", *summary.warnings))

    def _read(self, content: Content, sink: RowSink, scratch: Path, member: str) -> ReadSummary:
        is_parquet = content.kind == "parquet" and not self.options.source.reader
        with refusing_damage(self.con, content.path) if is_parquet else nullcontext(), self._refusing_expressions():
            grid = self._grid(content, scratch)
            options = self.options.with_settings({"constants": grid.heading.constants(self.options)})
            if options.is_all_or_nothing:
                grid, options = prepared(self.con, grid, options)
            unread = lookalikes(self.con, grid, options)
            if certain := next((column for column in unread if column.is_certain), None):
                reader = replace(self, options=self.options.with_settings(certain.settings))
                return reader._read(content, sink, scratch, member)
            return write(grid, Written(self.con, sink, options, scratch), member, unread)

    @contextmanager
    def _refusing_expressions(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.NotImplementedException, duckdb.BinderException) as error:  # What `try` doesn't catch.
            if not (self.options.source.expressions or self.options.source.where):
                raise
            cause = shown(str(error).partition("\n")[0].partition(": ")[2])
            mend = remedy("expressions or where", self.options)
            raise FileRefusedError(f"an expression failed: {cause}. {mend}") from None

    def _grid(self, content: Content, scratch: Path) -> Grid:
        options, path = self.options, content.path
        if options.source.reader:
            return read_with_reader(path, options, scratch, self.project)
        content.check_is_usable()
        if content.kind == "parquet":
            return read_parquet(self.con, path, options)
        if content.kind == "xlsx":
            return read_workbook(path, options, scratch)
        return self._grid_of(open_text(path, options.source.encoding, remedy("encoding", options)), scratch)

    def _grid_of(self, text: Text, scratch: Path) -> Grid:
        options = self.options
        if is_x12(text):
            return read_x12(text, options, scratch)
        if is_edifact(text):
            return read_edifact(text, options, scratch)
        check_is_a_table(text)
        if presets.has_no_layout(options) and (is_document(text) or is_json(text)):
            paths = Outline(text, pieces=1).paths
            if not fit(list(paths), options)[0] and presets.fitting(paths, options, self.project):
                raise HeaderRefusedError("it fits a preset.", list(paths))  # That spares a pass over all of it.
        try:
            if is_document(text) or (options.source.records and is_json(text)):
                return read_document(text, options, scratch)
            if is_json(text):
                return read_json_lines(self.con, text, options, scratch)
        except HeaderRefusedError as refusal:
            records = None if options.source.records and refusal.names else likeliest_records(text, options)
            if not records:
                raise
            advice = f"Its rows seem to be in a list. {remedy(f'records = {toml_value(records)}', options)}"
            raise HeaderRefusedError(f"{refusal.cause} {advice}", refusal.names, {"records": records}) from None
        return read_delimited(text, options, scratch)

    def read_zip(self, path: Path, packed_bytes: int, sink: RowSink, scratch: Path) -> ReadSummary:
        """Each file is judged alone, and its lines follow on from those of the one before."""
        parts: list[ParquetSink] = []
        lines_before = [0]
        summaries: list[tuple[str, ReadSummary]] = []
        file, unpacked_bytes = scratch / "member", 0
        # Where the earlier line wins, the later file still has to.
        for name in files_of(path, file, limits.UNPACKED_BYTES, is_reversed=bool(self.options.source.newest_first)):
            parts.append(ParquetSink(self.con, scratch / f"member-{len(parts)}.parquet"))
            try:
                with TemporaryDirectory(dir=scratch) as folder:
                    content = unpack(file, Path(folder))
                    unpacked_bytes += content.path.stat().st_size
                    check_unpacked_size(packed_bytes, unpacked_bytes, limits.UNPACKED_BYTES)
                    if content.kind == "zip":
                        raise FileRefusedError("it is a zip within a zip. Pack the files once.")
                    summaries.append((name, self.read_file(content, parts[-1], Path(folder), name)))
            except FileRefusedError as refusal:
                refusal.args = (f"in its file {shown(name)}: {refusal}",)
                raise
            [(last_line,)] = self.con.execute(f"select max(line) from {parts[-1].relation}").fetchall()
            lines_before.append(lines_before[-1] + (last_line or 0))
            check_line(lines_before[-1])
        files = f"read_parquet([{', '.join(file_to_read(part.path) for part in parts)}], hive_partitioning = false)"
        sink.write(f"select * replace (line + {lines_before}[file_index::bigint + 1] as line) from {files}")
        rows = Written(self.con, sink, self.options, scratch)
        if len(parts) == 1 or not (self.options.feed == "costs" or self.options.is_all_or_nothing):
            return _together(summaries)
        if self.options.feed == "costs":
            check_totals(rows)  # One file may sum up the others.
        else:
            judge(rows, [(name, lines) for (name, _), lines in zip(summaries, lines_before, strict=False)])
        _, quarantined, filtered, _ = rows.counts()
        return replace(_together(summaries), rows_quarantined=quarantined, rows_filtered=filtered)


@dataclass(frozen=True)
class ParquetSink:
    con: duckdb.DuckDBPyConnection
    path: Path

    @property
    def relation(self) -> str:
        return f"read_parquet({file_to_read(self.path)}, hive_partitioning = false)"

    def write(self, select: str) -> None:
        self.con.execute(f"copy ({select}) to {literal(str(self.path))} (format parquet)")


def _together(named: list[tuple[str, ReadSummary]]) -> ReadSummary:
    summaries = [summary for _, summary in named]
    # A warning about the layout is the same for every file, and is given once.
    warnings = dict.fromkeys(
        f"in its file {shown(name)}: {text}" if re.search(r"(line|segment|record) \d", text) else text
        for name, summary in named
        for text in summary.warnings
    )
    doubts = [
        doubt.model_copy(update={"examples": tuple(f"in its file {shown(name)}, {text}" for text in doubt.examples)})
        for name, summary in named
        for doubt in summary.doubts
    ]
    objections = (f"in its file {shown(name)}: {summary.objection}" for name, summary in named if summary.objection)
    endings = [summary.has_last_line_end for summary in summaries if summary.has_last_line_end is not None]
    count = f"{len(named):,} file{'s' * (len(named) > 1)}"
    return replace(
        summaries[0],
        rows_read=sum(summary.rows_read for summary in summaries),
        rows_quarantined=sum(summary.rows_quarantined for summary in summaries),
        rows_filtered=sum(summary.rows_filtered for summary in summaries),
        used_business_timezone=any(summary.used_business_timezone for summary in summaries),
        form={"zip": f"{count}, starting with {shown(named[0][0])}"} | summaries[0].form,
        warnings=tuple(warnings)[:MOST_WARNINGS],
        ignored=tuple(dict.fromkeys(name for summary in summaries for name in summary.ignored)),
        doubts=tuple(doubts),
        has_last_line_end=all(endings) if endings else None,
        objection=next(objections, None),
    )
