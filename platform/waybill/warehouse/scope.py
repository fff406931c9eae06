"""Gathers all that the rules need to decide the pending keys, a batch at a time, and shows it to dbt as five sources.

    scope.first_rows   each row that is its key's only one but for repeats, in a reading that no version has seen
    scope.resent_rows  each pending row that only repeats the others of its key: see `resent`
    scope.known_rows   every delivered row of the other pending keys
    scope.facts        the published rows of those
    scope.siblings     with the last batch, the pending shipments' published rows of certain event types

A night, a backfill, a withdrawal, changed reference data and a changed rule differ only in which rows are pending.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import compress
from typing import NamedTuple

import numpy as np

from waybill.core.progress import counting
from waybill.core.sqltext import identifier, literal
from waybill.warehouse import fetching, log, parquet, raw, resent
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.key_index import ROWS_AT_ONCE, KeyIndex, grouped
from waybill.warehouse.keys import FAMILY_HASH, Keys, Places
from waybill.warehouse.writer import Writer

ROWS_PER_MB = 2600
"""How many rows with history one batch may have, for each MiB of DuckDB's memory."""
_WEIGHT_OF_A_RESTATED_ROW = 6
"""Most rows that reference data makes pending do change, and are then sorted beside their facts."""
_OF_A_RESENT_ROW = "reading_id, event_timestamp, carrier_id"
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


class _Part(NamedTuple):
    """The rows of one batch."""

    alone: Places
    shared: Keys
    resent: Places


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
            parts = scope.take(group, most)
            for part in parts:
                scope.show(part)
                if (is_last := group is groups[-1] and part is parts[-1]) and pending.sibling_types:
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
        create or replace view scope.resent_rows as select {_OF_A_RESENT_ROW} from {events};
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


def _unmatched(warehouse: Warehouse, mark: str, rows: str, among: str) -> list[int]:
    """The marks of `rows` that come twice, or are not among the others. A mark is odd.

    The others' are made one less, and so sort just before their match. numpy sorts many times faster than DuckDB joins.
    """
    query = f"select {mark} as mark from {rows} union all select {mark} - 1 from {among} union all select 0::ubigint"
    marks = np.asarray(warehouse.connection.execute(query).fetchnumpy()["mark"])
    marks.sort()
    found: list[int] = marks[1:][(marks[1:].astype(np.uint8) & 1 == 1) & (np.diff(marks) != 1)].tolist()
    return found


class _Scope:
    def __init__(self, writer: Writer, pending: Pending) -> None:
        self._warehouse, self._home = writer.warehouse, writer.home
        self.index = KeyIndex(writer.warehouse, writer.home, writer.settings).catch_up()
        self._columns = self.index.columns
        self._fact_columns = log.fact_columns(self._warehouse)
        self._is_seen = self.index.readings("select reading_id from published.readings")
        self._whole = set(pending.readings)
        self._seen_weight = _WEIGHT_OF_A_RESTATED_ROW if pending.spans else 1
        times = self._find_strays(pending.backfills)
        self.has_strays = bool(self._warehouse.value("select count(*) from strays"))
        conditions = {_within(self._warehouse, pending.spans), _between([*pending.backfills, *times])} - {"false"}
        self._is_pending = np.zeros(self.index.starts[-1], np.bool_)
        """Of each place, until a batch takes it."""
        self._sizes = self._mark_pending(" or ".join(sorted(conditions)))

    def _mark_pending(self, is_in_a_span: str) -> Places:
        """Returns how many rows that is of each file."""
        index, sizes = self.index, np.zeros(len(self.index.files), np.int64)
        starts = {file.reading_id: start for file, start in zip(index.files, index.starts, strict=False)}
        others = [file for file in index.files if file.reading_id not in self._whole and is_in_a_span]
        for group in grouped(others, [file.row_count for file in others], ROWS_AT_ONCE):
            found = self._warehouse.connection.execute(
                f"""
                select _first_place + file_row_number as place
                from (
                    from {raw.scan(group, self._columns | {"file_row_number": "bigint"})}
                    where reason is null and ({is_in_a_span})
                )
                inner join (select unnest(?) as reading_id, unnest(?) as _first_place) using (reading_id)
                """,
                [[file.reading_id for file in group], [starts[file.reading_id] for file in group]],
            )
            self._is_pending[np.asarray(found.fetchnumpy()["place"], np.int64)] = True
        for each, file in enumerate(index.files):
            own = self._is_pending[index.starts[each] : index.starts[each + 1]]
            if file.reading_id in self._whole:
                own[:] = True
            if file.reading_id in self._whole or is_in_a_span:
                sizes[each] = np.count_nonzero(own)
        return sizes

    def _find_strays(self, backfilled: Sequence[Span]) -> list[Span]:
        """The facts of backfilled dates that no key would lead to: they have no row in raw, or share one with another.

        Those are kept in `strays`, to be removed. Returns the times that raw has for them, whose keys are then pending.
        """
        warehouse, home, mark = self._warehouse, self._home, "(hash(reading_id, line, shipment_id, event_type) | 1)"
        warehouse.execute(f"create or replace temporary table strays as from {parquet.scan([], self._fact_columns)}")
        if not backfilled:
            return []
        dates = min(span.start for span in backfilled) - _A_DAY, max(span.end for span in backfilled) + _A_DAY
        is_within, rows = _between(backfilled), raw.scan(self.index.files, self._columns)
        facts = f"(from {log.facts(warehouse, home, *(each.date() for each in dates))} where {is_within})"
        found, counts = [], dict(warehouse.rows(f"select reading_id, count(*) from {facts} group by all order by all"))
        for readings in grouped(list(counts), list(counts.values()), ROWS_AT_ONCE):
            files = [file for file in self.index.files if readings[0] <= file.reading_id <= readings[-1]]
            published = f"{facts} where reading_id between {readings[0]} and {readings[-1]}"
            usable = f"{raw.scan(files, self._columns)} where reason is null and ({is_within})"
            found += _unmatched(warehouse, mark, published, usable)
        if not found:
            return []
        warehouse.execute("create or replace temporary table marks as select unnest(?::ubigint[])", found)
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

    def groups(self, most: int) -> list[range]:
        """Stretches of places that have pending rows. Those that no version has seen are streamed, and weigh less."""
        files, starts = np.flatnonzero(self._sizes).tolist(), self.index.starts
        weights = np.where(self._is_seen, self._sizes, self._sizes // 2)[files].tolist()
        return [range(starts[each[0]], starts[each[-1] + 1]) for each in grouped(files, weights, most)] or [range(0)]

    def take(self, group: range, most: int) -> list[_Part]:
        """The keys that have a pending row in this stretch, and that no earlier one has taken."""
        index, is_pending = self.index, self._is_pending
        keys = index.rivals(group, is_pending)
        was_pending = is_pending[keys.places]
        is_resent = resent.are_resent(self._warehouse, index, keys, was_pending, -(-most // 2))
        # The first row of such a key is published already, or stays pending as its only one.
        is_kept = keys.spread(is_resent) & keys.is_first()
        again = keys.places[was_pending & keys.spread(is_resent) & ~is_kept]
        is_pending[keys.places[was_pending & ~is_kept]] = False
        keys, alone = keys.where(~is_resent), np.flatnonzero(is_pending[group.start : group.stop])
        alone += group.start
        is_pending[group.start : group.stop] = False

        seen = int(np.diff(np.searchsorted(alone, index.starts))[self._is_seen].sum())
        weight = len(keys.places) + self._seen_weight * seen
        parts = max(-(-weight // most), 1)
        return list(map(_Part, np.array_split(alone, parts), keys.split(parts), np.array_split(np.sort(again), parts)))

    def show(self, part: _Part) -> None:
        warehouse, home, index = self._warehouse, self._home, self.index
        clear(warehouse)
        shutil.rmtree(fetching.folder(home), ignore_errors=True)
        fetching.folder(home).mkdir()
        is_live = index.readings("select reading_id from raw.reading_states where is_live")
        is_contested = part.shared.count(is_live[index.owners(part.shared.places)]) > 1
        rivals = fetching.delivered_rows(warehouse, home, index, part.shared.places, part.shared.spread(is_contested))
        warehouse.execute(
            f"""
            create or replace view scope.first_rows as
            select * exclude (_place) from {index.rows_at("first", part.alone, ~self._is_seen)};
            create or replace view scope.resent_rows as
            select {_OF_A_RESENT_ROW} from {index.rows_at("resent", part.resent)};
            create or replace view scope.known_rows as
            from {rivals} union all
            select * exclude (_place), false from {index.rows_at("seen", part.alone, self._is_seen)}
            """
        )
        fetching.show_facts(warehouse, home, "facts", "scope.known_rows")

    def show_siblings(self, event_types: Sequence[str]) -> None:
        """Of the shipments that have money in a reading which no version has counted."""
        index = self.index
        is_counted = index.readings("select reading_id from published.readings where is_live")
        new = [file for file in compress(index.files, ~is_counted) if file.reading_id in self._whole]
        found = self._warehouse.connection.execute(
            f"select distinct {FAMILY_HASH} as family from (select shipment_id from {raw.scan(new, self._columns)} "
            "where reason is null and (revenue != 0 or carrier_cost != 0)) cross join (select unnest(?) as event_type)",
            [list(event_types)],
        )
        places = index.keys(np.sort(np.asarray(found.fetchnumpy()["family"], np.uint64))).places
        places = places[is_counted[index.owners(places)]]
        rows = fetching.delivered_rows(self._warehouse, self._home, index, places, np.zeros(len(places), np.bool_))
        fetching.show_facts(self._warehouse, self._home, "siblings", rows)
