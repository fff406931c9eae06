"""Finds the rows of a table that have not landed, and fetches as few others as it can."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

from waybill.core.sqltext import file_to_read, literal
from waybill.landing.origins.offers import UnreachableError
from waybill.landing.origins.tables.databases import Database
from waybill.landing.origins.tables.landed import Day, Landed, Turns
from waybill.landing.origins.tables.layout import Layout
from waybill.warehouse import Warehouse

TURN_ROWS, TURN_ROWS_FETCHED = 1_000_000, 200_000
"""Days take turns to be compared, this many rows in a run: where the database hashes them, and where it can't."""
BUCKET_ROWS, MOST_BUCKETS, SMALL_DAY_ROWS = 64, 2**16, 500
MOST_BRANCHES = 400
"""Of a query that takes each day by itself."""
_QUICK_TO_WRITE = "format parquet, compression lz4, dictionary_size_limit 0, write_bloom_filter false"

Scope = Mapping[Day, Collection[int] | None]
"""Some buckets of each day, or with None the whole day. A row's bucket is a part of its hash."""


class Comparison:
    def __init__(
        self,
        database: Database,
        table: str,
        cells: Sequence[str],
        layout: Layout,
        landed: Landed,
        local: Warehouse,
        scratch: Path,
    ) -> None:
        self._database, self._table, self._cells, self._layout = database, table, cells, layout
        self._landed, self._local, self._scratch = landed, local, scratch
        self._cursor, self._hash = layout.cursor and database.quote(layout.cursor), database.row_hash(cells)
        self._buckets, self._fetched = 1, list[Path]()
        self.turns = Turns()

    def everything(self) -> Path:
        """A file of all the table's rows, in an order that only their content decides."""
        self._fetch("1 = 1")
        return self._written("new", f"from {self._rows} order by cursor nulls first, row_hash")

    def new_rows(self, today: date | None, cursor_days: int) -> Path:
        """A file of the rows to land, in order. Without `today`, the whole table is compared, and each has `is_new`."""
        days: list[Day] = []
        newest, where = None, "1 = 1"
        scope: Scope = {}
        checksums: dict[date, int] = {}
        if today and self._landed.deliveries:
            newest = self._landed.newest_day(today)
            days, grown = self._choose_days(newest, cursor_days)
            checksums = self._checksums([day for day in days if day])
            settled = grown | {day for day, _ in checksums.items() & self.turns.checksums.items()}
            scope = {**self._differences([day for day in days if day not in settled]), **dict.fromkeys(grown)}
            after = f">= {self._database.day_literal(newest + timedelta(1))}" if newest else "is not null"
            where = _any([self._where(scope), *([f"{self._cursor} {after}"] if self._cursor else [])])
        self._fetch(where)
        counts = self._local.rows(f"select day, count(*), count(cursor) from {self._rows} group by day")
        if [day for day, _, cursors in counts if cursors] == [None]:
            raise UnreachableError(
                f"its cursor, {self._layout.cursor}, is not a time. Name a column of dates or times."
            )
        latest = {
            day: count for day, count, _ in counts if day and (day > (newest or date.min) or day not in self.turns.rows)
        }
        turn = max(self.turns.compared.values(), default=0) + 1
        self.turns.rows |= latest
        self.turns.compared |= dict.fromkeys([*filter(None, days), *latest], turn)
        if today:
            self.turns.checksums |= checksums | self._checksums(latest.keys() - checksums.keys())

        standing = self._saved("standing", self._standing([day for day, _, _ in counts]))
        changed = self._saved("changed", f"select distinct group_hash from ({self._known(standing)}) where is_new")
        if where != "1 = 1":
            self._fetch_the_rest(
                f"(from {standing} semi join {changed} using (group_hash))", scope, days, newest, where
            )
        if today and self._were_only_appended(standing):
            return self._fetched[0]
        return self._written("new", self._in_order(standing, changed))

    def _were_only_appended(self, standing: str) -> bool:
        """Then the fetched rows are all new and in order, and sorting them would take a tenth of a large night."""
        cursors = f"select coalesce(cursor, '') as cursor from {self._rows}"
        behind = f"from ({cursors}) qualify cursor < lag(cursor) over ()"
        return not (
            self._layout.lands_groups or self._local.value(f"select exists (from {standing}) or exists ({behind})")
        )

    def _choose_days(self, newest: Day, cursor_days: int) -> tuple[list[Day], set[Day]]:
        """Those to compare, and those of them that have grown so much that they are simply fetched."""
        if not newest:
            self._size_buckets([self._local.value(f"select count(*) from {self._landed.rows([None])}")])
            return [None], set()
        turns = self.turns = self._landed.turns()
        start = newest - timedelta(cursor_days)
        window = [start + timedelta(later) for later in range(cursor_days + 1)]
        counts = self._by_day("count(*)", window, self._between(start, newest))
        due = {day for day, count in counts.items() if day not in turns.compared or count > turns.rows[day]}
        grown: set[Day] = {day for day in due if counts[day] > turns.rows.get(day, 0) * 1.05}
        turns.rows |= counts
        due.update(self._in_turn(counts.keys() - due), self._in_turn(day for day in turns.rows if day < start))
        self._size_buckets([turns.rows[day] for day in due - grown])
        return [None, *due], grown

    def _checksums(self, days: Collection[date]) -> dict[date, int]:
        """A day that is as it was has nothing to land, unless its groups can have changed on another day."""
        checksum = self._database.checksum(self._layout.names)
        if not (days and checksum) or self._layout.groups_span_days:
            return {}
        totals = self._by_day(checksum, days, self._where(dict.fromkeys(days)))
        return {day: totals[day] for day in days if day in totals}

    def _by_day(self, aggregate: str, days: Collection[date], where: str) -> dict[date, int]:
        """Of the days that have rows. With an index, a range for each is much quicker than working out each row's."""
        day_of = self._database.day_of(self._cursor or "")
        query = f"select {day_of} as d, {aggregate} as n from {self._table} where {where} group by {day_of}"
        if len(days) <= MOST_BRANCHES:
            ranges = (f"select '{day}', {aggregate} from {self._table} where {self._between(day, day)}" for day in days)
            query = self._database.cheapest(query, " union all ".join(ranges))
        return {day: int(total) for text, total in self._database.select(query) if total and (day := _day(text))}

    def _in_turn(self, days: Iterable[date]) -> Iterator[date]:
        rows_left = TURN_ROWS if self._hash else TURN_ROWS_FETCHED
        for day in sorted(days, key=lambda day: (self.turns.compared.get(day, 0), -day.toordinal())):
            if rows_left > 0:
                rows_left -= self.turns.rows[day]
                yield day

    def _size_buckets(self, counts: Sequence[int]) -> None:
        self._buckets = min(sum(counts) // (len(counts) or 1) // BUCKET_ROWS + 1, MOST_BUCKETS)

    def _differences(self, days: Collection[Day]) -> dict[Day, set[int] | None]:
        """The parts of these days in which the table has other rows than have landed."""
        if not (self._hash and days):
            return dict.fromkeys(days)
        day = self._database.day_of(self._cursor) if self._cursor else "cast(null as date)"
        # The limit keeps the database from hashing a row once for each use of the hash.
        where = self._where(dict.fromkeys(days))
        hashed = f"select {day} as d, {self._hash} as h from {self._table} where {where} limit {2**62}"
        theirs = self._database.select(
            f"select d, mod(h, {self._buckets}), count(*), sum(h) from ({hashed}) as hashed group by 1, 2"
        )
        rows = f"(from {self._landed.rows(days)} where {_is_one_of(days)})"
        rivals = f"{self._landed.rows()} semi join {rows} using (group_hash)" if self._layout.groups_span_days else rows
        ours = self._local.rows(
            f"""
            select day, row_hash % {self._buckets}, count(*), sum(row_hash) from {rows}
            semi join (select group_hash, max(landing) as landing from {rivals} group by all)
            using (group_hash, landing)
            group by all
            """
        )
        same, buckets = set(ours), defaultdict[Day, set[int]](set)
        for text, bucket, count, total in theirs:
            if (_day(text), bucket, count, int(total)) not in same:
                buckets[_day(text)].add(int(bucket))
        return {day: self._unless_most(day, found) for day, found in buckets.items()}

    def _unless_most(self, day: Day, buckets: set[int]) -> set[int] | None:
        is_small = day and self.turns.rows.get(day, 0) < SMALL_DAY_ROWS
        return None if is_small or not self._hash or len(buckets) * 2 > self._buckets else buckets

    def _fetch_the_rest(self, rows: str, scope: Scope, compared: Collection[Day], newest: Day, fetched: str) -> None:
        """The other rows of the groups that have changed. They are where `rows` landed, or have changed too."""
        wanted = {
            day: set(buckets) - set(scope.get(day) or ())
            for day, buckets in self._local.rows(
                f"select day, list(distinct row_hash % {self._buckets}) from {rows} group by day"
            )
            if scope.get(day, ()) is not None and (not day or day <= (newest or date.min))
        }
        more = {day: self._unless_most(day, buckets) for day, buckets in wanted.items() if buckets}
        for day, buckets in self._differences([day for day in more if more[day] and day not in compared]).items():
            more[day] = buckets and buckets | (more.get(day) or set())
        if more:
            self._fetch(f"({self._where(more)}) and case when {fetched} then 0 else 1 end = 1")

    def _where(self, scope: Scope) -> str:
        """As constant ranges, which an index or a partition can serve. One spans the days between two that it has."""
        tests, known = [], sorted({*self.turns.rows, *filter(None, scope)})
        for is_whole, run in groupby(known, lambda day: scope.get(day, ()) is None):
            if is_whole and (days := list(run)):
                tests.append(self._between(days[0], days[-1]))
        for day, buckets in scope.items():
            of_day = self._between(day, day) if day else f"{self._cursor} is null" if self._cursor else "1 = 1"
            if buckets:
                tests.append(f"{of_day} and mod({self._hash}, {self._buckets}) in ({', '.join(map(str, buckets))})")
            elif not day:
                tests.append(of_day)
        return _any(tests)

    def _between(self, first: date, last: date) -> str:
        bound = self._database.day_literal
        return f"{self._cursor} >= {bound(first)} and {self._cursor} < {bound(last + timedelta(1))}"

    def _fetch(self, where: str) -> None:
        file, cells = (
            self._scratch / "fetched.csv",
            (f"{cell} as cell{place}" for place, cell in enumerate(self._cells)),
        )
        self._database.write(f"select {', '.join(cells)} from {self._table} where {where}", file)
        self._fetched.append(self._written(f"fetched{len(self._fetched)}", self._layout.rows_of(file)))
        file.unlink()

    @property
    def _rows(self) -> str:
        files = f"read_parquet([{', '.join(map(file_to_read, self._fetched))}], hive_partitioning = false)"
        place = f"file_index::bigint * {2**40} + file_row_number"
        return f"(select *, file_index > 0 as is_rest, {place} as place from {files})"

    def _written(self, name: str, query: str) -> Path:
        file = self._scratch / f"{name}.parquet"
        self._local.execute(f"copy ({query}) to {literal(str(file))} ({_QUICK_TO_WRITE})")
        return file

    def _saved(self, name: str, query: str) -> str:
        return f"(from read_parquet({file_to_read(self._written(name, query))}, hive_partitioning = false))"

    def _standing(self, days: Collection[Day]) -> str:
        """The landed rows of the fetched groups, less those that their group has since landed without."""
        rows = self._landed.rows(None if self._layout.groups_span_days and days else days)
        return f"""
            select group_hash, row_hash, any_value(day) as day, max(landed_place) as landed_place,
                count(*) filter (is_last or {not self._layout.lands_groups}) as times
            from (
                select *, landing = max(landing) over (partition by group_hash) as is_last
                from {rows} semi join {self._rows} using (group_hash)
            )
            group by group_hash, row_hash
            having bool_or(is_last)
        """

    def _known(self, standing: str) -> str:
        """The fetched rows of the groups that have landed before."""
        return f"""
            select rows.*, landed_place,
                row_number() over (partition by group_hash, row_hash order by place) > coalesce(times, 0) as is_new
            from (from {self._rows} semi join {standing} using (group_hash)) as rows
            left join {standing} using (group_hash, row_hash)
        """

    def _in_order(self, standing: str, changed: str) -> str:
        """By cursor. Of rows with one cursor the new ones come last, and win. A charge's lines stay together."""
        # An event that the table has once more than before needs no copies beside it.
        needed = (
            "" if self._layout.lands_groups else "qualify is_new or not bool_or(is_new) over (partition by row_hash)"
        )
        by_group = "min(cursor) over (partition by group_hash) nulls first, min(place) over (partition by group_hash), "
        return f"""
            select * from (
                select *, null as landed_place, true as is_new
                from {self._rows} anti join {standing} using (group_hash) where not is_rest
                union all
                from ({self._known(standing)}) semi join {changed} using (group_hash) {needed}
            )
            order by {by_group * self._layout.lands_groups}cursor nulls first, if(is_new, null, landed_place), place
        """


def _day(value: object) -> Day:
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        return None


def _is_one_of(days: Collection[Day]) -> str:
    return _any([f"day in ({', '.join(map(literal, days))})", *(["day is null"] if None in days else [])])


def _any(tests: Sequence[str]) -> str:
    """By halves, since a database limits how deep an expression may be."""
    half = len(tests) // 2
    return f"({_any(tests[:half])}) or ({_any(tests[half:])})" if half else tests[0] if tests else "1 = 0"
