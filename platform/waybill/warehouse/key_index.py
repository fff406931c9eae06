"""Where each key's delivered rows are, so that a night looks its keys up once and reads no other history.

A row's place is its number among all event rows, in order of reading. The index is a few `tiers`. It is only a hint of
where to look, and never decides that two keys are equal. Each tier is named after the readings that it was made from,
and sealed. One that is missing, damaged, or made from other readings or with another hash is made again from raw.
"""

import hashlib
import re
import shutil
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, takewhile
from typing import Self, TypeVar

import numpy as np

from waybill.core import seals
from waybill.core.home import Home
from waybill.core.progress import counting
from waybill.core.settings import Settings
from waybill.warehouse import raw, tiers
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.keys import HASHED_COLUMNS, Flags, Hashes, Keys, Places, row_hash
from waybill.warehouse.tiers import Tier

ROWS_AT_ONCE = 1 << 23
_MOST_PLACES_IN_A_TIER = 1 << 32
_KEY_COLUMNS = {"reading_id": "bigint", "reason": "varchar", "file_row_number": "bigint", **HASHED_COLUMNS}

_Item = TypeVar("_Item")


def grouped(items: Sequence[_Item], sizes: Sequence[int], most: int) -> list[list[_Item]]:
    """In order, as many in each group as fit, and at least one."""
    groups: list[list[_Item]] = []
    room = -1
    for item, size in zip(items, sizes, strict=True):
        if size > room:
            groups.append([])
            room = most
        groups[-1].append(item)
        room -= size
    return groups


class KeyIndex:
    def __init__(self, records: Warehouse, home: Home, settings: Settings | None = None) -> None:
        self._records, self._hash = records, row_hash(settings or home.settings())
        self.columns = raw.columns(records, "events")
        self.files = raw.files(records, home, "events")
        self.starts = list(accumulate((file.row_count for file in self.files), initial=0))
        # DuckDB's hash may change between its releases.
        sample = records.value("select hash('an id that is stored apart', 'short', timestamp '2026-03-01 10:00')")
        self._folder = home.index / hashlib.sha256(f"{sample} {self._hash}".encode()).hexdigest()[:16]
        self._digests = dict(records.rows("select reading_id, sha256 from raw.files where feed = 'events'"))
        self._tiers = self._own_tiers()

    def catch_up(self) -> Self:
        """With the recorded readings. The caller holds the writer's lock."""
        if not self._folder.is_dir():
            shutil.rmtree(self._folder.parent, ignore_errors=True)
            self._folder.mkdir(parents=True)
        self._tiers = list(takewhile(lambda tier: seals.is_intact(tier.file), self._tiers))
        kept = {file for tier in self._tiers for file in (tier.file, seals.seal_of(tier.file))}
        for file in set(self._folder.iterdir()) - kept:
            file.unlink()
        covered = self._tiers[-1].end if self._tiers else 0
        for group in counting(self._groups(covered, self.starts[-1]), "Indexing"):
            rows = self._records.connection.execute(self._hashed(group)).fetchnumpy()
            tier = self._tier(self.starts[group[0]], self.starts[group[-1] + 1], len(rows["place"]))
            tier.write(np.asarray(rows["key_hash"]), np.asarray(rows["place"]))
            self._tiers.append(tier)
        self._merge()
        return self

    def is_whole(self) -> bool:
        """Whether it can be asked without `catch_up`."""
        covered = self._tiers[-1].end if self._tiers else 0
        return covered == self.starts[-1] and all(seals.is_intact(tier.file, renew=False) for tier in self._tiers)

    def owners(self, places: Places) -> Places:
        """The number among `files` of the one that has each of these."""
        return np.searchsorted(self.starts, places, "right") - 1

    def readings(self, query: str) -> Flags:
        """Whether each of `files` is of a reading that the query gives."""
        found = set(self._records.column(query))
        return np.array([file.reading_id in found for file in self.files], np.bool_)

    def keys(self, families: Hashes) -> Keys:
        return tiers.keys_of(self._tiers, families)

    def rivals(self, stretch: range, is_wanted: Flags) -> Keys:
        return tiers.rivals(self._tiers, stretch, is_wanted)

    def rows_at(self, name: str, places: Places, is_of: Flags | None = None) -> str:
        """The usable rows at these sorted places, with their `_place`, to follow FROM until the name is used again.

        It marks them with a bit each, and reads all rows between the first and the last, so it suits many. `is_of`
        leaves out some of `files`.
        """
        cuts = np.searchsorted(places, self.starts)
        if not len(hit := np.flatnonzero(np.diff(cuts) * (1 if is_of is None else is_of))):
            return raw.scan([], self.columns | {"_place": "bigint"})
        files, marks, low, high = [], [], 2**32, 0
        for each in hit:
            file, rows = self.files[each], places[cuts[each] : cuts[each + 1]] - self.starts[each]
            is_marked = np.zeros(file.row_count, np.bool_)
            is_marked[rows] = True
            files.append(file)
            marks.append(f"{file.reading_id} {self.starts[each]} {np.packbits(is_marked).tobytes().hex()}")
            low, high = min(low, rows[0]), max(high, rows[-1])
        self._records.execute(
            f"""
            create or replace table scope.marked_{name} as
            select mark[1]::bigint as reading_id, mark[2]::bigint as _start, unhex(mark[3])::bit as _bits
            from (select split(unnest(split(?, ',')), ' ') as mark)
            """,
            ",".join(marks),
        )
        return f"""(
            select * exclude (file_row_number, _start, _bits), _start + file_row_number as _place
            from {raw.scan(files, self.columns | {"file_row_number": "bigint"})}
            inner join scope.marked_{name} using (reading_id)
            where reason is null and file_row_number between {low} and {high}
                and get_bit(_bits, file_row_number::integer) = 1
        )"""

    def agrees_with_raw(self) -> bool:
        """Whether it is in order, and has a right entry for each row that it covers, by their count and checksum."""
        with ThreadPoolExecutor(1) as pool:
            stored = pool.map(Tier.checksum, self._tiers)
            found = []
            for tier in self._tiers:
                within = [each for group in self._groups(tier.first, tier.end) for each in group]
                mixed = f"xor(key_hash, place * {tiers.MIXER}::ubigint)"
                query = f"select count(*), coalesce(sum({mixed}), 0) % {2**64} from ({self._hashed(within)})"
                found += self._records.rows(query) if within else [(0, 0)]
            return found == list(stored)

    def _groups(self, first: int, end: int) -> list[list[int]]:
        """Those of `files` that have these places, by their number."""
        within = [each for each, file in enumerate(self.files) if first <= self.starts[each] < end and file.row_count]
        return grouped(within, [self.files[each].row_count for each in within], ROWS_AT_ONCE)

    def _own_tiers(self) -> list[Tier]:
        """The longest files that cover this record's first places without a gap."""
        names = (re.match(r"(\d+)-(\d+)-(\d+)\.", file.name) for file in self._folder.glob("*.keys"))
        found = [self._tier(*map(int, name.groups())) for name in names if name]
        own: list[Tier] = []
        for tier in sorted(found, key=lambda tier: (tier.first, -tier.end)):
            follows = tier.first == (own[-1].end if own else 0) and tier.end in self.starts
            if follows and tier.file.is_file() and tier.file.stat().st_size == 12 * tier.size:
                own.append(tier)
        return own

    def _tier(self, first: int, end: int, size: int) -> Tier:
        within = self.files[bisect_left(self.starts, first) : bisect_left(self.starts, end)]
        made_from = hashlib.sha256("".join(self._digests[file.reading_id] for file in within).encode()).hexdigest()
        return Tier(self._folder / f"{first}-{end}-{size}.{made_from[:16]}.keys", first, end, size)

    def _hashed(self, group: Sequence[int]) -> str:
        """A query of raw, for these of `files`: each usable row's hash, and its place counted from the first's."""
        files = [self.files[each] for each in group]
        ids, starts = [file.reading_id for file in files], [self.starts[each] - self.starts[group[0]] for each in group]
        return f"""
            select {self._hash} as key_hash, cast(start + file_row_number as uinteger) as place
            from {raw.scan(files, _KEY_COLUMNS)}
            inner join (select unnest({ids}) as reading_id, unnest({starts}) as start) using (reading_id)
            where reason is null
        """

    def _merge(self) -> None:
        """A tier joins those after it once they are three times its size, so each entry is written a few times."""
        for place, tier in enumerate(self._tiers):
            parts, end = self._tiers[place:], self._tiers[-1].end
            if 3 * (tier.end - tier.first) <= end - tier.end and end - tier.first <= _MOST_PLACES_IN_A_TIER:
                self._tiers[place:] = [self._tier(tier.first, end, sum(each.size for each in parts))]
                self._tiers[-1].merge(parts)
                for each in parts:
                    each.file.unlink()
                    seals.seal_of(each.file).unlink()
                return
