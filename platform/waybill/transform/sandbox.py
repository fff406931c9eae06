"""dbt's own command line, over both projects, on a copy of the catalog. It writes nothing that a load or a reader uses.

The copy lasts until the next command that writes, so that `run` and then `test` work as they do in any project.
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace

from filelock import FileLock

from waybill.core import clock, seals
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.sqltext import identifier
from waybill.transform import dbt_runner, own_project, state
from waybill.transform.graph import OWN, PUBLISHED, Project
from waybill.transform.project import load_project
from waybill.warehouse import Warehouse, connect, log, scope, setup, views
from waybill.warehouse.reader import copy_record, read_record, require_files
from waybill.warehouse.writer import Writer

_BUILDS_WHAT_IT_READS = {"build", "run", "seed", "snapshot", "ls", "list", "parse", "debug", "clean", "serve"}
_SELECTS = ("-s", "--select", "-m", "--models", "--selector", "--inline", "--help", "-h", "--version")


def run_dbt(home: Home, arguments: Sequence[str]) -> int:
    """Returns dbt's exit status."""
    settings, project = home.require().settings(), own_project.load_with_waybill(home)
    with read_record(home) as record:
        require_files(record, home)
        stamp = record.value("select stamp from control.catalogs")
    parent = home.dbt / "sandbox"
    with FileLock(parent.with_suffix(".lock")):
        sandbox = Home(parent / f"{stamp}-{state.fingerprint(settings.model_dump())[:12]}")
        if is_new := not seals.is_intact(sandbox.root):
            shutil.rmtree(parent, ignore_errors=True)
            sandbox.private.mkdir(parents=True)
            copy_record(home, sandbox.warehouse)
        with connect(sandbox.warehouse) as connection:
            warehouse = Warehouse(connection)
            setup.prepare(warehouse, settings)
            if is_new:
                _settle(warehouse, home)
                _copy_seeds(warehouse, project)
            last_clock = warehouse.value("select max(clock) from control.runs")
            writer = Writer(home, settings, warehouse, 0, last_clock or clock.real_now())
            run = state.of_run(writer) | {"change_set": log.change_set_paths(sandbox, 0)}
            log.change_set_folder(sandbox).mkdir(parents=True, exist_ok=True)
            is_everything = not any(word.split("=")[0] in _SELECTS for word in arguments)
            if is_everything and not _BUILDS_WHAT_IT_READS & set(arguments) and not warehouse.tables("analytics"):
                _build_working_tables(replace(writer, home=sandbox), home, run)
            variables = {
                **{"WAYBILL_RUN": json.dumps(run, default=str), "WAYBILL_WAREHOUSE": str(sandbox.warehouse)},
                **{"DBT_TARGET_PATH": str(home.project / "target"), "DBT_LOG_PATH": str(home.project / "logs")},
            }
            outcome = dbt_runner.invoke(project, list(arguments), variables, dbt_runner.manifest_for(project, run))
        seals.seal(sandbox.root)
    if outcome.exception:
        raise WaybillError(f"dbt: {outcome.exception}")
    return 0 if outcome.success else 1


def _settle(warehouse: Warehouse, home: Home) -> None:
    """Nothing is pending there, so Waybill's own models give what is published."""
    views.create_all(warehouse, home)
    scope.clear(warehouse)
    warehouse.execute(
        """
        delete from raw.readings where reading_id in (
            select reading_id from raw.reading_states where feed in ('events', 'carriers')
            except select reading_id from published.readings
        );
        update raw.deliveries set is_withdrawn = not seen.is_live
        from (select delivery_id, max(is_live) as is_live from published.readings group by all) as seen
        where deliveries.delivery_id = seen.delivery_id
        """
    )


def _copy_seeds(warehouse: Warehouse, project: Project) -> None:
    """The catalog has a view of each table's file, and dbt won't load a seed in place of a view."""
    for node in project.stage(OWN):
        if node.materialized == "seed" and node.name in warehouse.tables("main"):
            name = identifier(node.name)
            warehouse.execute(
                f"create table _seed as from {name}; drop view {name}; alter table _seed rename to {name}"
            )


def _build_working_tables(sandbox: Writer, home: Home, run: dict[str, object]) -> None:
    """Waybill's checks and unit tests read them."""
    project = load_project(home)
    names = [node.name for node in project.nodes.values() if not node.is_check and node.stage != PUBLISHED]
    results = dbt_runner.build(sandbox.home, project, names, run)
    if errors := [f"dbt could not build {each.name}: {each.message}" for each in results if each.status == "error"]:
        raise WaybillError("\n".join(errors))
