"""The rows that a large table has lost and gained since it was sent, found without reading all of it."""

from dataclasses import dataclass
from pathlib import Path

from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.exporting.tables import Table
from waybill.warehouse import Warehouse

PARCELS = "parcels"


@dataclass(frozen=True)
class Delta:
    """Each is to follow FROM. Every removed row was sent, and every added one is present."""

    removed: str
    added: str


def of_log(reader: Warehouse, table: Table, sent: int, last: int) -> Delta:
    removed, added = (table.rows(f"version > {sent} and sign = {sign}", table.about.log) for sign in (-1, 1))
    if last <= sent + 1:
        return Delta(removed, added)
    # A later version may remove what an earlier one added. Few keys have any removal, and only those are compared.
    joined = f"join {removed} as removed on {table.same_key('added', 'removed')}"
    again = f"(from {added} as added semi {joined})"
    return Delta(
        f"(from {removed} except all from {again})",
        f"(from {added} as added anti {joined} union all (from {again} except all from {removed}))",
    )


def of_parcels(
    home: Home, settings: Settings, reader: Warehouse, table: Table, catalog: Path, inputs: str | None, scratch: Path
) -> Delta | None:
    return None
