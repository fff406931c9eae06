"""Works out some rows of the view `parcels` from their own facts alone, to follow it from one version to another.

An id stands here for all that a bill could take it for, since a change to one of them can move a bill to another.
"""

from pathlib import Path

import numpy as np

from waybill.core.home import Home
from waybill.warehouse import log, parquet, raw
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.key_index import KeyIndex
from waybill.warehouse.keys import FAMILY_HASH, families_of

_LOOSE_ID = "ltrim(right(replace(replace(upper(shipment_id), ' ', ''), '-', ''), 18), '0')"
"""Ids that have one `match_key` in dbt's SQL must have one of these."""
_LEAST_ROWS_PASSED_OVER = 100_000
"""About a row group. To leave out fewer is not worth a scan of its own."""


def has_pieces(reader: Warehouse) -> bool:
    """Pieces share a bill, whatever their ids, so nothing here can follow them."""
    return "lead_shipment_id" in reader.column("describe main.fct_shipments")


def id_of(*readers: Warehouse) -> str:
    """SQL for a row's id."""
    return _LOOSE_ID if any(each.rows("from finance.cost_files limit 1") for each in readers) else "shipment_id"


def changed_ids(id_sql: str, since_version: int) -> str:
    """A query for each id whose facts have changed since. Bills make no version, and are not among them."""
    is_new = f"version > {since_version} and cause != 'carrier_change'"
    return f"select distinct {id_sql} as id from published.change_log where {is_new}"


def bills_by_id() -> str:
    """A query for each id that is billed, with a stamp of its lines."""
    return f"""
        select {_LOOSE_ID} as id, sum(hash(hash(each)))::varchar as stamp from main.invoice_lines as each
        where shipment_id is not null group by 1
        union all
        select {_LOOSE_ID}, sum(hash(hash(lines)))::varchar from (
            select unnest([parcel_id, shipment_id]) as shipment_id, invoice_id from finance.renamed_shipments
        )
        inner join (select invoice_id, hash(each) as lines from main.invoice_lines as each) using (invoice_id)
        group by 1
    """


def logged(reader: Warehouse, home: Home, id_sql: str, ids: str) -> str:
    """A query for the change log's rows of the ids that another gives."""
    places = _places(reader, home, ids) if id_sql == "shipment_id" else None
    if places is None:
        return f"from published.change_log where {id_sql} in ({ids})"
    scans = [f"from {log.side(reader, home, 'removed')}"]
    for readings, lines in places:
        may_have = (
            f"exists (from unnest({readings}) as wanted(id) where id between first_reading_id and last_reading_id)"
        )
        among = f"reading_id in ({', '.join(map(str, readings))})"
        scans.append(f"from {log.side(reader, home, 'added', may_have)} where {among} and {lines}")
    return f"from ({' union all '.join(scans)}) where shipment_id in ({ids})"


def of_ids(reader: Warehouse, id_sql: str, ids: str, logged_rows: Path) -> str:
    """A query for the reader's parcels of those ids. The file has what `logged` gave, on this or a later version."""
    version = reader.value("select max(version) from published.versions")
    added, removed = (
        f"(from {parquet.read([logged_rows])} where sign = {sign} and version <= {version})" for sign in (1, -1)
    )
    facts = _view_on(reader, "fct_shipments", {"published.added_rows": added, "published.removed_rows": removed})
    renamed = "select invoice_id from finance.renamed_shipments"
    lines = f"(from main.invoice_lines where {id_sql} in ({ids}) or invoice_id in ({renamed}))"
    parcels = _view_on(reader, "all_parcels", {"main.fct_shipments": "their_facts", "main.invoice_lines": lines})
    return f"with their_facts as materialized ({facts}\n) from ({parcels}\n)"


def _view_on(reader: Warehouse, name: str, instead: dict[str, str]) -> str:
    query: str = reader.value("select query from published.definitions where name = ? and not is_own", name)
    for relation, rows in instead.items():
        quoted = '"{}"."{}"'.format(*relation.split("."))
        assert quoted in query, f"{name} no longer reads {relation}"
        query = query.replace(quoted, rows)
    return query


def _places(reader: Warehouse, home: Home, ids: str) -> list[tuple[list[int], str]] | None:
    """The readings that have the ids, with conditions on `line`. None where a load has changed the index since."""
    try:
        index = KeyIndex(reader, home)
        listed = set(reader.column("select distinct reading_id from raw.contents"))
        if not index.is_whole() or any(file.row_count and file.reading_id not in listed for file in index.files):
            return None
        types = reader.column("select distinct event_type from raw.contents where event_type is not null")
        hashing = f"select {FAMILY_HASH} as family from (select id as shipment_id, ? as event_type from ({ids}))"
        found = [np.empty(0, np.int64)]
        for event_type in types:
            hashes = np.asarray(reader.connection.execute(hashing, [event_type]).fetchnumpy()["family"])
            found.append(index.keys(families_of(np.sort(hashes))).places)
        places = np.sort(np.concatenate(found))
    except OSError:
        return None
    whole, spans, cuts = [], [], np.searchsorted(places, index.starts)
    for file, start, first, end in zip(index.files, index.starts, cuts, cuts[1:], strict=False):
        if first == end:
            continue
        low, high = places[first] - start, places[end - 1] - start
        if file.row_count - (high - low) < _LEAST_ROWS_PASSED_OVER:
            whole.append(file.reading_id)
            continue
        rows = raw.scan([file], {"line": "bigint", "file_row_number": "bigint"})
        [lines] = reader.rows(f"select min(line), max(line) from {rows} where file_row_number between {low} and {high}")
        spans.append(([file.reading_id], "line between {} and {}".format(*lines)))
    return [(whole, "true"), *spans] if whole else spans
