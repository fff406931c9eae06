"""Read Parquet. Its values become text like any other file's, so one set of rules types them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from waybill.errors import FileRefusedError
from waybill.feeds import FEEDS, MONEY
from waybill.reading import limits
from waybill.reading.contract import ReadOptions
from waybill.reading.grid import NUMBER_MARK, SAMPLE_ROWS, Grid
from waybill.reading.headers import match_header
from waybill.reading.text import BLANKS
from waybill.reading.wording import check_width, shown
from waybill.sqltext import file_to_read, literal

EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
NOT_THE_FILES_FAULT = (duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException)


class ParquetFile:
    """The file's columns, which a query knows as c0, c1 and so on, whatever their names."""

    def __init__(self, con: duckdb.DuckDBPyConnection, path: Path) -> None:
        file = file_to_read(path)
        self.names = _top_level_names(con.execute(f"select name, num_children from parquet_schema({file})").fetchall())
        check_width(len(self.names))
        [(self.row_count, self.unpacked_bytes)] = con.execute(
            f"""select (select sum(num_rows) from parquet_file_metadata({file})),
                (select coalesce(sum(total_uncompressed_size), 0) from parquet_metadata({file}))"""
        ).fetchall()
        if self.row_count > limits.PARQUET_ROWS:
            raise FileRefusedError(f"it has more rows than the limit of {limits.PARQUET_ROWS:,}. Split it.")
        aliases = ", ".join(f"c{position}" for position in range(len(self.names)))
        self.scan = f"read_parquet({file}, hive_partitioning = false) as file({aliases})"
        self.types = [str(column[1]) for column in con.execute(f"from {self.scan} limit 0").description]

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
        return f"{cell}::varchar"


def read_parquet(con: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions) -> Grid:
    file = ParquetFile(con, path)
    if file.unpacked_bytes > limits.UNPACKED_BYTES:
        limit = limits.size_text(limits.UNPACKED_BYTES)
        raise FileRefusedError(f"it unpacks to more than the limit of {limit}. Split it.")
    header = match_header(file.names, options)
    money = {column.name for column in FEEDS[options.feed] if column.sql_type == MONEY}
    cells, faults = [], []
    for column, position in header.positions.items():
        sql_type, text = file.types[position], file.text_sql(position)
        if sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP", "UNION")):
            name = shown(header.names[position])
            raise FileRefusedError(f"its column {name} holds lists or records, not single values. Export it flat.")
        if column in money and sql_type.startswith(("DECIMAL", *EXACT_BELOW)):
            text = f"case when contains({text}, 'e') then {text} else {text} || '{NUMBER_MARK}' end"
        elif column.endswith("_id") and sql_type in EXACT_BELOW:
            rounded = literal(f"{column} is stored as a number too long to be exact")
            faults.append(f"when not isnan(c{position}) and abs(c{position}) >= {EXACT_BELOW[sql_type]} then {rounded}")
        elif sql_type == "BLOB":
            not_text = literal(f"{column} has a byte that is not UTF-8 text")
            faults.append(f"when c{position} is not null and try(decode(c{position})) is null then {not_text}")
        cells.append(f", {text} as {column}")
    fault = f"case {' '.join(faults)} end" if faults else "null::varchar"
    everything = ", ".join(file.text_sql(position) for position in range(len(file.names)))
    filled = f"case when c0::varchar between '!' and 'M' then true else trim(concat({everything}), {literal(BLANKS)}) <> '' end"
    select = f"select file_row_number + 1 as line, {fault} as fault{''.join(cells)} from {file.scan} where {filled}"
    sample = [
        {column: text or "" for column, text in zip(header.positions, row[2:], strict=True)}
        for row in con.execute(f"{select} limit {SAMPLE_ROWS}").fetchall()
    ]
    return Grid(select, header, sample, point_is_usual=True, form={"format": "Parquet"})


@contextmanager
def refusing_damage(con: duckdb.DuckDBPyConnection, path: Path) -> Iterator[None]:
    """Damage shows only once its page is read. An error is the file's if reading it alone fails too."""
    try:
        yield
    except duckdb.Error:
        try:
            con.execute(f"select max(hash(columns(*)::varchar)) from read_parquet({file_to_read(path)})").fetchall()
        except (duckdb.Error, UnicodeError) as error:
            if not isinstance(error, NOT_THE_FILES_FAULT):
                raise FileRefusedError("its Parquet data is damaged or cut short. Ask for the file again.") from error
        raise


def _top_level_names(schema: list[tuple[str, int | None]]) -> list[str]:
    """The names as the file has them: DuckDB renames those that differ only in case."""
    names, nested = [], 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names
