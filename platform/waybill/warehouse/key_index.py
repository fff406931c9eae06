"""Where each key's delivered rows are, so that a night looks its keys up once and reads no other history.

A row's place is its number among all event rows, in order of reading. The index is a few files, each for a stretch of
places: sorted hashes, then the place of each. It is only a hint of where to look. It never decides that two keys are
equal. Each file is named after the readings that it was made from, and sealed. One that is missing, damaged, or made
from other readings or with another hash is made again from raw.
"""

import hashlib
import re
import shutil
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise, takewhile
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from waybill.core import seals
from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.progress import counting
from waybill.core.settings import Settings
from waybill.warehouse import raw
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.keys import HASHED_COLUMNS, TIME_BITS, Flags, Hashes, Keys, Places, families_of, row_hash

ROWS_AT_ONCE = 1 << 23
ENTRIES_IN_A_SLICE = 1 << 18
"""A slice that fits the processor's cache is searched twice as fast. For fewer families, larger ones are quicker."""
_FAMILIES_IN_A_SLICE, _MOST_SLICES_AS_ONE = 8192, 16
_MOST_PLACES_IN_A_TIER = 1 << 32
_MIXER = 0x9E3779B1
"""Spreads a place over 64 bits."""
_KEY_COLUMNS = {"reading_id": "bigint", "reason": "varchar", "file_row_number": "bigint", **HASHED_COLUMNS}

_Item = TypeVar("_Item")
_Entries = tuple[Hashes, NDArray[np.uint32]]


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


@dataclass(frozen=True)
class _Tier:
    file: Path
    first: int
    end: int
    size: int

    # Each use maps the file anew, so that what has been read does not stay in this process's memory.
    def hashes(self) -> Hashes:
        return np.memmap(self.file, np.uint64, "r", shape=self.size) if self.size else np.empty(0, np.uint64)

    def offsets(self) -> NDArray[np.uint32]:
        return np.memmap(self.file, np.uint32, "r", 8 * self.size, self.size) if self.size else np.empty(0, np.uint32)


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
            # DuckDB's threads give them in any order, and a row's copies must follow it.
            order = np.argsort(rows["place"], kind="stable")
            hashes, offsets = np.asarray(rows["key_hash"])[order], np.asarray(rows["place"])[order]
            is_low = hashes < 1 << 63
            halves = ((hashes.compress(half), offsets.compress(half)) for half in (is_low, ~is_low))
            self._write(self.starts[group[0]], self.starts[group[-1] + 1], len(hashes), halves)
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

    def families_at(self, first: int, end: int, is_wanted: Flags) -> Hashes:
        """Of the rows in a stretch of places. `is_wanted` is of all places."""
        found = [np.empty(0, np.uint64)]
        for tier in self._tiers:
            for start in range(0, tier.size if tier.first < end and first < tier.end else 0, ROWS_AT_ONCE):
                places = tier.offsets()[start : start + ROWS_AT_ONCE]
                within = np.flatnonzero((places >= max(first - tier.first, 0)) & (places < end - tier.first))
                found.append(tier.hashes()[start + within[is_wanted[tier.first :][places[within]]]])
        return families_of(np.sort(np.concatenate(found), kind="stable"))

    def count(self, families: Hashes) -> NDArray[np.int32]:
        """How many rows each of these has. They are sorted and distinct."""
        counts = np.zeros(len(families), np.int32)
        for asked, found in self._search(families, lambda tier, asked, first, found: (asked, found.astype(np.int32))):
            counts[asked] += found
        return counts

    def keys(self, families: Hashes) -> Keys:
        """All that these have."""
        found = [(np.empty(0, np.uint64), np.empty(0, np.int64)), *self._search(families, _found_entries)]
        hashes, places = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(hashes, kind="stable")
        return Keys.of(hashes[order], places[order])

    def rows_at(self, name: str, places: Places) -> str:
        """Those usable rows with their `_place`, to follow FROM, until the name is used again.

        It marks them with a bit each, and reads all rows between the first and the last, so it suits many.
        """
        if not len(places):
            return raw.scan([], self.columns | {"_place": "bigint"})
        places = np.sort(places)
        cuts = np.searchsorted(places, self.starts)
        files, marks, low, high = [], [], 2**32, 0
        for each in np.flatnonzero(np.diff(cuts)):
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
            stored = pool.map(_checksum, self._tiers)
            found = []
            for tier in self._tiers:
                within = [each for group in self._groups(tier.first, tier.end) for each in group]
                mixed = f"xor(key_hash, place * {_MIXER}::ubigint)"
                query = f"select count(*), coalesce(sum({mixed}), 0) % {2**64} from ({self._hashed(within)})"
                found += self._records.rows(query) if within else [(0, 0)]
            return found == list(stored)

    def _groups(self, first: int, end: int) -> list[list[int]]:
        """Those of `files` that have these places, by their number."""
        within = [each for each, file in enumerate(self.files) if first <= self.starts[each] < end and file.row_count]
        return grouped(within, [self.files[each].row_count for each in within], ROWS_AT_ONCE)

    def _search(self, families: Hashes, take: Callable[[_Tier, Places, Places, Places], _Item]) -> list[_Item]:
        """`take` gets, for each slice of each tier: which families it has, the first entry of each, and how many."""

        def step(tier: _Tier) -> int:
            wanted = tier.size * _FAMILIES_IN_A_SLICE // max(len(families), 1)
            return min(max(wanted, ENTRIES_IN_A_SLICE), ENTRIES_IN_A_SLICE * _MOST_SLICES_AS_ONE)

        def search(tier: _Tier, start: int) -> _Item:
            part = np.asarray(tier.hashes()[start : start + step(tier)])
            low, high = np.searchsorted(families, part[0] & ~TIME_BITS), np.searchsorted(families, part[-1], "right")
            first = np.searchsorted(part, families[low:high])
            hit = np.flatnonzero(part[first] & ~TIME_BITS == families[low:high])
            found = np.searchsorted(part, families[hit + low] | TIME_BITS, "right") - first[hit]
            return take(tier, hit + low, first[hit] + start, found)

        slices = [(tier, start) for tier in self._tiers for start in range(0, tier.size, step(tier))]
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda each: search(*each), slices if len(families) else ()))

    def _own_tiers(self) -> list[_Tier]:
        """The longest files that cover this record's first places without a gap."""
        names = (re.match(r"(\d+)-(\d+)-(\d+)\.", file.name) for file in self._folder.glob("*.keys"))
        found = [self._tier(*map(int, name.groups())) for name in names if name]
        tiers: list[_Tier] = []
        for tier in sorted(found, key=lambda tier: (tier.first, -tier.end)):
            follows = tier.first == (tiers[-1].end if tiers else 0) and tier.end in self.starts
            if follows and tier.file.is_file() and tier.file.stat().st_size == 12 * tier.size:
                tiers.append(tier)
        return tiers

    def _tier(self, first: int, end: int, size: int) -> _Tier:
        within = self.files[bisect_left(self.starts, first) : bisect_left(self.starts, end)]
        made_from = hashlib.sha256("".join(self._digests[file.reading_id] for file in within).encode()).hexdigest()
        return _Tier(self._folder / f"{first}-{end}-{size}.{made_from[:16]}.keys", first, end, size)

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
            tiers, end = self._tiers[place:], self._tiers[-1].end
            if 3 * (tier.end - tier.first) <= end - tier.end and end - tier.first <= _MOST_PLACES_IN_A_TIER:
                size = sum(each.size for each in tiers)
                del self._tiers[place:]
                self._write(tier.first, end, size, _by_range(tiers, 2 * (size // ROWS_AT_ONCE + 1)))
                for each in tiers:
                    each.file.unlink()
                    seals.seal_of(each.file).unlink()
                return

    def _write(self, first: int, end: int, size: int, parts: Iterator[_Entries]) -> None:
        """Each part's hashes are below those of the next. numpy sorts on one core, so two are sorted at once."""
        tier, draft, written = self._tier(first, end, size), self._folder / "draft", 0
        with draft.open("wb") as file, ThreadPoolExecutor() as pool:
            while pair := list(islice(parts, 2)):
                for hashes, offsets in pool.map(_in_order, pair):
                    file.seek(8 * written)
                    file.write(hashes.data)
                    file.seek(8 * size + 4 * written)
                    file.write(offsets.data)
                    written += len(hashes)
        move_into_place(draft, tier.file)
        seals.seal(tier.file)
        self._tiers.append(tier)


def _found_entries(tier: _Tier, asked: Places, first: Places, found: Places) -> tuple[Hashes, Places]:
    entries = np.repeat(first - np.cumsum(found) + found, found) + np.arange(found.sum())
    return np.asarray(tier.hashes()[entries]), np.asarray(tier.offsets()[entries], np.int64) + tier.first


def _in_order(entries: _Entries) -> _Entries:
    hashes, offsets = entries
    order = _order(hashes)
    return hashes[order], offsets[order]


def _order(hashes: Hashes) -> Places:
    """As `argsort`. numpy sorts values many times faster, so each position rides in its hash's low bits."""
    low_bits = np.uint64((1 << len(hashes).bit_length()) - 1)
    packed = (hashes & ~low_bits) | np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    nearly = (packed & low_bits).view(np.int64)
    return nearly[np.argsort(hashes[nearly], kind="stable")]


def _by_range(tiers: list[_Tier], ranges: int) -> Iterator[_Entries]:
    bounds = np.array([2**64 * part // ranges for part in range(ranges)], np.uint64)
    spans = [pairwise([*np.searchsorted(tier.hashes(), bounds), tier.size]) for tier in tiers]
    for span in zip(*spans, strict=True):
        cuts = [(tier, slice(*ends)) for tier, ends in zip(tiers, span, strict=True)]
        yield (
            np.concatenate([tier.hashes()[cut] for tier, cut in cuts]),
            np.concatenate([tier.offsets()[cut] + np.uint32(tier.first - tiers[0].first) for tier, cut in cuts]),
        )


def _checksum(tier: _Tier) -> tuple[int, int] | None:
    """Its count too. None if it is out of order."""
    total = 0
    for start in range(0, tier.size, ENTRIES_IN_A_SLICE):
        hashes = tier.hashes()[start : start + ENTRIES_IN_A_SLICE + 1]
        if (hashes[1:] < hashes[:-1]).any():
            return None
        offsets = tier.offsets()[start : start + ENTRIES_IN_A_SLICE]
        total += int((hashes[: len(offsets)] ^ (offsets * np.uint64(_MIXER))).sum())
    return tier.size, total % 2**64
