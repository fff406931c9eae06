"""Makes storage's limits so small that a few rows fill batches, tiers of the index and days' files."""

from waybill.core.settings import Settings
from waybill.warehouse import compaction, fetching, key_index, scope, tiers


def shrink(patch, rows_per_batch=10**6):
    patch.setattr(scope, "ROWS_PER_MB", rows_per_batch / Settings().warehouse.memory_limit_mb)
    patch.setattr(fetching, "ROWS_IN_A_ROW_GROUP", 8)
    patch.setattr(key_index, "ROWS_AT_ONCE", 16)
    patch.setattr(scope, "ROWS_AT_ONCE", 16)
    patch.setattr(tiers, "ENTRIES_IN_A_RANGE", 7)
    patch.setattr(tiers, "_MOST_RANGES_AS_ONE", 1)
    patch.setattr(compaction, "DAYS_TO_SETTLE", 1)
    patch.setattr(compaction, "LEAST_ROWS_OF_A_DAY", 4)
    patch.setattr(compaction, "MOST_ROWS_OF_THE_REST", 10)
