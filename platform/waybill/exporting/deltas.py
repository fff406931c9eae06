"""The rows that a large table has lost and gained since it was sent, found without reading all of it."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.exporting.tables import Table, configure, inputs_of
from waybill.transform.project import load_project
from waybill.warehouse import Warehouse, parcels, parquet
from waybill.warehouse.reader import read_record

FACTS, PARCELS = "fct_shipments", "parcels"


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
    home: Home, reader: Warehouse, table: Table, catalog: Path, inputs: str | None, scratch: Path
) -> Delta | None:
    """`parcels` has no log, so its rows in the catalog that was last sent are compared with the present ones.

    Unless something that bills rest on has changed, only the ids in the facts' log are.
    None where that catalog can't be read any more.
    """
    project, (old, new) = load_project(home), (scratch / f"{side}.parquet" for side in ("old", "new"))
    sources = project.sources([PARCELS])
    bills = sources - project.sources([FACTS])
    try:
        with read_record(home, catalog) as earlier:
            configure(earlier, home.settings(), scratch / "spilled-earlier")
            if inputs_of(earlier, sources) != inputs:
                return None
            ids = None
            has_bills = any(each.rows("from finance.cost_files limit 1") for each in (earlier, reader))
            if not has_bills or inputs_of(earlier, bills) == inputs_of(reader, bills):
                since = earlier.value("select max(version) from published.versions")
                parquet.write(reader, parcels.changed_ids(since), scratch / "ids.parquet")
                ids = f"from {parquet.read([scratch / 'ids.parquet'])}"
            _write_parcels(earlier, table, ids, old)
    except (duckdb.Error, WaybillError):
        return None
    _write_parcels(reader, table, ids, new)

    def only_in(one: Path, other: Path) -> str:
        rows, others = (
            f"(select *, hash(hash({table.names})) as whole from {parquet.read([f])})" for f in (one, other)
        )
        file = one.with_suffix(".only")
        parquet.write(reader, f"select {table.names} from {rows} anti join {others} using (shipment_id, whole)", file)
        return table.rows(source=parquet.read([file]))

    return Delta(only_in(old, new), only_in(new, old))


def _write_parcels(reader: Warehouse, table: Table, ids: str | None, file: Path) -> None:
    parquet.write(reader, f"from {table.rows(source=ids and f'({parcels.of_ids(reader, ids)})')}", file)
