"""Finds the keys whose later rows only repeat the first, so that nothing has to rank or price the repeats.

All rows of such a key are equal in every column, so whichever wins, the fact is the same. The repeats stay in raw and
in the index, and count as any others once their key is pending for another reason, such as a withdrawal.
"""

import numpy as np

from waybill.core.sqltext import identifier
from waybill.warehouse.connection import Warehouse
from waybill.warehouse.key_index import KeyIndex
from waybill.warehouse.keys import Flags, Keys

LEAST_SHARE_OF_A_FILE = 1 / 32
"""A few rows of a large file are about as slow to find as many. They are left to be fetched once, and ranked."""

_BLOCK_BITS = 10
_STANDING = "select reading_id from published.readings where is_live"
_NEW = """
    select reading_id
    from (from raw.reading_states where feed = 'events') as states
    left join published.readings as seen using (reading_id)
    qualify states.is_live and seen.is_live is null
        and landed_in > (select coalesce(max(run_id), 0) from published.versions)
        and delivery_order > coalesce(max(delivery_order) over (
            order by seen.is_live is null, reading_id rows between unbounded preceding and 1 preceding
        ), 0)
"""
"""Those that have landed since the last version, each in its turn."""


def are_resent(warehouse: Warehouse, index: KeyIndex, keys: Keys, is_pending: Flags, most: int) -> Flags:
    """Of each key. `is_pending` is of each of their rows, and about `most` rows are held in memory at once."""
    if not len(keys.sizes):
        return np.empty(0, np.bool_)
    is_resent = _may_be(index, keys, is_pending)
    is_unpublished = is_pending[keys.is_first()][is_resent]
    keys = keys.where(is_resent)
    # Neighbours in one file tend to be neighbours in the next, so each part reads little of either.
    blocks = keys.places[keys.is_first()] >> _BLOCK_BITS
    parts = (np.cumsum(np.bincount(blocks)) // most)[blocks]
    are_alike = np.zeros(len(parts), np.bool_)
    for part in np.flatnonzero(np.bincount(parts)):
        is_in_it = parts == part
        are_alike[is_in_it] = _are_alike(warehouse, index, keys.where(is_in_it), is_unpublished[is_in_it])
    is_resent[is_resent] = are_alike
    return is_resent


def _may_be(index: KeyIndex, keys: Keys, is_pending: Flags) -> Flags:
    """The keys whose pending rows are new and in a file each, and whose first row is one of those, or is published."""
    owners, is_first = index.owners(keys.places).astype(np.int32), keys.is_first()
    is_new = index.readings(_NEW)[owners]
    is_odd = is_pending != is_new
    is_odd[1:] |= ~is_first[1:] & ((owners[1:] < owners[:-1]) | (owners[1:] == owners[:-1]) & is_new[1:])
    stands = keys.count(index.readings(_STANDING)[owners]) > 0
    may_be: Flags = (keys.count(is_odd) == 0) & np.where(is_new[is_first], keys.count(~is_new) == 0, stands)
    wanted = np.bincount(owners[keys.spread(may_be)], minlength=len(index.files))
    is_sparse = wanted < LEAST_SHARE_OF_A_FILE * np.diff(index.starts)
    may_be &= keys.count(is_sparse[owners]) == 0
    return may_be


def _are_alike(warehouse: Warehouse, index: KeyIndex, keys: Keys, is_unpublished: Flags) -> Flags:
    """Whether each key's later rows all equal its first. None can equal another key's, which has another hash.

    Money that is not yet published is left to the ranking, since a question about it names the winner's file.
    """
    is_first = keys.is_first()
    first = index.rows_at("earliest", np.sort(keys.places[is_first]))
    later = index.rows_at("later", np.sort(keys.places[~is_first]))
    names = [identifier(name) for name in index.columns if name not in ("reading_id", "line", "reason")]
    is_the_same = " and ".join(f"later.{name} is not distinct from earliest.{name}" for name in names)
    found = warehouse.connection.execute(
        "select _place, (revenue != 0 or carrier_cost != 0) is true as has_money "
        f"from {later} as later semi join {first} as earliest on {is_the_same}"
    ).fetchnumpy()
    is_alike, has_money = np.zeros((2, index.starts[-1]), np.bool_)
    is_alike[found["_place"]], has_money[found["_place"]] = True, found["has_money"]
    is_left = is_unpublished & (keys.count(has_money[keys.places]) > 0)
    are_alike: Flags = (keys.count(is_alike[keys.places]) == keys.sizes - 1) & ~is_left
    return are_alike
