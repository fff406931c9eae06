"""The files of the key index. A *tier* has the rows of a stretch of places: their sorted hashes, then each one's place.

All work goes by ranges of hashes, on every core. A range fits the processor's cache, and its memory is used again for
the next, which is several times quicker than taking more from the system.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from waybill.core import seals
from waybill.core.files import move_into_place
from waybill.warehouse.keys import TIME_BITS, Flags, Hashes, Keys, Places, families_of

ENTRIES_IN_A_RANGE = 1 << 18
_FAMILIES_IN_A_RANGE, _MOST_RANGES_AS_ONE = 1 << 16, 16
"""A search for fewer families is quicker in wider ranges."""
MIXER = 0x9E3779B1
"""Spreads a place over 64 bits."""

Offsets = NDArray[np.uint32]
"""Places, counted from a tier's first."""
_Result = TypeVar("_Result")


class _Entries(NamedTuple):
    hashes: Hashes
    offsets: Offsets
    tier: "Tier"


@dataclass(frozen=True)
class Tier:
    file: Path
    first: int
    end: int
    size: int

    def entries(self, cut: slice = slice(None)) -> _Entries:
        """Each use maps the file anew, so that what has been read does not stay in this process's memory."""
        content = np.asarray(np.memmap(self.file, np.uint8, "r")) if self.size else np.empty(0, np.uint8)
        hashes, offsets = content[: 8 * self.size].view(np.uint64), content[8 * self.size :].view(np.uint32)
        return _Entries(hashes[cut], offsets[cut], self)

    def write(self, hashes: Hashes, offsets: Offsets) -> None:
        """They are in any order, and `hashes` is used up. Equal ones are kept in order of place."""
        low_bits, own_bits = _bits_for(self.end - self.first), np.empty(self.end - self.first, np.uint32)
        own_bits[offsets] = hashes
        hashes &= ~low_bits
        hashes |= offsets
        hashes.sort()

        def unpacked(cut: slice) -> tuple[int, Hashes, Offsets]:
            offsets = (hashes[cut] & low_bits).astype(np.uint32)
            return cut.start, hashes[cut] & ~low_bits | own_bits.take(offsets), offsets

        self._fill(unpacked, _cuts(hashes, self.size // ENTRIES_IN_A_RANGE + 1))

    def merge(self, tiers: Sequence["Tier"]) -> None:
        def joined(*cuts: slice) -> tuple[int, Hashes, Offsets]:
            parts = list(map(Tier.entries, tiers, cuts))
            hashes = np.concatenate([part.hashes for part in parts])
            offsets = np.concatenate([part.offsets + np.uint32(part.tier.first - self.first) for part in parts])
            return sum(cut.start for cut in cuts), hashes, offsets

        self._fill(joined, *(_cuts(tier.entries().hashes, self.size // ENTRIES_IN_A_RANGE + 1) for tier in tiers))

    def _fill(self, take: Callable[..., tuple[int, Hashes, Offsets]], *cuts: Iterable[slice]) -> None:
        """`take` gives the entries of one range, and how many come before them."""

        def put(*cuts: slice) -> None:
            before, hashes, offsets = take(*cuts)
            order = _order(hashes)
            with draft.open("r+b") as file:
                file.seek(8 * before)
                file.write(hashes[order].data)
                file.seek(8 * self.size + 4 * before)
                file.write(offsets[order].data)

        (draft := self.file.with_name("draft")).write_bytes(b"")
        _side_by_side(put, *cuts)
        move_into_place(draft, self.file)
        seals.seal(self.file)

    def checksum(self) -> tuple[int, int] | None:
        """Its count too. None if it is out of order."""
        total = 0
        for start in range(0, self.size, ENTRIES_IN_A_RANGE):
            hashes, offsets, _ = self.entries(slice(start, start + ENTRIES_IN_A_RANGE + 1))
            if (hashes[1:] < hashes[:-1]).any():
                return None
            total += int((hashes ^ (offsets * np.uint64(MIXER)))[:ENTRIES_IN_A_RANGE].sum())
        return self.size, total % 2**64


def keys_of(tiers: Sequence[Tier], families: Hashes) -> Keys:
    """All that these have. They are sorted and distinct."""

    def find(wanted: slice, *cuts: slice) -> Keys:
        return _keys_among(map(Tier.entries, tiers, cuts), families[wanted])

    count = _ranges_for(tiers, len(families))
    cuts = (_cuts(tier.entries().hashes, count) for tier in tiers)
    return Keys.joined(_side_by_side(find, _cuts(families, count), *cuts))


def rivals(tiers: Sequence[Tier], stretch: range, is_wanted: Flags) -> Keys:
    """The keys that have several rows, and a wanted one in this stretch of places. `is_wanted` is of all places."""

    def shared_families(own: _Entries, parts: Sequence[_Entries]) -> Hashes:
        first = own.tier.first
        at = np.flatnonzero((own.offsets >= max(stretch.start - first, 0)) & (own.offsets < stretch.stop - first))
        at = at[is_wanted[first:].take(own.offsets[at])]
        families = own.hashes[at] & ~TIME_BITS
        is_shared = _are_of(own.hashes, at - 1, families) | _are_of(own.hashes, at + 1, families)
        at = np.flatnonzero(~is_shared)
        alone = families[at]
        for other in parts:
            if other is not own:
                is_shared[at[_are_of(other.hashes, np.searchsorted(other.hashes, alone), alone)]] = True
        return families[is_shared]

    def find(*cuts: slice) -> Keys:
        parts = [tier.entries(cut) for tier, cut in zip(tiers, cuts, strict=True) if cut.start < cut.stop]
        owners = (part for part in parts if part.tier.first < stretch.stop and stretch.start < part.tier.end)
        shared = np.concatenate([np.empty(0, np.uint64), *(shared_families(own, parts) for own in owners)])
        keys = _keys_among(parts, families_of(np.sort(shared)))
        is_here = is_wanted[keys.places] & (keys.places >= stretch.start) & (keys.places < stretch.stop)
        return keys.where((keys.sizes > 1) & (keys.count(is_here) > 0))

    count = _ranges_for(tiers, int(np.count_nonzero(is_wanted[stretch.start : stretch.stop])))
    return Keys.joined(_side_by_side(find, *(_cuts(tier.entries().hashes, count) for tier in tiers)))


def _are_of(hashes: Hashes, at: Places, families: Hashes) -> Flags:
    """A position past either end is taken for that end, which at worst finds a family with a single row."""
    are_of: Flags = hashes.take(at, mode="clip") & ~TIME_BITS == families
    return are_of


def _keys_among(parts: Iterable[_Entries], families: Hashes) -> Keys:
    found = [(np.empty(0, np.uint64), np.empty(0, np.int64))]
    for hashes, offsets, tier in parts:
        first = np.searchsorted(hashes, families)
        sizes = np.searchsorted(hashes, families | TIME_BITS, "right") - first
        at = np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        found.append((hashes[at], offsets[at].astype(np.int64) + tier.first))
    hashes, places = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(hashes, kind="stable")
    return Keys.of(hashes[order], places[order])


def _ranges_for(tiers: Sequence[Tier], families: int) -> int:
    most = sum(tier.size for tier in tiers) // ENTRIES_IN_A_RANGE
    return min(max(families // _FAMILIES_IN_A_RANGE, most // _MOST_RANGES_AS_ONE), most) + 1


def _cuts(hashes: Hashes, count: int) -> list[slice]:
    """Of sorted hashes, into so many ranges. Those that differ only in their low half are in one."""
    bounds = np.array([2**32 * each // count << 32 for each in range(count)], np.uint64)
    return [slice(*ends) for ends in pairwise([*np.searchsorted(hashes, bounds).tolist(), len(hashes)])]


def _side_by_side(work: Callable[..., _Result], *cuts: Iterable[slice]) -> list[_Result]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, *cuts))


def _bits_for(count: int) -> np.uint64:
    return np.uint64((1 << (count - 1).bit_length()) - 1)


def _order(hashes: Hashes) -> Places:
    """As a stable `argsort`. numpy sorts values many times faster, so each position rides in its hash's low bits."""
    low_bits = _bits_for(len(hashes))
    packed = (hashes & ~low_bits) | np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    nearly = (packed & low_bits).view(np.int64)
    return nearly[np.argsort(hashes[nearly], kind="stable")]
