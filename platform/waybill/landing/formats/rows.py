"""Read one delivery of a feed: find the form of its file, or of each file in its zip, and have the rows written."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import file_to_read, literal
from waybill.landing.formats import limits
from waybill.landing.formats.containers import Content, check_is_a_table, check_unpacked_size, files_of, unpack
from waybill.landing.formats.contract import ReadOptions, ReadSummary, RowSink
from waybill.landing.formats.custom import read_with_reader
from waybill.landing.formats.delimited import read_delimited
from waybill.landing.formats.documents import is_document, likeliest_records, read_document
from waybill.landing.formats.grid import Grid
from waybill.landing.formats.headers import HeaderRefusedError
from waybill.landing.formats.jsonlines import is_json, read_json_lines
from waybill.landing.formats.parquet import read_parquet, refusing_damage
from waybill.landing.formats.sheets import read_workbook
from waybill.landing.formats.text import GUESSED, WESTERN, Text, open_text
from waybill.landing.formats.wording import remedy, shown, toml_string
from waybill.landing.formats.writing import check_line, write
from waybill.landing.formats.x12 import is_x12, read_x12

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
        con, options, path = self.con, self.options, content.path
        if options.source.reader:
            return write(con, read_with_reader(path, options, scratch, self.project), options, sink, scratch, member)
        content.check_is_usable()
        if content.kind == "parquet":
            with refusing_damage(con, path):
                return write(con, read_parquet(con, path, options), options, sink, scratch, member)
        if content.kind == "xlsx":
            return write(con, read_workbook(path, options, scratch), options, sink, scratch, member)
        mend = remedy("encoding", options)
        text = open_text(path, options.source.encoding, mend)
        grid = self._grid_of(text, scratch)
        if text.encoding == WESTERN and not options.source.encoding:
            grid.header.warnings.append(f"{GUESSED} {mend}")
        return write(con, grid, options, sink, scratch, member)

    def _grid_of(self, text: Text, scratch: Path) -> Grid:
        options = self.options
        if is_x12(text):
            return read_x12(text, options, scratch)
        check_is_a_table(text)
        try:
            if is_document(text) or (options.source.records and is_json(text)):
                return read_document(text, options, scratch)
            if is_json(text):
                return read_json_lines(self.con, text, options, scratch)
        except HeaderRefusedError as refusal:
            records = None if options.source.records and refusal.names else likeliest_records(text, options)
            if not records:
                raise
            advice = f"Its rows seem to be in a list. {remedy(f'records = {toml_string(records)}', options)}"
            raise HeaderRefusedError(f"{refusal.cause} {advice}", refusal.names, {"records": records}) from None
        return read_delimited(text, options, scratch)

    def read_zip(self, path: Path, packed_bytes: int, sink: RowSink, scratch: Path) -> ReadSummary:
        """Each file is judged alone, and its lines follow on from those of the one before."""
        parts: list[ParquetSink] = []
        summaries: list[tuple[str, ReadSummary]] = []
        file, unpacked_bytes, last_line = scratch / "member", 0, 0
        # Where the earlier line wins, the later file still has to.
        for name in files_of(path, file, limits.UNPACKED_BYTES, is_reversed=bool(self.options.source.newest_first)):
            parts.append(ParquetSink(self.con, scratch / f"member-{len(parts)}.parquet", last_line))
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
            [(last_line,)] = self.con.execute(
                f"select greatest(max(line), {last_line}) from {parts[-1].relation}"
            ).fetchall()
            check_line(last_line)
        files = ", ".join(file_to_read(part.path) for part in parts)
        sink.write(f"select * from read_parquet([{files}], hive_partitioning = false)")
        return _together(summaries)


@dataclass(frozen=True)
class ParquetSink:
    con: duckdb.DuckDBPyConnection
    path: Path
    lines_before: int

    @property
    def relation(self) -> str:
        return f"read_parquet({file_to_read(self.path)}, hive_partitioning = false)"

    def write(self, select: str) -> None:
        rows = f"select * replace (line + {self.lines_before} as line) from ({select})"
        self.con.execute(f"copy ({rows}) to {literal(str(self.path))} (format parquet)")


def _together(named: list[tuple[str, ReadSummary]]) -> ReadSummary:
    summaries = [summary for _, summary in named]
    # A warning about the layout is the same for every file, and is given once.
    warnings = dict.fromkeys(
        f"in its file {shown(name)}: {text}" if re.search(r"(line|segment|record) \d", text) else text
        for name, summary in named
        for text in summary.warnings
    )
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
    )
