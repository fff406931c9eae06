"""Holds published/current.duckdb, table by table and view by view, against what the writer's records would make."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from waybill.core.home import Home
from waybill.core.sqltext import file_to_read, identifier, literal
from waybill.core.wording import listed
from waybill.evidence.verification import digests
from waybill.evidence.verification.findings import Fault, Findings
from waybill.warehouse import Warehouse

_NAME = "published/current.duckdb"
_WRITE_AGAIN = "Run `waybill run`, which writes it anew."

_PART_OF_A_VERSION = {
    *("history.versions", "history.changes", "history.dim_carrier", "versions", "changes", "restatements"),
    *("fct_shipments", "dim_carrier", "daily_revenue", "shipment_changes", "bookings", "ledger"),
}
"""The rest tells of the present, which a run changes before it writes the catalog."""

_COMPARED = {
    # A run writes the catalog before it ends, and one that was killed doesn't write it at all.
    "history.runs": """
        select run_id, command, clock, started_at, system_user from {table}
        where run_id <= (select max(run_id) from found.history.runs)
    """,
}


def check(kept: Warehouse, home: Home, folder: Path, version: int, findings: Findings, with_views: bool) -> None:
    """`kept` has the views that the catalog should have, if they are to be compared."""
    copy = folder / home.catalog.name
    if not copy.exists():
        findings.faults.append(Fault(f"{_NAME} is missing.", _WRITE_AGAIN))
        return
    try:
        kept.execute(f"attach {literal(str(copy))} as found (read_only)")
        root = Path(kept.value("select root from found.history.home") or "")
        shown = kept.value("select coalesce(max(version), 0) from found.history.versions")
        is_behind = _is_behind_a_stopped_run(kept)
        changed = [*_changed_tables(kept), *(_changed_views(kept, home.root, root) if with_views else ())]
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].replace(str(copy), _NAME)
        findings.faults.append(Fault(f"{_NAME} is damaged ({cause}).", _WRITE_AGAIN))
        return
    if is_behind and (behind := sorted(set(changed) - _PART_OF_A_VERSION)):
        changed = sorted(set(changed) & _PART_OF_A_VERSION)
        findings.notes.append(f"A run stopped before it wrote {_NAME}, so {listed(behind)} lag until the next.")
    findings.record("the catalog equals the writer's records", _faults(shown, version, sorted(set(changed))))
    if root != home.root:
        findings.notes.append(f"This home was at {root}, and dashboards read the files there until the next run.")


def _is_behind_a_stopped_run(kept: Warehouse) -> bool:
    """A run that is interrupted ends without writing the catalog, and one that is killed may have written it early."""
    return bool(
        kept.value(
            """
            with written as (select max(run_id) as last_run_id from found.history.runs)
            select count(*) from records.history.runs, written
            where clock is not null and (run_id > last_run_id or (run_id = last_run_id and finished_at is null))
            """
        )
    )


def _faults(shown: int, version: int, changed: list[str]) -> Iterator[Fault]:
    if shown > version:
        yield Fault(
            f"{_NAME} has version {shown}, and the writer's records end at {version}.",
            "If private/ came from an older backup, restore a later one: the next run would go on from there.",
        )
    elif shown < version:
        yield Fault(f"{_NAME} is at version {shown}, though {version} was published.", _WRITE_AGAIN)
    elif changed:
        yield Fault(f"{_NAME} differs from the writer's records in {listed(changed)}.", _WRITE_AGAIN)


def _changed_tables(kept: Warehouse) -> Iterator[str]:
    expected, found = (
        {
            (schema, table): columns
            for schema, table, columns in kept.rows(
                """
                select schema_name, table_name, list((column_name, data_type) order by column_index)
                from duckdb_columns() semi join duckdb_tables() using (database_name, schema_name, table_name)
                where database_name = ? and schema_name in ('main', 'history') and table_name != 'home'
                group by all
                """,
                database,
            )
        }
        for database in ("records", "found")
    )
    for key in expected.keys() | found.keys():
        name = ".".join(key)
        query, table = _COMPARED.get(name, "from {table}"), ".".join(map(identifier, key))
        if expected.get(key) != found.get(key) or digests.differing(
            kept, query.format(table=f"records.{table}"), query.format(table=f"found.{table}"), "true"
        ):
            yield name.removeprefix("main.")


def _changed_views(kept: Warehouse, root: Path, written_at: Path) -> Iterator[str]:
    def queries(database: str, home_root: Path) -> dict[str, str]:
        """With the home's path left out, because a home may be moved."""
        path = file_to_read(home_root).removesuffix("'")
        rows = kept.rows(
            "select view_name, sql from duckdb_views() where database_name = ? and not internal and schema_name = 'main'",
            database,
        )
        return {name: text.partition(" AS ")[2].replace(path, "'") for name, text in rows}

    expected, found = queries("records", root), queries("found", written_at)
    return (name for name in expected.keys() | found.keys() if expected.get(name) != found.get(name))
