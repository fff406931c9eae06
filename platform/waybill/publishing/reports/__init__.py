"""Undated reports, kept as whole versions.

The lander records deliveries, `versions` takes each change through the dbt snapshot, and `keys` writes the downstream
files. Each step finds its own unfinished work, so any of them may be killed or run alone.
"""

from waybill.core.wording import counted
from waybill.landing import deliveries
from waybill.publishing.reports import keys, versions
from waybill.warehouse.writer import Writer


def capture_all(writer: Writer) -> None:
    deliveries.land(writer, "reports")
    catch_up(writer)


def catch_up(writer: Writer) -> None:
    """All but the landing. This is how a report follows a withdrawal."""
    versions.snapshot(writer).raise_for_errors()
    keys.write_missing(writer)


def summary_lines(writer: Writer) -> list[str]:
    return [
        f"Captured version {version.number} of the report {version.report_name}: {counted(version.row_count, 'row')}."
        for version in versions.recorded(writer, only_this_run=True)
    ]
