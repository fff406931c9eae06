"""Which delivered rows must be decided together, as far as hashes can tell. The rules tell keys apart by text.

The high bits of a row's hash stand for its *family*: the shipment and event type. The low bits stand for its time where
the row is a scan that has nothing to do with those at other times, and are otherwise 0. A family that has one such 0
is decided as a whole. In the others, each time is decided alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from waybill.core.settings import Settings
from waybill.core.sqltext import literal

Hashes = NDArray[np.uint64]
Places = NDArray[np.int64]
Flags = NDArray[np.bool_]

TIME_BITS = np.uint64((1 << 20) - 1)
FAMILY_HASH = f"(hash(shipment_id, event_type) & {~TIME_BITS}::ubigint)"
SINGLE_BY_DEFAULT = (
    *("created", "purchased", "sold", "shipped", "picked_up"),
    *("delivered", "returned", "cancelled", "refunded", "d1"),
)
"""It must have all of the macro `single_by_default`."""

HASHED_COLUMNS = {
    **{"shipment_id": "varchar", "event_type": "varchar", "event_timestamp": "timestamp", "is_void": "boolean"},
    **{"revenue": "decimal(18, 4)", "carrier_cost": "decimal(18, 4)"},
}


def row_hash(settings: Settings) -> str:
    """SQL over `HASHED_COLUMNS`."""
    return f"{FAMILY_HASH} + if({_stands_alone(settings)}, hash(event_timestamp) % {TIME_BITS} + 1, 0)::ubigint"


def _stands_alone(settings: Settings) -> str:
    """Of a type that repeats only by default, a void or an amount raises a question about the other times."""
    single, billable = settings.single_events, settings.billable_events or ()
    is_named = _is_one_of(settings.repeating_events)
    if "*" in single:
        return is_named
    if "*" in settings.repeating_events:
        return f"{is_named} or not {_is_one_of((*single, *billable))}"
    has_money = f"(revenue != 0 or carrier_cost != 0) and {_is_one_of(billable) if billable else 'true'}"
    return f"{is_named} or ({_is_one_of((*single, *SINGLE_BY_DEFAULT))} or is_void or {has_money}) is not true"


def _is_one_of(event_types: Iterable[str]) -> str:
    listed = ", ".join(map(literal, sorted(event_types)))
    return f"event_type in ({listed})" if listed else "false"


def families_of(hashes: Hashes) -> Hashes:
    """Each once. The hashes are sorted."""
    families = hashes & ~TIME_BITS
    return families[_is_first(families)]


@dataclass(frozen=True)
class Keys:
    places: Places
    """Of all their rows, key by key."""
    sizes: Places

    @classmethod
    def of(cls, hashes: Hashes, places: Places) -> Self:
        """From all rows of some families, in order of their hashes."""
        starts_a_family = _is_first(hashes & ~TIME_BITS)
        firsts = np.flatnonzero(starts_a_family)
        is_by_time = np.repeat(hashes[firsts] & TIME_BITS != 0, np.diff(firsts, append=len(hashes)))
        starts = np.flatnonzero(starts_a_family | is_by_time & _is_first(hashes))
        return cls(places, np.diff(starts, append=len(hashes)))

    @classmethod
    def joined(cls, parts: Iterable["Keys"]) -> Self:
        parts = [cls(np.empty(0, np.int64), np.empty(0, np.int64)), *parts]
        return cls(np.concatenate([each.places for each in parts]), np.concatenate([each.sizes for each in parts]))

    def count(self, rows: Flags) -> Places:
        """For each key, how many of its rows are flagged."""
        return np.diff(np.cumsum(rows, dtype=np.int32)[np.cumsum(self.sizes) - 1], prepend=0)

    def is_first(self) -> Flags:
        """For each row, whether its key starts with it."""
        is_first = np.zeros(len(self.places), np.bool_)
        is_first[np.cumsum(self.sizes) - self.sizes] = True
        return is_first

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each row, its key's value."""
        return np.repeat(values, self.sizes)

    def where(self, is_wanted: Flags) -> "Keys":
        return Keys(self.places[self.spread(is_wanted)], self.sizes[is_wanted])

    def split(self, parts: int) -> list["Keys"]:
        """Into that many, with about as many rows each."""
        ends = np.concatenate([[0], np.cumsum(self.sizes)])
        cuts = np.searchsorted(ends, np.linspace(0, len(self.places), parts + 1)[1:-1])
        return list(map(Keys, np.split(self.places, ends[cuts]), np.split(self.sizes, cuts)))


def _is_first(values: Hashes) -> Flags:
    return np.append(True, values[1:] != values[:-1])[: len(values)]
