"""Copies a few rows out of a long history, reading as little else as DuckDB can.

DuckDB turns a join on one column into an exact filter, and then unpacks only the pages that have a wanted row. With
two columns it unpacks nearly all. So each reading that is large enough is asked for by itself.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from waybill.core.home import Home
from waybill.core.sqltext import file_to_read, identifier
from waybill.warehouse import log, parquet, raw
from waybill.warehouse.connection import Warehouse, setting
from waybill.warehouse.key_index import KeyIndex, grouped
from waybill.warehouse.keys import Flags, Places

ROWS_IN_A_ROW_GROUP = 122_880
_SELECTS_AT_ONCE = 64


def folder(home: Home) -> Path:
    return home.scratch / "scope"


def delivered_rows(warehouse: Warehouse, home: Home, index: KeyIndex, places: Places, is_contested: Flags) -> str:
    """Those at these places, with `_is_contested`, to follow FROM."""
    columns = index.columns | {"_is_contested": "boolean"}
    if not len(places):
        return parquet.scan([], columns)
    places, flags = np.divmod(np.sort(2 * places + is_contested), 2)
    owners = index.owners(places)
    given = {
        "reading_id": np.array([file.reading_id for file in index.files], np.int64)[owners],
        "file_row_number": places - np.array(index.starts)[owners],
        "_is_contested": flags == 1,
    }
    warehouse.connection.register("given", given)
    try:
        warehouse.execute("create or replace temporary table places as from given")
    finally:
        warehouse.connection.unregister("given")
    hit = [index.files[each] for each in np.flatnonzero(np.bincount(owners))]
    selects = [
        f"{raw.scan(files, index.columns | {'file_row_number': 'bigint'})} inner join "
        + _wanted("temp.places", [file.reading_id for file in files], "file_row_number")
        for files in grouped(hit, [file.row_count for file in hit], ROWS_IN_A_ROW_GROUP)
    ]
    rows = _set_aside(warehouse, home, selects, columns)
    warehouse.execute("drop table temp.places")
    return rows


def show_facts(warehouse: Warehouse, home: Home, name: str, delivered: str) -> None:
    """As a view in `scope`, those that came from these rows, but for `temp.strays`."""
    warehouse.execute(
        f"create or replace temporary table origins as select reading_id, line from {delivered} "
        "where reading_id in (select reading_id from published.readings)"
    )
    has_some = "exists (from (select distinct reading_id from origins) as wanted "
    has_some += "where wanted.reading_id between first_reading_id and last_reading_id)"
    found = warehouse.rows(
        """
        select name, columns, row_count, list(reading_id)
        from published.files inner join (select distinct reading_id from origins)
            on reading_id between first_reading_id and last_reading_id
        where kind = 'added' group by all order by name
        """
    )
    bulk = _filling_a_row_group(
        warehouse, [home.published / each[0] for each in found if each[2] >= ROWS_IN_A_ROW_GROUP]
    )
    selects, logged, dense = [], log.columns(warehouse), _mark_dense(warehouse, name)
    names, in_place = ", ".join(map(identifier, log.fact_columns(warehouse))), []
    for group in grouped(found, [each[2] for each in found], ROWS_IN_A_ROW_GROUP):
        files = [(home.published / each[0], each[1]) for each in group]
        wanted = {reading for each in group for reading in each[3]}
        in_place += [
            f"select {names} from {parquet.scan(files, logged)} {dense[reading]} and sign = 1"
            for reading in sorted(wanted & dense.keys())
        ]
        wanted -= dense.keys()
        apart = wanted & bulk[str(files[0][0])]
        selects += [
            f"(from {parquet.scan(files, logged)} where sign = 1 and {_of(readings)}) "
            f"semi join {_wanted('origins', readings, 'line')}"
            for readings in (*({each} for each in sorted(apart)), wanted - apart)
            if readings
        ]
    # Many selects read the same large file. Only here, since elsewhere a file may be written again under its name.
    with setting(warehouse.connection, "parquet_metadata_cache", "true"):
        copied = _set_aside(warehouse, home, selects, log.fact_columns(warehouse))
    added = f"({' union all '.join([f'from {copied}', *in_place])})"
    warehouse.execute(
        f"""
        create or replace table scope.removed_{name} as
        select {log.ORIGIN} from {log.side(warehouse, home, "removed", has_some)}
        semi join origins using (reading_id, line)
        union all select {log.ORIGIN} from temp.strays;
        create or replace view scope.{name} as from {added} anti join scope.removed_{name} using ({log.ORIGIN});
        drop table origins
        """
    )


def _mark_dense(warehouse: Warehouse, name: str) -> dict[int, str]:
    """For each reading of which most of a long stretch is wanted, a join and a filter that are quicker than a copy."""
    stretches = warehouse.rows(
        "select reading_id, min(line), max(line) from origins group by reading_id "
        f"having count(*) >= greatest({ROWS_IN_A_ROW_GROUP}, (max(line) - min(line)) / 2)"
    )
    found, marks = {}, f"scope.lines_of_{name}"
    if stretches:
        warehouse.execute(f"create or replace table {marks} (reading_id bigint, _bits bit)")
    for reading, low, high in stretches:
        bits, is_within = f"bitstring_agg(line, {low}, {high})", f"line between {low} and {high}"
        warehouse.execute(f"insert into {marks} select {reading}, {bits} from origins where {_of([reading])}")
        found[reading] = (
            f"inner join {marks} using (reading_id) where {_of([reading])} and {is_within} "
            f"and case when {is_within} then get_bit(_bits, (line - {low})::integer) end = 1"
        )
    return found


def _filling_a_row_group(warehouse: Warehouse, files: Sequence[Path]) -> dict[str, set[int]]:
    """Those readings, for each of these files of the log."""
    found = defaultdict(set)
    if listed := ", ".join(map(file_to_read, files)):
        for file, reading_id in warehouse.rows(
            f"select distinct file_name, stats_min_value from parquet_metadata([{listed}]) "
            "where path_in_schema = 'reading_id' and stats_min_value = stats_max_value"
        ):
            found[file].add(int(reading_id))
    return found


def _wanted(table: str, readings: Collection[int], column: str) -> str:
    """The other side of a join to rows that are all of these readings."""
    if len(readings) == 1:
        return f"(select * exclude (reading_id) from {table} where {_of(readings)}) using ({column})"
    return f"(from {table} where {_of(readings)}) using (reading_id, {column})"


def _of(readings: Collection[int]) -> str:
    return f"reading_id in ({', '.join(map(str, sorted(readings)))})"


def _set_aside(warehouse: Warehouse, home: Home, selects: Sequence[str], columns: parquet.Columns) -> str:
    """In files, which are written in half the time of a table."""
    names, files = ", ".join(map(identifier, columns)), []
    for first in range(0, len(selects), _SELECTS_AT_ONCE):
        files.append(folder(home) / f"{uuid.uuid4().hex}.parquet")
        some = (f"select {names} from {rows}" for rows in selects[first : first + _SELECTS_AT_ONCE])
        parquet.write(warehouse, " union all ".join(some), files[-1])
    return parquet.scan(((file, json.dumps(columns)) for file in files), columns)
