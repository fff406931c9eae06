"""A referentially whole extract of one version: some shipments, all their events, and just the rows that go with them.

The draw is the macro of snapshot_tools, so a dbt project with the same seed draws the same shipments.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from waybill.core.csvtext import for_a_spreadsheet_in_sql
from waybill.core.errors import UsageError, WaybillError
from waybill.core.files import move_into_place
from waybill.core.home import Home
from waybill.core.sqltext import identifier, literal
from waybill.evidence.access import narrow, read_version
from waybill.transform.project import load_project
from waybill.warehouse import Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    version: int
    shipments: int
    folder: Path
    rows_by_file: dict[str, int]


def write_sample(home: Home, folder: Path, shipments: int, seed: str = "0", version: int | None = None) -> Sample:
    """No file is replaced until all four are written."""
    folder = _checked(home, folder)
    with read_version(home, version) as reader:
        version = reader.value("select max(version) from versions")
        if version is None:
            raise WaybillError("Nothing is published yet, so there is nothing to sample. `waybill status` says why.")
        drawn = _draw(reader, home, shipments, seed)
        narrow(reader, home, version, "shipment_id in (from drawn)")
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".sample-", dir=folder) as draft:
            rows_by_file = {
                file: _write(reader, query, Path(draft, file)) for file, query in _extracts(reader, version)
            }
            for file in rows_by_file:
                move_into_place(Path(draft, file), folder / file)
    return Sample(version, drawn, folder, rows_by_file)


def _write(reader: Warehouse, query: str, file: Path) -> int:
    columns = ((identifier(name), kind) for name, kind, *_ in reader.rows(f"describe {query}"))
    cells = (f"{for_a_spreadsheet_in_sql(name)} as {name}" if kind == "VARCHAR" else name for name, kind in columns)
    rows = f"select {', '.join(cells)} from ({query})"
    return int(reader.value(f"copy ({rows}) to {literal(str(file))} (format csv, header)"))


def _checked(home: Home, folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    if folder.is_relative_to(home.inbox.resolve()):
        raise UsageError(
            f"{folder} is in the inbox, where the sample would be loaded as a carrier's file. Name another folder."
        )
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. A sample is four files: name a folder for them.")
    return folder


def _draw(reader: Warehouse, home: Home, shipments: int, seed: str) -> int:
    from waybill.transform import dbt_runner

    log.info("Drawing the shipments")
    call = f"sample_keys('fct_shipments', 'shipment_id', {min(shipments, 2**62)}, env_var('WAYBILL_SEED'))"
    keys = dbt_runner.render(home, load_project(home), f"{{{{ {call} }}}}", {"WAYBILL_SEED": seed})
    reader.execute(f"create temporary table drawn as {keys}")
    reader.execute("create temporary table drawn_facts as from fct_shipments semi join drawn using (shipment_id)")
    return int(reader.value("select count(*) from drawn"))


def _extracts(reader: Warehouse, version: int) -> Iterator[tuple[str, str]]:
    """Each query is run before the next is asked for.

    Events are as they stood when the version was published. Costs make no version, so they count until the next one.
    """
    [(published_in, replaced_in)] = reader.rows(
        """
        select run_id, coalesce(lead(run_id) over (order by version), (select max(run_id) + 1 from control.runs))
        from waybill.published.versions qualify version = ?
        """,
        version,
    )
    yield "fct_shipments.csv", "from drawn_facts order by shipment_id, event_timestamp, event_type"
    yield (
        "dim_carrier.csv",
        "from dim_carrier semi join drawn_facts using (carrier_key) order by carrier_id, effective_start",
    )
    _go_back_to(reader, published_in)
    yield "raw_events.csv", "from event_fates order by shipment_id, landed_at, delivery_id, line"
    _go_back_to(reader, replaced_in - 1)
    first = "shipment_id, event_date, carrier_id, invoice_id, amount, currency, delivery_id, path, line"
    yield (
        "cost_lines.csv",
        f"""
        select {first}, landed_at, lines.* exclude ({first}, reading_id, fate, reason)
        from cost_line_fates as lines inner join (select delivery_id, landed_at from deliveries) using (delivery_id)
        where fate = 'current' order by shipment_id, landed_at, delivery_id, line
        """,
    )


def _go_back_to(reader: Warehouse, run_id: int) -> None:
    """Have the fates computed from the readings as they stood at the end of a run."""
    reader.execute(
        f"""
        create or replace view raw.readings as from waybill.raw.readings where run_id <= {run_id};
        create or replace view raw.deliveries as
        select deliveries.* replace (coalesce(was_withdrawn, is_withdrawn) as is_withdrawn)
        from waybill.raw.deliveries as deliveries left join (
            select delivery_id, not arg_min(is_withdrawn, rowid) as was_withdrawn
            from waybill.raw.withdrawals where run_id > {run_id} group by delivery_id
        ) using (delivery_id)
        """
    )
