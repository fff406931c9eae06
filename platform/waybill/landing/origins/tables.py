"""A landing table's new rows, as deliveries.

There is no bookmark to lose or to get ahead of the record. A row is new when the table has it more often than the
stored deliveries do, and the cursor only says how far back to compare. private/landed_rows/ has a hash of each
delivered row for that, and is filled again from raw/ where it is missing or damaged.
"""

import csv
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from waybill.core.columns import feed_of, folder_of
from waybill.core.files import move_into_place, sha256_of
from waybill.core.home import Home
from waybill.core.settings import Settings, SourceSettings
from waybill.core.sqltext import file_to_read, identifier, literal
from waybill.core.wording import counted, listed
from waybill.landing import store
from waybill.landing.origins import databases
from waybill.landing.origins.addresses import reaching
from waybill.landing.origins.offers import Copy, Offer, UnreachableError
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer

DELIVERY_ROWS = 10_000_000
"""A first load can be years of rows, so it is cut into deliveries, oldest first."""
LARGE_DAY_ROWS = 20_000
"""A day this large is not fetched on every run while the table has as many rows of it as have landed."""


@dataclass(frozen=True)
class Table:
    source: str
    settings: SourceSettings

    @property
    def path(self) -> str:
        return f"{folder_of(self.source)}/{self.settings.table}"

    @property
    def lands_whole(self) -> bool:
        """Master data is rewritten in place and can return to earlier content, so each state of it is a delivery."""
        return self.source == "carriers" or not self.settings.cursor


def configured(settings: Settings) -> list[Table]:
    tables = [Table(name, source) for name, source in settings.sources.items() if source.table]
    if name := settings.warehouse.carrier_table:
        tables.append(Table("carriers", SourceSettings().model_copy(update={"table": name})))
    return tables


def find(writer: Writer, table: Table) -> Iterator[Offer]:
    scratch = Path(tempfile.mkdtemp(dir=writer.home.scratch))
    comparison = _Comparison(writer.home, writer.settings, writer.warehouse, table, scratch)
    rows = comparison.fetch_new(writer.today, turn=writer.run_id)
    for first in range(0, rows, DELIVERY_ROWS):
        yield Offer(
            "table", table.source, table.path, partial(comparison.copy_part, first), is_new=not table.lands_whole
        )


def missed_rows(home: Home, record: Warehouse, scratch: Path) -> Iterator[tuple[str, str]]:
    """For `verify`: compares each whole table with its deliveries, and gives each fault with its remedy.

    `record` has raw.deliveries, and may be a reader's connection. Rows that the next run will land are no fault.
    """
    settings = home.settings()
    for table in (table for table in configured(settings) if not table.lands_whole):
        comparison = _Comparison(home, settings, record, table, Path(tempfile.mkdtemp(dir=scratch)))
        today = record.value("select cast(max(landed_at) as date) from raw.deliveries") or date.min
        try:
            comparison.fetch_new(None)
        except UnreachableError as error:
            yield f"{table.path} can't be read: {error}", "Mend that, then verify again."
            continue
        newest = comparison.newest_day(today)
        [(rows, oldest)] = record.rows(
            f"select count(*), min(day) from {comparison.new_rows} where day < cast(? as date) - ?",
            *(newest, table.settings.cursor_days),
        )
        if rows and newest:
            yield (
                f"{table.path} has {counted(rows, 'row')} that never landed, with cursors back to {oldest}.",
                f'Set cursor_days to {(newest - oldest).days} or more under [sources."{table.source}"], '
                "and run `waybill run`.",
            )


class _Comparison:
    """Of a table with the deliveries that came from it."""

    def __init__(self, home: Home, settings: Settings, local: Warehouse, table: Table, scratch: Path) -> None:
        self._home, self._settings, self._local, self._table, self._scratch = home, settings, local, table, scratch
        self._cursor, self._names = (table.settings.cursor or "").lower(), list[str]()
        self.new_rows = f"read_parquet({file_to_read(scratch / 'new.parquet')}, hive_partitioning = false)"
        # A withdrawn delivery counts, or its rows would come back with the next run.
        delivered = local.column(
            "select sha256 from raw.deliveries where origin = 'table' and source = ? and feed = ? "
            "and sha256 is not null and (refusal is null or is_withdrawn) order by delivery_id desc",
            *(table.source, feed_of(table.source)),
        )
        files = [] if table.lands_whole else [file_to_read(self._hashes_of(sha256)) for sha256 in delivered]
        self._landed = (
            f"read_parquet([{', '.join(files)}], hive_partitioning = false)"
            if files
            else "(select cast(null as date) as day, cast(null as uuid) as row_hash where false)"
        )

    def newest_day(self, today: date) -> date | None:
        """A cursor in the future is a mistake, and must not hide the days before it."""
        day: date | None = self._local.value(
            f"select day from {self._landed} where day <= cast(? as date) order by day desc limit 1", today
        )
        return day

    def fetch_new(self, today: date | None, turn: int = 0) -> int:
        """Fills `new_rows`, and counts them. Without `today`, the whole table is compared."""
        settings, fetched = self._table.settings, self._scratch / "fetched.csv"
        newest = self.newest_day(today) if today else None
        with reaching(settings.database or ""), ExitStack() as connections:
            database = (
                databases.by_url(settings.database, connections)
                if settings.database
                else databases.of_warehouse(self._settings.warehouse, self._home.root, self._local, self._scratch)
            )
            name = ".".join(map(database.quote, (settings.table or "").split(".")))
            [columns] = database.select_few(f"select * from {name} where 1 = 0")
            cursor = next((database.quote(column) for column in columns if column.lower() == self._cursor), "")
            if self._cursor and not cursor:
                raise UnreachableError(
                    f"it has no column {settings.cursor}. Take its cursor from {listed(columns, 30)}."
                )
            where = self._days_to_fetch(database, name, cursor, newest, turn) if newest else "1 = 1"
            select = database.select_few if self._table.source == "carriers" else database.select
            databases.write_csv(select(f"select * from {name} where {where}"), fetched)
            self._names, rows = self._rows_of(fetched)
            [(first, last, cursors)] = self._local.rows(f"select min(day), max(day), count(cursor) from ({rows})")
        if cursors and not first and not self._table.lands_whole:
            raise UnreachableError(f"its cursor, {settings.cursor}, is not a time. Name a column of dates or times.")
        self._local.execute(
            f"""
            copy (
                with fetched as (select *, row_number() over () as place from ({rows})),
                landed as (
                    select row_hash, count(*) as times from {self._landed}
                    where (day is null or day between {literal(first)} and {literal(last)})
                    and row_hash in (select row_hash from fetched)
                    group by row_hash
                )
                select fetched.* from fetched left join landed using (row_hash)
                qualify row_number() over (partition by row_hash order by place) > coalesce(times, 0)
                order by cursor nulls first, {"row_hash" if self._table.lands_whole else "place"}
            ) to {literal(str(self._scratch / "new.parquet"))} (format parquet)
            """
        )
        fetched.unlink()
        return int(self._local.value(f"select count(*) from {self.new_rows}"))

    def _days_to_fetch(self, database: databases.Database, name: str, cursor: str, newest: date, turn: int) -> str:
        """As constant ranges, which an index or a partition can serve."""
        start = newest - timedelta(self._table.settings.cursor_days)
        landed = self._local.rows(
            f"select cast(day as varchar), count(*) from {self._landed} where day >= {literal(start)} "
            f"group by day having count(*) >= {LARGE_DAY_ROWS} and day <= {literal(newest)}"
        )
        day, bound = database.day_of(cursor), database.day_literal
        counting = f"select {day} as d, count(*) as n from {name} where {cursor} >= {bound(start)} group by {day}"
        counts = {(str(row[0]), row[1]) for row in database.select_few(counting)} if landed else set()
        unchanged = sorted(date.fromisoformat(text) for text, _ in counts.intersection(landed))
        if unchanged:
            # A count can't show a row that was rewritten in place, so these days take turns to be fetched.
            del unchanged[turn % len(unchanged)]
        *starts, last_start = [start, *(skipped + timedelta(1) for skipped in unchanged)]
        gaps = [(since, until) for since, until in zip(starts, unchanged, strict=True) if since < until]
        return " or ".join(
            [
                *(f"({cursor} >= {bound(since)} and {cursor} < {bound(until)})" for since, until in gaps),
                f"{cursor} >= {bound(last_start)} or {cursor} is null",
            ]
        )

    def copy_part(self, first: int, target: Path) -> Copy:
        cells = ", ".join(f"cell{place} as {identifier(name)}" for place, name in enumerate(self._names))
        part = f"select {cells} from {self.new_rows} limit {DELIVERY_ROWS} offset {first}"
        self._local.execute(f"copy ({part}) to {literal(str(target))} (format csv, header, use_tmp_file false)")
        return Copy(sha256_of(target))

    def _rows_of(self, file: Path) -> tuple[list[str], str]:
        """The columns' names, and a query. The hash leaves out blanks, so adding a column changes no old row."""
        with file.open(encoding="utf-8", newline="") as text:
            names = next(csv.reader(text))
        cells = {f"cell{place}": name.lower() for place, name in enumerate(names)}
        cursor = next((cell for cell, name in cells.items() if name == self._cursor), "cast(null as varchar)")
        parts = (
            f"{literal(cells[cell] + ':')} || strlen({cell}) || ':' || {cell}"
            for cell in sorted(cells, key=cells.__getitem__)
        )
        return (
            names,
            f"""
            select *, {cursor} as cursor, try_cast(regexp_extract({cursor}, '^\\d{{4}}-\\d\\d-\\d\\d') as date) as day,
                cast(md5(concat({", ".join(parts)})) as uuid) as row_hash
            from read_csv(
                {file_to_read(file)}, header = true, auto_detect = false, delim = ',', quote = '"', escape = '"',
                hive_partitioning = false, columns = {dict.fromkeys(cells, "varchar")}
            )
        """,
        )

    def _hashes_of(self, sha256: str) -> Path:
        """A file is named by the bytes that it was made from and by its own, so no other can pass for it."""
        folder = self._home.private / "landed_rows"
        stem = f"{sha256}-{hashlib.sha256(self._cursor.encode()).hexdigest()[:8]}"

        def name_for(file: Path) -> str:
            return f"{stem}-{hashlib.sha256(f'{stem}{sha256_of(file)}'.encode()).hexdigest()[:16]}.parquet"

        for file in folder.glob(f"{stem}*"):
            with suppress(OSError):
                if file.name == name_for(file):
                    return file
            file.unlink(missing_ok=True)
        copy, draft = self._scratch / "delivered.csv", folder / f".{self._scratch.name}.tmp"
        store.fetch(self._home, sha256, self._table.path, copy)
        folder.mkdir(exist_ok=True)
        hashes = f"select day, row_hash from ({self._rows_of(copy)[1]})"
        self._local.execute(f"copy ({hashes}) to {literal(str(draft))} (format parquet)")
        move_into_place(draft, target := folder / name_for(draft))
        return target
