"""Read JSON Lines: one object to a line, its keys for columns. DuckDB parses each line."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import duckdb

from waybill.core.errors import FileRefusedError
from waybill.core.sqltext import literal
from waybill.landing.formats import limits
from waybill.landing.formats.containers.text import BLANKS, Text
from waybill.landing.formats.contract import ReadOptions
from waybill.landing.formats.grid import NUMBER_MARK, Grid, guarded_sql, sample_of
from waybill.landing.formats.headers import Cell, match_header
from waybill.landing.formats.tables.parts import Parts
from waybill.landing.formats.wording import check_width

COMMENT_LINES = r"(?:(?:#|//|```)[^\r\n]*+\s*+)*+"
STARTS_AN_OBJECT = re.compile(COMMENT_LINES + r"""\{\s*(?:\}\s*(?:\n|\r|\Z)|"(?:[^"\\\n]|\\.)*"\s*:)""")
NOT_JSON_LINES = "Export it as JSON Lines, with one whole object to a line."

STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
STRING_OR_BRACKET = re.compile(STRING + rb"|([][{}])")
STRING_OR_LONG_NUMBER = re.compile(STRING + rb"|(?<![\d.eE+-])(-?(?=[\d.]{17})\d++\.\d++)(?![eE])")
DIGITS_AS_ZERO = bytes.maketrans(b"123456789.", b"0" * 10)
QUOTED_NUMBER = r'"\u0001'
"""Opens a number that was put in quotes here."""
END = b"\x01"
"""No JSON text holds it, so DuckDB's CSV scan can take each line as one cell."""


def is_json(text: Text) -> bool:
    return bool(STARTS_AN_OBJECT.match(text.head))


def checked_blocks(text: Text) -> Iterator[tuple[int, bytes]]:
    """Each block with its first line, once it is known not to be nested too deep."""
    line = 1
    for block in text.blocks():
        line_count = block.count(b"\n")
        if b"[" in block or block.count(b"{") - block.count(b"\n{") > 1:
            for number, row in enumerate(block.split(b"\n"), line):
                if row.count(b"{") + row.count(b"[") > limits.JSON_DEPTH and _depth(row) > limits.JSON_DEPTH:
                    raise FileRefusedError(
                        f"line {number} is nested deeper than the limit of {limits.JSON_DEPTH} levels. Export it flat."
                    )
        yield line, block
        line += line_count


def read_json_lines(con: duckdb.DuckDBPyConnection, text: Text, options: ReadOptions, scratch: Path) -> Grid:
    with Parts(scratch, text.path.stat().st_size, 2, END.decode(), "") as parts:
        for line, block in checked_blocks(text):
            block = _with_long_numbers_quoted(block).replace(END, b"\x02").replace(b"\0", b"\x02")
            parts.add(block.replace(b"\n\xef\xbb\xbf", b"\n").replace(b"\n", END + b"\n"), line)
    filled = f"case when c0 like '{{%' then true else trim(c0, {literal(BLANKS)}) <> '' end"
    lines = " union all ".join(f"select line, c0 from ({part}) where {filled}" for part in parts.selects())
    keys = _keys(con, lines)
    if not keys:
        raise FileRefusedError(f"none of its lines is a whole JSON object with keys. {NOT_JSON_LINES}")
    # A setting may name a field of a nested object by its path.
    paths = {key: [key] for key in keys}
    for name in (*options.source.columns.values(), *options.inputs):
        if name.partition(".")[0] in keys:
            paths.setdefault(name, name.split("."))
    names = list(paths)
    header = match_header(names, options)

    used = [names[cell.position] for cell in header.cells]
    pointers = ["".join("/" + key.replace("~", "~0").replace("/", "~1") for key in paths[name]) for name in used]
    faults = ["when found is null or ltrim(c0, ' \t') not like '{%' then 'the line is not a whole JSON object'"]
    cells = []
    for index, (cell, key) in enumerate(zip(header.cells, used, strict=True), 1):
        count = f"len(list_filter(try(json_keys(c0)), lambda key: key = {literal(key)}))"
        flaws = [(f"{count} > 1", "is given twice")] if keys.get(key) else []
        if cell.label in header.positions:
            flaws.append((f"(v{index} like '{{%' or v{index} like '[%')", "is a list or an object"))
        cells.append(guarded_sql(cell, _text_sql(f"v{index}", cell), flaws, faults))
    found = f"try(json_extract(c0, [{', '.join(map(literal, pointers or ['']))}]))"
    values = "".join(f", found[{index}]::varchar as v{index}" for index in range(1, len(used) + 1))
    select = (
        f"select line, case {' '.join(faults)} end as fault{''.join(cells)} "
        f"from (select *{values} from (select *, {found} as found from ({lines})))"
    )
    form = {"format": "JSON Lines", "encoding": text.encoding}
    return Grid(select, header, sample_of(con, select, header), True, form, is_split=len(parts) > 1)


def _keys(con: duckdb.DuckDBPyConnection, lines: str) -> dict[str, bool]:
    """Every key in the file, in order of appearance, and whether some object has it twice."""
    rows = con.execute(
        f"""with shapes as (
            select try(json_keys(c0)) as keys, min(line) as line from ({lines}) group by all
        ),
        by_shape as (
            select key, line, min(position) as position, count(*) > 1 as is_repeated
            from (select line, unnest(keys) as key, generate_subscripts(keys, 1) as position from shapes)
            group by all
        )
        select key, bool_or(is_repeated) from by_shape
        group by key order by min((line, position)) limit {limits.COLUMNS + 1}"""
    ).fetchall()
    check_width(len(rows))
    return dict(rows)


def _text_sql(value: str, cell: Cell) -> str:
    """The text of a JSON value. pandas writes whole numbers with a gap among them as `7.0`, and the gap as NaN."""
    quoted = f"{value}[{len(QUOTED_NUMBER) + 1}:-2]"
    escaped = (
        f"case when starts_with({value}, '{QUOTED_NUMBER}') then {_number_sql(quoted, cell)} else {value} ->> '$' end"
    )
    return (
        f"""case when {value} like '"%' then """
        f"case when contains({value}, '\\') then {escaped} else nullif({value}[2:-2], '') end "
        f"when {value} not in ('null', 'NaN') then {_number_sql(value, cell)} end"
    )


def _number_sql(number: str, cell: Cell) -> str:
    if cell.label.endswith("_id"):
        return number
    if cell.is_number:
        has_bare_fraction = f"contains({number}, '.') and not contains({number}, 'e')"
        return f"case when {has_bare_fraction} then {number} || '{NUMBER_MARK}' else {number} end"
    return f"case when {number} like '%.0' then {number}[:-3] else {number} end"


def _with_long_numbers_quoted(block: bytes) -> bytes:
    """DuckDB would take a number of more than 15 digits through a float, and change it."""
    if b":" + b"0" * 17 not in block.translate(DIGITS_AS_ZERO, b" \t-"):
        return block
    start = QUOTED_NUMBER.encode()
    return STRING_OR_LONG_NUMBER.sub(lambda match: start + match[1] + b'"' if match[1] else match[0], block)


def _depth(row: bytes) -> int:
    brackets = filter(None, STRING_OR_BRACKET.findall(row))
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)
