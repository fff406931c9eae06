"""Where each key's delivered rows are, so that a night looks its keys up once and reads no other history.

A row's place is its number among all event rows, in order of reading. The index is a few files, each for a stretch of
places: sorted hashes, then the place of each. It is only a hint of where to look. It never decides that two keys are
equal. Each file is named after the readings that it was made from, and sealed. One that is missing, damaged or made
from other readings is made again from raw.
"""

import hashlib
import re
import shutil
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from waybill.core import seals
from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.progress import counting
from waybill.warehouse import raw
from waybill.warehouse.connection import Warehouse

KEY_HASH = "hash(shipment_id, event_type)"
"""DuckDB's hash may change between its releases, so the index is kept under a sample of it."""

ROWS_AT_ONCE = 1 << 23
ENTRIES_IN_A_SLICE = 1 << 18
"""A slice that fits the processor's cache is searched twice as fast."""
_MOST_PLACES_IN_A_TIER = 1 << 32
_KEY_COLUMNS = {"reading_id": "bigint", "shipment_id": "varchar", "event_type": "varchar", "reason": "varchar"}

Hashes = NDArray[np.uint64]
Places = NDArray[np.int64]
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
    def __init__(self, records: Warehouse, home: Home) -> None:
        self._records = records
        self.files = raw.files(records, home, "events")
        self.starts = list(accumulate((file.row_count for file in self.files), initial=0))
        sample = f"select {KEY_HASH} from (select 'an id that is stored apart' as shipment_id, 'short' as event_type)"
        self._folder = home.index / str(records.value(sample))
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
            hashes, offsets = self._entries(group)
            self._write(self.starts[group[0]], self.starts[group[-1] + 1], len(hashes), iter([(hashes, offsets)]))
        self._merge()
        return self

    def count(self, hashes: Hashes) -> NDArray[np.int32]:
        """How many rows have each of these, which are sorted and distinct."""
        counts = np.zeros(len(hashes), np.int32)
        for asked, found in self._search(hashes, lambda tier, asked, first, found: (asked, found.astype(np.int32))):
            counts[asked] += found
        return counts

    def places(self, hashes: Hashes) -> Places:
        """Of all rows that have one of these, in order."""
        return np.sort(np.concatenate([np.empty(0, np.int64), *self._search(hashes, _places)]))

    def are_in(self, hashes: Hashes, readings: Collection[int]) -> NDArray[np.bool_]:
        """Whether each of these has a row in one of the readings."""
        is_meant, starts = np.array([file.reading_id in readings for file in self.files]), np.array(self.starts)

        def those(tier: _Tier, asked: Places, first: Places, found: Places) -> Places:
            owners = np.searchsorted(starts, _places(tier, asked, first, found), "right") - 1
            return np.repeat(asked, found).compress(is_meant[owners])

        are_in = np.zeros(len(hashes), np.bool_)
        for each in self._search(hashes, those) if readings else ():
            are_in[each] = True
        return are_in

    def agrees_with_raw(self) -> bool:
        """Whether it is in order, and has a right entry for each row that it covers, by their count and checksum."""
        count, checksum = 0, 0
        for tier in self._tiers:
            for start in range(0, tier.size, ROWS_AT_ONCE):
                hashes = tier.hashes()[start : start + ROWS_AT_ONCE + 1]
                if (hashes[1:] < hashes[:-1]).any():
                    return False
                offsets = tier.offsets()[start : start + ROWS_AT_ONCE]
                count, checksum = (
                    count + len(offsets),
                    checksum + _checksum(hashes[: len(offsets)], offsets, tier.first),
                )
            for group in self._groups(tier.first, tier.end):
                hashes, offsets = self._entries(group)
                count, checksum = count - len(offsets), checksum - _checksum(hashes, offsets, self.starts[group[0]])
        return count == 0 and checksum % 2**64 == 0

    def _groups(self, first: int, end: int) -> list[list[int]]:
        """Those of `files` that have these places, by their number."""
        within = [each for each, file in enumerate(self.files) if first <= self.starts[each] < end and file.row_count]
        return grouped(within, [self.files[each].row_count for each in within], ROWS_AT_ONCE)

    def _search(self, hashes: Hashes, take: Callable[[_Tier, Places, Places, Places], _Item]) -> list[_Item]:
        """`take` gets, for each slice of each tier: which hashes it has, the first entry of each, and how many."""

        def search(tier: _Tier, start: int) -> _Item:
            part = np.asarray(tier.hashes()[start : start + ENTRIES_IN_A_SLICE])
            low, high = np.searchsorted(hashes, part[0]), np.searchsorted(hashes, part[-1], "right")
            first = np.searchsorted(part, hashes[low:high])
            hit = np.flatnonzero(part[first] == hashes[low:high])
            found = np.searchsorted(part, hashes[hit + low], "right") - first[hit]
            return take(tier, hit + low, first[hit] + start, found)

        slices = [(tier, start) for tier in self._tiers for start in range(0, tier.size, ENTRIES_IN_A_SLICE)]
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda each: search(*each), slices if len(hashes) else ()))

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

    def _entries(self, group: Sequence[int]) -> tuple[Hashes, NDArray[np.uint32]]:
        """From raw, for these of `files`: each usable row's hash, and its place counted from the first's."""
        files = [self.files[each] for each in group]
        rows = self._records.connection.execute(
            f"""
            select {KEY_HASH} as key_hash, cast(start + file_row_number as uinteger) as place
            from {raw.scan(files, _KEY_COLUMNS | {"file_row_number": "bigint"})}
            inner join (select unnest(?) as reading_id, unnest(?) as start) using (reading_id)
            where reason is null
            """,
            [[file.reading_id for file in files], [self.starts[each] - self.starts[group[0]] for each in group]],
        ).fetchnumpy()
        return np.asarray(rows["key_hash"]), np.asarray(rows["place"])

    def _merge(self) -> None:
        """A tier joins those after it once they are three times its size, so each entry is written a few times."""
        for place, tier in enumerate(self._tiers):
            tiers, end = self._tiers[place:], self._tiers[-1].end
            if 3 * (tier.end - tier.first) <= end - tier.end and end - tier.first <= _MOST_PLACES_IN_A_TIER:
                size = sum(each.size for each in tiers)
                del self._tiers[place:]
                self._write(tier.first, end, size, _by_range(tiers, size // ROWS_AT_ONCE + 1))
                for each in tiers:
                    each.file.unlink()
                    seals.seal_of(each.file).unlink()
                return

    def _write(self, first: int, end: int, size: int, parts: Iterator[tuple[Hashes, NDArray[np.uint32]]]) -> None:
        """Each part's hashes are below those of the next."""
        tier, draft, written = self._tier(first, end, size), self._folder / "draft", 0
        with draft.open("wb") as file:
            for hashes, offsets in parts:
                order = _order(hashes)
                file.seek(8 * written)
                file.write(hashes[order].data)
                file.seek(8 * size + 4 * written)
                file.write(offsets[order].data)
                written += len(order)
        move_into_place(draft, tier.file)
        seals.seal(tier.file)
        self._tiers.append(tier)


def _places(tier: _Tier, asked: Places, first: Places, found: Places) -> Places:
    entries = np.repeat(first - np.cumsum(found) + found, found) + np.arange(found.sum())
    return np.asarray(tier.offsets()[entries], np.int64) + tier.first


def _order(hashes: Hashes) -> Places:
    """As `argsort`. numpy sorts values many times faster, so each position rides in its hash's low bits."""
    low_bits = np.uint64((1 << len(hashes).bit_length()) - 1)
    packed = (hashes & ~low_bits) | np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    nearly = (packed & low_bits).view(np.int64)
    return nearly[np.argsort(hashes[nearly], kind="stable")]


def _by_range(tiers: list[_Tier], ranges: int) -> Iterator[tuple[Hashes, NDArray[np.uint32]]]:
    bounds = np.array([2**64 * part // ranges for part in range(ranges)], np.uint64)
    spans = [pairwise([*np.searchsorted(tier.hashes(), bounds), tier.size]) for tier in tiers]
    for span in zip(*spans, strict=True):
        cuts = [(tier, slice(*ends)) for tier, ends in zip(tiers, span, strict=True)]
        yield (
            np.concatenate([tier.hashes()[cut] for tier, cut in cuts]),
            np.concatenate([tier.offsets()[cut] + np.uint32(tier.first - tiers[0].first) for tier, cut in cuts]),
        )


def _checksum(hashes: Hashes, offsets: NDArray[np.uint32], first: int) -> int:
    return int((hashes * (2 * (offsets.astype(np.uint64) + np.uint64(first)) + 1)).sum())
