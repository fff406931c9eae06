"""Read Parquet. Its values become text like any other file's, so one set of rules types them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import file_to_read, identifier
from waybill.landing.formats import limits
from waybill.landing.formats.containers.unpacking import check_unpacked_size
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import Grid, filled_sql, guarded_sql, marked_sql, sample_of
from waybill.landing.formats.headers import match_header
from waybill.landing.formats.wording import check_width, shown

EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
NOT_THE_FILES_FAULT = (duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException)


class ParquetFile:
    """The file's columns, which a query knows as c0, c1 and so on, whatever their names."""

    def __init__(self, con: duckdb.DuckDBPyConnection, path: Path, limit_bytes: int) -> None:
        file = file_to_read(path)
        schema = _top_level(con.execute(f"select name, type, num_children from parquet_schema({file})").fetchall())
        self.names = [name for name, _ in schema]
        self.is_utc = [stored == "INT96" for _, stored in schema]
        check_width(len(self.names))
        [(self.row_count, unpacked_bytes)] = con.execute(
            f"""select (select sum(num_rows) from parquet_file_metadata({file})),
                (select sum(greatest(total_uncompressed_size, num_values)) from parquet_metadata({file}))"""
        ).fetchall()
        if self.row_count > limits.PARQUET_ROWS:
            raise FileRefusedError(f"it has more rows than the limit of {limits.PARQUET_ROWS:,}. Split it.")
        packed_bytes = path.stat().st_size
        check_unpacked_size(packed_bytes, unpacked_bytes or 0, limit_bytes)
        aliases = ", ".join(f"c{position}" for position in range(len(self.names)))
        self.scan = f"read_parquet({file}, hive_partitioning = false) as file({aliases})"
        self.types = [str(column[1]) for column in con.execute(f"from {self.scan} limit 0").description]
        # A dictionary stores a text once however many rows have it, so only the rows tell what it unpacks to.
        lengths = {"VARCHAR": "strlen", "BLOB": "octet_length"}
        if sums := [f"coalesce(sum({lengths[t]}(c{p})), 0)" for p, t in enumerate(self.types) if t in lengths]:
            [text_bytes] = con.execute(f"select {', '.join(sums)} from {self.scan}").fetchall()
            check_unpacked_size(packed_bytes, sum(text_bytes), limit_bytes)

    def text_sql(self, position: int) -> str:
        cell, sql_type = f"c{position}", self.types[position]
        if sql_type == "BLOB":
            return f"coalesce(try(decode({cell})), {cell}::varchar)"
        if sql_type in EXACT_BELOW:
            # pandas stores a column of whole numbers with a gap as floats, and the gap as NaN.
            whole = f"{cell} = trunc({cell}) and abs({cell}) < {EXACT_BELOW[sql_type]}"
            return (
                f"case when isnan({cell}) then null when {whole} then {cell}::bigint::varchar else {cell}::varchar end"
            )
        # Spark, Hive and their kin store times as INT96, which has no way to say that they are UTC.
        return f"{cell}::varchar || 'Z'" if self.is_utc[position] else f"{cell}::varchar"


def read_parquet(con: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions) -> Grid:
    file = ParquetFile(con, path, limits.UNPACKED_BYTES)
    header = match_header(file.names, options)
    cells: list[str] = []
    faults: list[str] = []
    for cell in header.cells:
        value, sql_type, text = f"c{cell.position}", file.types[cell.position], file.text_sql(cell.position)
        flaws = []
        if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "UNION")):
            if cell.label in header.positions and not cell.is_declared:
                name = shown(header.names[cell.position])
                raise FileRefusedError(f"its column {name} holds lists or records, not single values. Export it flat.")
            text = f"to_json({value})::varchar"
        elif cell.is_number and sql_type.startswith(("DECIMAL", *EXACT_BELOW)):
            text = marked_sql(text)
        elif cell.label.endswith("_id") and sql_type in EXACT_BELOW:
            is_rounded = f"not isnan({value}) and abs({value}) >= {EXACT_BELOW[sql_type]}"
            flaws.append((is_rounded, "is stored as a number too long to be exact"))
        elif sql_type == "BLOB":
            flaws.append((f"{value} is not null and try(decode({value})) is null", "has a byte that is not UTF-8 text"))
        cells.append(guarded_sql(cell, text, flaws, faults))
    fault = f"case {' '.join(faults)} end" if faults else "null::varchar"
    filled = filled_sql([file.text_sql(position) for position in range(len(file.names))])
    columns, rows = f"file_row_number + 1 as line, {fault} as fault{''.join(cells)}", f"from {file.scan} where {filled}"
    sample = sample_of(con, f"select {columns} {rows}", header)
    typed = {name: place for name, place in header.positions.items() if not file.is_utc[place]}
    columns += "".join(f", c{place} as {identifier(f'n_{name}')}" for name, place in typed.items())
    select, stored = f"select {columns} {rows}", {name: file.types[place] for name, place in typed.items()}
    return Grid(select, header, sample, point_is_usual=True, form={"format": "Parquet"}, stored=stored)


@contextmanager
def refusing_damage(con: duckdb.DuckDBPyConnection, path: Path) -> Iterator[None]:
    """Damage shows only once its page is read. An error is the file's if reading it alone fails too."""
    try:
        yield
    except (duckdb.Error, UnicodeError):
        try:
            file = ParquetFile(con, path, limits.UNPACKED_BYTES)
            con.execute(f"select max(hash(columns(*)::varchar)) from {file.scan}").fetchall()
        except (duckdb.Error, UnicodeError) as error:
            if not isinstance(error, NOT_THE_FILES_FAULT):
                raise FileRefusedError(_cause(con, path, str(error))) from error
        raise


def _cause(con: duckdb.DuckDBPyConnection, path: Path, said: str) -> str:
    is_encrypted = "encrypt" in said.lower().replace(str(path).lower(), "")
    with suppress(duckdb.Error, UnicodeError):
        about = f"select encryption_algorithm from parquet_file_metadata({file_to_read(path)})"
        is_encrypted = is_encrypted or bool(con.execute(about).fetchall()[0][0])
    if is_encrypted:
        return "its Parquet data is encrypted. Ask for it without encryption."
    if lack := re.search(r"[^:\n]*(?:only supported|not supported|unsupported|not implemented)[^:\n]*", said, re.I):
        return (
            f"it uses a feature of Parquet that DuckDB lacks: {lack[0].strip()[:200].rstrip('.')}. "
            "Ask for it with the usual encodings and compression, or as CSV."
        )
    return "its Parquet data is damaged or cut short. Ask for the file again."


def _top_level(schema: list[tuple[str, str, int | None]]) -> list[tuple[str, str]]:
    """Each column's name and stored type. DuckDB would rename those that differ only in case."""
    names, nested = [], 0
    for name, stored, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append((name, stored))
        nested += children or 0
    return names
