"""A referentially whole extract of one version: some shipments, all their events, and just the rows that go with them.

The draw and the cuts are the macros of snapshot_tools, so a dbt project with the same seed draws the same shipments.
"""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from waybill.core.errors import UsageError, WaybillError
from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.sqltext import file_to_read, literal
from waybill.evidence import dbt_sql
from waybill.evidence.access import read_private, read_version
from waybill.evidence.fates import cost_lines_with_fates, readings_as_of, rows_with_fates
from waybill.warehouse import Warehouse

log = logging.getLogger(__name__)

OpenPrivate = Callable[[Home], AbstractContextManager[Warehouse]]


@dataclass(frozen=True)
class Sample:
    version: int
    shipments: int
    folder: Path
    rows_by_file: dict[str, int]


def write_sample(
    home: Home,
    folder: Path,
    shipments: int,
    seed: str = "0",
    version: int | None = None,
    open_private: OpenPrivate = read_private,
) -> Sample:
    """No file is replaced until all four are written. A caller that holds the lock passes `open_private`."""
    folder = _checked(home, folder)
    with read_version(home, version) as reader:
        version = reader.value("select max(version) from versions")
    if version is None:
        raise WaybillError("Nothing is published yet, so there is nothing to sample. `waybill status` says why.")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".sample-", dir=folder) as name:
        draft = Path(name)
        # The draw is the slow part, and needs no lock.
        with read_version(home, version) as reader:
            drawn = _draw(reader, draft, shipments, seed)
            rows_by_file = _write(reader, draft, _published_rows())
        with open_private(home) as warehouse:
            rows_by_file |= _write(warehouse, draft, _delivered_rows(warehouse, draft, version))
        for file in rows_by_file:
            move_into_place(draft / file, folder / file)
    return Sample(version, drawn, folder, rows_by_file)


def _checked(home: Home, folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    if folder.is_relative_to(home.inbox.resolve()):
        raise UsageError(
            f"{folder} is in the inbox, where the sample would be loaded as a delivery. Name another folder."
        )
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. A sample is four files: name a folder for them.")
    return folder


def _draw(reader: Warehouse, draft: Path, shipments: int, seed: str) -> int:
    log.info("Drawing the shipments")
    keys = dbt_sql.macro("sample_keys", "fct_shipments", "shipment_id", size=min(shipments, 2**62), seed=seed)
    reader.execute(f"create temporary table drawn as {keys}")
    reader.execute(f"create temporary table drawn_facts as {_cut('fct_shipments', 'drawn', 'shipment_id')}")
    return int(reader.value(f"copy drawn to {literal(str(draft / 'drawn.parquet'))} (format parquet)"))


def _published_rows() -> dict[str, str]:
    return {
        "fct_shipments.csv": "from drawn_facts order by shipment_id, event_timestamp, event_type",
        "dim_carrier.csv": f"{_cut('dim_carrier', 'drawn_facts', 'carrier_key')} order by carrier_id, effective_start",
    }


def _delivered_rows(warehouse: Warehouse, draft: Path, version: int) -> dict[str, str]:
    """Events as they stood when the version was published. Costs make no version, so they count until the next one."""
    drawn = f"read_parquet({file_to_read(draft / 'drawn.parquet')}, hive_partitioning = false)"
    [(published_in, replaced_in)] = warehouse.rows(
        """
        select run_id, coalesce(lead(run_id) over (order by version), (select max(run_id) + 1 from control.runs))
        from published.versions qualify version = ?
        """,
        version,
    )
    for feed in ("events", "costs"):
        cut = _cut(f"raw.{feed}", drawn, "shipment_id")
        warehouse.execute(f"create or replace temporary table drawn_{feed} as {cut}")
    return {
        "raw_events.csv": f"""
            select * exclude (delivery_id, path, line, landed_at, delivery_order, reading_id, fate, reason),
                delivery_id, path, line, landed_at, fate, reason
            from ({rows_with_fates("drawn_events", readings_as_of(published_in))})
            order by shipment_id, delivery_order, line
        """,
        "cost_lines.csv": f"""
            select shipment_id, event_date, carrier_id, invoice_id, amount, currency, delivery_id, path, line, landed_at
            from ({cost_lines_with_fates("drawn_costs", readings_as_of(replaced_in - 1))})
            where fate = 'current'
            order by shipment_id, delivery_order, line
        """,
    }


def _cut(relation: str, sample: str, key: str) -> str:
    return str(dbt_sql.macro("cut_to_sample", relation, sample, key))


def _write(warehouse: Warehouse, draft: Path, queries: dict[str, str]) -> dict[str, int]:
    return {
        file: warehouse.value(f"copy ({query}) to {literal(str(draft / file))} (format csv, header)")
        for file, query in queries.items()
    }
