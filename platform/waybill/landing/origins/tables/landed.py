"""The rows that have landed from a table, as hashes in private/landed_rows/, and when each day was last compared.

All of it is made again from raw/ where it is missing or damaged, or was made from another record.
"""

import csv
import hashlib
import json
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from waybill.core.columns import feed_of
from waybill.core.files import move_into_place, write_atomically
from waybill.core.home import Home
from waybill.core.sqltext import file_to_read, literal
from waybill.landing import store
from waybill.landing.origins.tables.layout import Layout
from waybill.warehouse import Warehouse

Day = date | None
"""Of a row's cursor, which may be blank."""
_NO_ROWS = "(select null::date as day, 0 row_hash, 0::ubigint group_hash, 0 landed_place, 0 landing limit 0)"


@dataclass
class Turns:
    rows: dict[date, int] = field(default_factory=dict)
    """How many the table had of each day, when that was last counted."""
    compared: dict[date, int] = field(default_factory=dict)
    """The number of the run that last compared it."""
    checksums: dict[date, int] = field(default_factory=dict)
    """The database's own, from a run after which all of that day had landed."""


class Landed:
    def __init__(self, home: Home, local: Warehouse, source: str, layout: Layout, scratch: Path) -> None:
        self._home, self._local, self._source, self._layout, self._scratch = home, local, source, layout, scratch
        self._folder = home.private / "landed_rows" / _digest(source)
        self.deliveries, self._sound = self.recorded(), set[Path]()
        self._files = {file.name.partition("_")[0]: file for file in self._folder.glob("*.parquet")}

    def recorded(self) -> list[str]:
        """Oldest first. A withdrawn file counts, or its rows would come back with the next run."""
        rows = self._local.rows(
            """
            select sha256, (select min(reader_version) from raw.readings where delivery_id = files.delivery_id) < 3
            from raw.deliveries as files
            where origin = 'table' and source = ? and feed = ? and sha256 is not null
                and (refusal is null or is_withdrawn)
            order by delivery_id
            """,
            *(self._source, feed_of(self._source)),
        )
        # Until reader 3 a row landed without its group, and a table with no cursor landed whole each time.
        old = sum(bool(is_old) for _, is_old in rows)
        first = 0 if self._layout.cursor else max(old - 1, 0)
        self._without_groups = 0 if self._layout.lands_groups else old - first
        return [sha256 for sha256, _ in rows[first:]]

    def rows(self, days: Collection[Day] | None = None) -> str:
        """Of the files that may have one of these days, or of all. A later `landing` replaces a group."""
        places = [place for place, sha256 in enumerate(self.deliveries) if self._may_have(sha256, days)]
        if not places:
            return _NO_ROWS
        files = ", ".join(file_to_read(self._checked(self.deliveries[place])) for place in places)
        as_one = sum(place < self._without_groups for place in places)
        return f"""(
            select day, row_hash, group_hash, file_index::bigint * {2**40} + file_row_number as landed_place,
                greatest(file_index::bigint + 1, {as_one}) as landing
            from read_parquet([{files}], hive_partitioning = false)
        )"""

    def newest_day(self, today: date) -> Day:
        """A cursor in the future is a mistake, and must not hide the days before it."""
        lasts = [last for _, last, _ in map(self._span, self.deliveries) if last > date.min]
        if ahead := [last for last in lasts if last > today]:
            lasts += self._local.column(f"select distinct day from {self.rows(ahead)} where day is not null")
        return max((last for last in lasts if last <= today), default=None)

    def turns(self) -> Turns:
        with suppress(OSError, ValueError):
            mark, _, text = (self._folder / "turns").read_text().partition("\n")
            if mark == _digest(self._layout.key, *self.deliveries, text):
                return Turns(*({date.fromisoformat(day): n for day, n in each.items()} for each in json.loads(text)))
        return Turns(
            dict(self._local.rows(f"select day, count(*) from {self.rows()} where day is not null group by day"))
        )

    def remember(self, turns: Turns) -> None:
        """Only a writer may, once the rows that it found have landed."""
        deliveries = self.recorded()
        text = json.dumps([{str(day): n for day, n in each.items()} for each in vars(turns).values()])
        write_atomically(self._folder / "turns", f"{_digest(self._layout.key, *deliveries, text)}\n{text}".encode())
        for stem in self._files.keys() - map(self._stem, deliveries):
            self._files[stem].unlink(missing_ok=True)

    def _stem(self, sha256: str) -> str:
        return _digest(sha256, self._layout.key)

    def _span(self, sha256: str) -> tuple[date, date, bool]:
        """A file's first and last day, and whether it has rows with none, as its name says."""
        file = self._files.get(self._stem(sha256)) or self._checked(sha256)
        with suppress(ValueError):
            _, first, last, has_undated, _ = file.name.split("_")
            return date.fromisoformat(first), date.fromisoformat(last), has_undated == "True"
        self._checked(sha256)
        return self._span(sha256)

    def _may_have(self, sha256: str, days: Iterable[Day] | None) -> bool:
        first, last, has_undated = self._span(sha256)
        return days is None or any(first <= day <= last if day else has_undated for day in days)

    def _checked(self, sha256: str) -> Path:
        """A file is named by the bytes that it was made from and by its own, so no other can pass for it."""
        stem = self._stem(sha256)
        if file := self._files.get(stem):
            with suppress(OSError):
                if file in self._sound or file.name == _sealed(file.name.rpartition("_")[0], file):
                    self._sound.add(file)
                    return file
            file.unlink(missing_ok=True)
        copy = self._scratch / "delivered.csv"
        store.fetch(self._home, sha256, f"a file of {self._source}", copy)
        with copy.open(encoding="utf-8", newline="") as text:
            rows = self._layout.rows_of(copy, next(csv.reader(text)))
        file = self.keep(sha256, rows)
        copy.unlink()
        return file

    def keep(self, sha256: str, rows: str) -> Path:
        """`rows` is a query of the file with these bytes, in its order, with the columns of `Layout.rows_of`."""
        stem, draft = self._stem(sha256), self._folder / f".{self._scratch.name}.tmp"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._local.execute(
            f"copy (select day, row_hash, group_hash from ({rows})) to {literal(str(draft))} (format parquet)"
        )
        [(first, last, has_undated)] = self._local.rows(
            f"select min(day), max(day), count(day) < count(*) from read_parquet({file_to_read(draft)})"
        )
        file = self._folder / _sealed(f"{stem}_{first or date.max}_{last or date.min}_{has_undated}", draft)
        move_into_place(draft, file)
        if self._files.get(stem, file) != file:
            self._files[stem].unlink(missing_ok=True)
        self._files[stem] = file
        self._sound.add(file)
        return file


def _digest(*texts: str) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:32]


def _sealed(name: str, file: Path) -> str:
    checksum = zlib.crc32(name.encode())
    with file.open("rb") as content:
        while block := content.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{name}_{checksum:08x}.parquet"
