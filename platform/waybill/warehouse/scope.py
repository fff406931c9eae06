"""Gathers all that the rules need to decide the pending keys, a batch at a time, and shows it to dbt as four sources.

    scope.first_rows   each pending row that is the only one of its key, in a reading that no version has seen
    scope.known_rows   every delivered row of the other pending keys
    scope.facts        the published rows of those
    scope.siblings     with the last batch, the pending shipments' published rows of certain event types

A night, a backfill, a withdrawal, changed reference data and a changed rule differ only in which rows are pending.
Keys that share a hash come along together, and the rules tell them apart by their text.
"""

import json
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from waybill.core.progress import counting
from waybill.core.sqltext import identifier, literal
from waybill.warehouse import log, parquet, raw
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.key_index import KEY_HASH, Hashes, KeyIndex, Places, grouped
from waybill.warehouse.writer import Writer

ROWS_PER_MB = 2600
"""How many rows with history one batch may have, for each MiB of DuckDB's memory."""
_ROWS_IN_A_ROW_GROUP = 122_880
_A_DAY = timedelta(days=1)


class Span(NamedTuple):
    """A half-open range of event times, for one carrier and event type, or for any."""

    start: datetime
    end: datetime
    carrier_id: str | None = None
    event_type: str | None = None


@dataclass(frozen=True)
class Pending:
    readings: Sequence[int]
    """All their rows."""
    spans: Sequence[Span] = ()
    """The rows of other readings too, whose reference data has changed."""
    backfills: Sequence[Span] = ()
    sibling_types: Sequence[str] = ()


@dataclass(frozen=True)
class Batch:
    number: int
    is_last: bool


def batches(writer: Writer, pending: Pending) -> Iterator[Batch]:
    """There is at least one. Each key is in one, whose rows the sources show until the next is asked for."""
    scope, most = _Scope(writer, pending), max(int(writer.settings.warehouse.memory_limit_mb * ROWS_PER_MB), 1)
    groups, number = scope.groups(most), 0
    try:
        if scope.has_strays:
            scope.show_strays()
            yield Batch(number, False)
            number += 1
        for group in counting(groups, "Comparing batch"):
            hashes = scope.hashes(group)
            counts = scope.index.count(hashes)
            is_shared = counts > 1
            # A key belongs to the batch of its first pending row.
            is_due = is_shared.copy()
            is_due[is_shared] = ~scope.index.are_in(hashes[is_shared], scope.whole_before(group))
            weight = int(counts[is_due].sum()) + min(scope.seen_rows(group), int((~is_shared).sum()))
            bounds = np.linspace(0, len(hashes), min(max(-(-weight // most), 1), len(hashes) or 1) + 1, dtype=int)
            for first, end in pairwise(bounds):
                within = f"{KEY_HASH} between {hashes[first]} and {hashes[end - 1]}" if len(bounds) > 2 else "true"
                scope.show(group, within, *(hashes[first:end][among[first:end]] for among in (is_shared, is_due)))
                if (is_last := group is groups[-1] and end == len(hashes)) and pending.sibling_types:
                    scope.show_siblings(pending.sibling_types)
                yield Batch(number, is_last)
                number += 1
    finally:
        clear(writer.warehouse)


def clear(warehouse: Warehouse) -> None:
    events, facts = parquet.scan([], raw.columns(warehouse, "events")), parquet.scan([], log.fact_columns(warehouse))
    warehouse.execute(
        f"""
        create schema if not exists scope;
        create or replace table scope.shared (_key_hash ubigint);
        drop table if exists scope.keys;
        create or replace view scope.first_rows as from {events};
        create or replace view scope.known_rows as select *, true as _is_contested from {events};
        create or replace view scope.facts as from {facts};
        create or replace view scope.siblings as from {facts}
        """
    )


def _between(spans: Sequence[Span]) -> str:
    """A condition on the times of raw's rows, whose constants let DuckDB pass over files."""
    ranges = (f"event_timestamp >= {literal(span.start)} and event_timestamp < {literal(span.end)}" for span in spans)
    return " or ".join(f"({each})" for each in ranges) or "false"


def _within(warehouse: Warehouse, spans: Sequence[Span]) -> str:
    """A condition on raw's rows. The spans of reference data may be too many to be constants."""
    if not spans:
        return "false"
    warehouse.execute(
        "create or replace table scope.spans (_start, _end, _carrier, _event_type) as "
        "select unnest(?), unnest(?), unnest(?::varchar[]), unnest(?::varchar[])",
        *map(list, zip(*spans, strict=True)),
    )
    conditions = []
    for is_of_a_carrier in (True, False):
        if some := [span for span in spans if (span.carrier_id is not None) == is_of_a_carrier]:
            whole = Span(min(span.start for span in some), max(span.end for span in some))
            conditions.append(
                f"({_between([whole])} and exists (from scope.spans "
                f"where {'_carrier = carrier_id' if is_of_a_carrier else '_carrier is null'} "
                "and _start <= event_timestamp and event_timestamp < _end "
                "and coalesce(_event_type = event_type, true)))"
            )
    return " or ".join(conditions)


class _Scope:
    def __init__(self, writer: Writer, pending: Pending) -> None:
        self._writer, self._warehouse, self._folder = writer, writer.warehouse, writer.home.scratch / "scope"
        self.index = KeyIndex(writer.warehouse, writer.home).catch_up()
        self._columns = raw.columns(self._warehouse, "events")
        self._fact_columns = log.fact_columns(self._warehouse)
        self._seen = set(self._warehouse.column("select reading_id from published.readings"))
        self._whole = set(pending.readings)
        times = self._find_strays(pending.backfills)
        self.has_strays = bool(self._warehouse.value("select count(*) from strays"))
        conditions = {_within(self._warehouse, pending.spans), _between([*pending.backfills, *times])} - {"false"}
        self._is_in_a_span = " or ".join(sorted(conditions)) or "false"
        self._sizes = {file.reading_id: file.row_count for file in self.index.files if file.reading_id in self._whole}
        if self._is_in_a_span != "false":
            others = self._pending_rows([file for file in self.index.files if file.reading_id not in self._whole])
            self._sizes |= dict(self._warehouse.rows(f"select reading_id, count(*) from {others} group by all"))

    def _find_strays(self, backfilled: Sequence[Span]) -> list[Span]:
        """The facts of backfilled dates that no key would lead to: they have no row in raw, or share one with another.

        Those are kept in `strays`, to be removed. Returns the times that raw has for them, whose keys are then pending.
        """
        warehouse, home, mark = self._warehouse, self._writer.home, "hash(reading_id, line, shipment_id, event_type)"
        warehouse.execute(f"create or replace temporary table strays as from {parquet.scan([], self._fact_columns)}")
        if not backfilled:
            return []
        dates = min(span.start for span in backfilled) - _A_DAY, max(span.end for span in backfilled) + _A_DAY
        is_within, rows = _between(backfilled), raw.scan(self.index.files, self._columns)
        facts = f"(from {log.facts(warehouse, home, *(each.date() for each in dates))} where {is_within})"
        warehouse.execute(
            f"""
            create or replace temporary table marks as
            select _mark from (
                select {mark} as _mark, 1 as weight from {facts} union all
                select {mark}, -1 from {rows} where reason is null and ({is_within})
            )
            group by _mark having sum(weight) > 0
            """
        )
        if not warehouse.value("select count(*) from marks"):
            return []
        names = ", ".join(map(identifier, self._fact_columns))
        warehouse.execute(f"insert into strays select {names} from {facts} where {mark} in (from marks)")
        times = warehouse.column(
            f"select distinct event_timestamp from {rows} where reason is null and {mark} in (from marks) "
            f"and not ({is_within})"
        )
        return [Span(time, time + timedelta(microseconds=1)) for time in times]

    def show_strays(self) -> None:
        """In a batch of their own, which has no delivered rows."""
        clear(self._warehouse)
        self._warehouse.execute(
            "create or replace table scope.strays as from temp.strays;"
            "create or replace view scope.facts as from scope.strays"
        )

    def groups(self, most: int) -> list[list[raw.RowsFile]]:
        """The files that have pending rows. Those that no version has seen are mostly streamed, and weigh less."""
        files = [file for file in self.index.files if file.reading_id in self._sizes]
        sizes = [self._sizes[file.reading_id] // (1 if file.reading_id in self._seen else 2) for file in files]
        return grouped(files, sizes, most) or [[]]

    def whole_before(self, group: list[raw.RowsFile]) -> set[int]:
        return {reading for reading in self._whole if group and reading < group[0].reading_id}

    def seen_rows(self, group: list[raw.RowsFile]) -> int:
        return sum(self._sizes[file.reading_id] for file in group if file.reading_id in self._seen)

    def hashes(self, group: list[raw.RowsFile]) -> Hashes:
        found = self._warehouse.connection.execute(f"select {KEY_HASH} as _key_hash from {self._pending_rows(group)}")
        hashes = np.sort(np.asarray(found.fetchnumpy()["_key_hash"]))
        distinct: Hashes = hashes[np.append(hashes[1:] != hashes[:-1], True)[: len(hashes)]]
        return distinct

    def show(self, group: list[raw.RowsFile], within: str, shared: Hashes, due: Hashes) -> None:
        """`shared` are the hashes that several rows have, and `due` those of them that no earlier reading brought."""
        warehouse = self._warehouse
        clear(warehouse)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        with self._given(_key_hash=shared):
            warehouse.execute("insert into scope.shared from given")
        rivals = parquet.scan(self._fetch_rivals(self.index.places(due)), self._columns)

        is_taken = f"reading_id < {group[0].reading_id if group else 0} and ({self._is_in_a_span})"
        warehouse.execute(
            f"""
            create or replace table scope.keys as
            select {KEY_HASH} as _key_hash, count(*) filter (is_live) > 1 as _is_contested
            from {rivals} inner join (select reading_id, is_live from raw.reading_states) using (reading_id)
            group by all having count(*) filter ({is_taken}) = 0
            """
        )

        def alone(files: list[raw.RowsFile]) -> str:
            return f"from {self._pending_rows(files)} anti join scope.shared on _key_hash = {KEY_HASH} where {within}"

        seen = [file for file in group if file.reading_id in self._seen]
        warehouse.execute(
            f"""
            create or replace view scope.first_rows as {alone([f for f in group if f.reading_id not in self._seen])};
            create or replace view scope.known_rows as
            select * exclude (_key_hash) from {rivals} inner join scope.keys on _key_hash = {KEY_HASH}
            union all select *, false from ({alone(seen)})
            """
        )
        self._fetch_facts("facts", "scope.known_rows")

    def show_siblings(self, event_types: Sequence[str]) -> None:
        """Of the shipments that have money in a reading which no version has counted."""
        counted = self._warehouse.column("select reading_id from published.readings where is_live")
        new = self._pending_rows([file for file in self.index.files if file.reading_id in self._whole - {*counted}])
        found = self._warehouse.connection.execute(
            f"select distinct {KEY_HASH} as _key_hash from (select shipment_id from {new} "
            "where revenue != 0 or carrier_cost != 0) cross join (select unnest(?) as event_type)",
            [list(event_types)],
        )
        places = self.index.places(np.sort(np.asarray(found.fetchnumpy()["_key_hash"])))
        is_counted = np.array([file.reading_id in counted for file in self.index.files], np.bool_)
        places = places[is_counted[np.searchsorted(self.index.starts, places, "right") - 1]]
        self._fetch_facts("siblings", parquet.scan(self._fetch_rivals(places), self._columns))

    def _pending_rows(self, files: list[raw.RowsFile]) -> str:
        whole, partly = ([file for file in files if (file.reading_id in self._whole) == wanted] for wanted in (1, 0))
        return f"""(
            from {raw.scan(whole, self._columns)} where reason is null union all
            from {raw.scan(partly, self._columns)} where reason is null and ({self._is_in_a_span})
        )"""

    def _fetch_rivals(self, places: Places) -> Iterator[tuple[Path, str]]:
        """A large file is read by itself, so that DuckDB passes over each row group that has none of the rows."""
        index, columns = self.index, self._columns | {"file_row_number": "bigint"}
        starts, readings = np.array(index.starts), np.array([file.reading_id for file in index.files], np.int64)
        owners = np.searchsorted(starts, places, "right") - 1
        hit = np.unique(owners).tolist()
        for group in grouped(hit, [index.files[each].row_count for each in hit], _ROWS_IN_A_ROW_GROUP):
            cut = slice(*np.searchsorted(owners, [group[0], group[-1] + 1]))
            rows = raw.scan((index.files[each] for each in group), columns)
            with self._given(reading_id=readings[owners[cut]], file_row_number=places[cut] - starts[owners[cut]]):
                yield self._set_aside(f"{rows} semi join given using (reading_id, file_row_number)", self._columns)

    def _fetch_facts(self, name: str, delivered: str) -> None:
        """Those that came from these rows. The log is in the order of delivery, so the same holds for it."""
        warehouse, home = self._warehouse, self._writer.home
        warehouse.execute(
            f"create or replace temporary table origins as select reading_id, line from {delivered} "
            "where reading_id in (select reading_id from published.readings) order by all"
        )
        has_some = "exists (from (select distinct reading_id from origins) as wanted "
        has_some += "where wanted.reading_id between first_reading_id and last_reading_id)"
        found = warehouse.rows(
            "select name, row_count, first_reading_id, last_reading_id from published.files "
            f"where kind = 'added' and {has_some} order by name"
        )
        columns, added = self._fact_columns, []
        for group in grouped(found, [file[1] for file in found], _ROWS_IN_A_ROW_GROUP):
            rows = log.side(warehouse, home, "added", f"name in ({', '.join(literal(file[0]) for file in group)})")
            span = f"{min(file[2] for file in group)} and {max(file[3] for file in group)}"
            wanted = f"(from origins where reading_id between {span})"
            added.append(self._set_aside(f"{rows} semi join {wanted} using (reading_id, line)", columns))
        warehouse.execute(
            f"""
            create or replace table scope.removed_{name} as
            select {log.ORIGIN} from {log.side(warehouse, home, "removed", has_some)}
            semi join origins using (reading_id, line)
            union all select {log.ORIGIN} from temp.strays;
            create or replace view scope.{name} as
            from {parquet.scan(added, columns)} anti join scope.removed_{name} using ({log.ORIGIN})
            """
        )

    def _set_aside(self, rows: str, columns: parquet.Columns) -> tuple[Path, str]:
        """In a file, for `parquet.scan`: that is written in half the time of a table."""
        file = self._folder / f"{uuid.uuid4().hex}.parquet"
        parquet.write(self._warehouse, f"select {', '.join(map(identifier, columns))} from {rows}", file)
        return file, json.dumps(columns)

    @contextmanager
    def _given(self, **columns: Hashes | Places) -> Iterator[None]:
        self._warehouse.connection.register("given", columns)
        try:
            yield
        finally:
            self._warehouse.connection.unregister("given")
