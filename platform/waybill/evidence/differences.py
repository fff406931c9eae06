"""What the held candidate would change, or what lies between two versions."""

from contextlib import suppress
from typing import Any

import duckdb

from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.warehouse import log, parquet
from waybill.warehouse.reader import read_record


def differences(home: Home, versions: tuple[int, int] | None) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns of `changes`, and rows of it. Version 0 is the empty warehouse."""
    with read_record(home) as record:
        last = record.value("select coalesce(max(version), 0) from published.versions")
        rows = "published.held_changes"
        if versions:
            if versions[0] > versions[1]:
                raise UsageError(f"Version {versions[0]} is after {versions[1]}. Give the earlier one first.")
            if versions[1] > last:
                raise WaybillError(f"There is no version {versions[1]}. The last is {last}.")
            rows = f"published.changes where version > {versions[0]} and version <= {versions[1]}"
        return record.column("describe published.changes"), record.rows(
            f"from {rows} order by cause != 'new', cause, event_date, carrier_id, version"
        )


def reference_files(home: Home, versions: tuple[int, int] | None) -> list[str]:
    """The tariffs and rates to which those changes' cause `reference_change` goes back."""
    # The candidate's files are private, and a load may be replacing them.
    with read_record(home) as record, suppress(PermissionError, duckdb.IOException):
        if versions:
            rows = log.side(record, home, "added", f"version > {versions[0]} and version <= {versions[1]}")
        elif held := [file for file, kind in log.change_set_files(record, home) if kind == "added"]:
            rows = f"from {parquet.read(held)}"
        else:
            return []
        return record.column(
            "select distinct path || if(is_withdrawn, ' (withdrawn)', '') from raw.deliveries "
            f"semi join (from ({rows}) where cause = 'reference_change') using (delivery_id) order by all"
        )
    return []
