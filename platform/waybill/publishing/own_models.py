"""Builds and tests the home's own models on what readers are about to see, and publishes them with it.

dbt is given a draft of the next catalog. So `ref()` reads just what readers will, and a model can harm nothing.
Another engine is sent that draft's sources, builds the models itself, and gives back a copy of each.
"""

import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from waybill.core.columns import FEEDS
from waybill.core.errors import WaybillError
from waybill.core.sqltext import identifier, literal
from waybill.core.wording import counted
from waybill.publishing import versions
from waybill.transform import builds, candidate, checks, definitions, own_project, state
from waybill.transform.graph import OWN, Project
from waybill.warehouse import built, catalog, files, parquet, setup
from waybill.warehouse.connection import Warehouse, connect
from waybill.warehouse.workplace import Models, NotCopiedError
from waybill.warehouse.workplaces import workplace_of
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

_OF_THE_VERSION = {"versions", "changes", "dim_carrier", "change_log", "added_rows", "removed_rows", "last_added_rows"}
_MOST_LETTERS_OF_AN_EXAMPLE = 200


def _database(writer: Writer) -> Path:
    return writer.home.candidate / OWN / writer.home.warehouse.name


def _inputs(writer: Writer) -> str | None:
    """None where the home has no models or tests. It is the same before and after the candidate is published."""
    if not (revision := own_project.revision(writer.home)):
        return None
    return state.fingerprint(
        revision, state.of_views(writer), candidate.inputs(writer), writer.settings.warehouse.place
    )


def _present_read(writer: Writer) -> str | None:
    """A hash of what the home's tables and tests read that belongs to no version, such as the books."""
    project = own_project.load_with_waybill(writer.home)
    tables = {
        "raw.files" if schema == "raw" and name in (*FEEDS, "quarantined") else f"{schema}.{name}"
        for schema, name in project.sources(node.name for node in project.stage(OWN) if node.has_rows)
        if schema in setup.RECORD_SCHEMAS and name in writer.warehouse.tables(schema)
        if not (schema == "published" and name in _OF_THE_VERSION) and (schema, name) != ("control", "run")
    }
    contents = [writer.warehouse.value(f"select sum(hash(each)) from {table} as each") for table in sorted(tables)]
    return state.fingerprint(contents) if contents else None


def _published_inputs(writer: Writer) -> str | None:
    inputs: str | None = writer.warehouse.value("select inputs from published.project")
    return inputs


def is_pending(writer: Writer) -> bool:
    inputs = _inputs(writer)
    return inputs != _published_inputs(writer) if inputs else bool(writer.warehouse.rows("from published.project"))


def is_built(writer: Writer) -> bool:
    """Whether what is pending has been built and tested, well or not."""
    made_from = writer.warehouse.column("select distinct inputs from control.builds where stage = ?", OWN)
    inputs = _inputs(writer)
    return inputs in (None, _published_inputs(writer)) or (made_from == [inputs] and _database(writer).exists())


def build(writer: Writer) -> builds.Build:
    """The candidate is up to date and has passed its checks, or nothing is pending."""
    warehouse, home, inputs = writer.warehouse, writer.home, _inputs(writer)
    has_failed = bool(checks.failed(writer, "block"))
    if inputs and is_built(writer) and not has_failed:
        return builds.Build({}, {})
    built.end(warehouse, OWN)
    workplace = workplace_of(writer)
    if not (inputs and (project := own_project.load(home, workplace.dialect))):
        return builds.Build({}, {})
    from waybill.transform import dbt_runner

    definitions.refresh(writer)
    is_next = candidate.has_new_inputs(writer) and versions.changes_something(writer)
    version = writer.published_version + 1
    with catalog.drafting(warehouse, home, _database(writer)):
        definitions.replace_own(warehouse, [])
        if is_next:
            versions.rehearse(writer, version)
    names = [node.name for node in project.stage(OWN)]
    with connect(_database(writer)) as connection:
        draft = Warehouse(connection)
        setup.configure(draft, writer.settings)
        run = state.of_run(writer)
        workplace.start_own()
        workplace.send(builds.inputs_of(project, names), draft)
        results = dbt_runner.build(home, project, names, run, workplace.engine, _database(writer)) if names else []
        errors = {_file(project, each.name): each.message for each in results if each.status == "error"}
        done = [each for each in results if each.status not in ("error", "skipped") and each.name in project.nodes]
        draft.execute("create table analytics.own (place bigint, name varchar, query varchar)")
        models: Models = []
        with warehouse.transaction():
            built.note(warehouse, [built.Entry(OWN, OWN, False, None if errors else inputs)])
            for build_id, result in enumerate(done, built.next_id(warehouse)):
                node = project.nodes[result.name]
                if node.is_check:
                    built.note(warehouse, [built.Entry(node.name, OWN, True, inputs, build_id)])
                    level: checks.Severity = "block" if node.is_blocking and result.status != "warn" else "warn"
                    detail = (
                        None
                        if result.status == "pass"
                        else _detail(
                            draft, project, result.name, result.failures, workplace.examples(draft, result.query)
                        )
                    )
                    checks.record_plain(writer, node.name, build_id, level, result.failures, detail)
                elif node.materialized != "ephemeral":
                    alias = project.manifest["nodes"][node.unique_id]["alias"]
                    models.append((alias, query := None if node.has_rows else result.query))
                    try:
                        query = workplace.copy_own(draft, alias, query)
                    except NotCopiedError as error:
                        log.warning("%s can't be read in the home: %s", _file(project, node.name), error)
                    else:
                        draft.execute("insert into analytics.own values (?, ?, ?)", build_id, alias, query)
            if not errors:
                workplace.finish_own(inputs, models)
    return builds.Build({result.name: result.seconds for result in done}, errors)


def _file(project: Project, name: str) -> str:
    node = project.nodes.get(name)
    return f"{name} (project/{project.manifest['nodes'][node.unique_id]['original_file_path']})" if node else name


def _detail(draft: Warehouse, project: Project, name: str, failures: int, query: str) -> str:
    example = json.loads(draft.value(f"select to_json(found) from ({query}\n) as found order by all limit 1") or "{}")
    shown = ", ".join(f"{column} = {value}" for column, value in example.items())[:_MOST_LETTERS_OF_AN_EXAMPLE]
    return f"{_file(project, name)} found {counted(failures, 'row')}" + (f", such as {shown}" if shown else "")


def export(writer: Writer) -> Callable[[], None]:
    """Write the built tables to published/, unseen. What this returns shows them, and belongs in a transaction."""
    warehouse, inputs = writer.warehouse, _inputs(writer)
    if not is_pending(writer):
        return lambda: None
    models: list[tuple[str, str, files.Entry | None]] = []
    if inputs:
        warehouse.execute(f"attach {literal(str(_database(writer)))} as own (read_only)")
        try:
            for name, query in warehouse.rows("select name, query from own.analytics.own order by place"):
                models.append((name, query, None) if query else _export_table(writer, name))
        finally:
            warehouse.execute("detach own")

    def show() -> None:
        forget(warehouse)
        for _, _, entry in models:
            if entry:
                files.record(warehouse, entry)
        definitions.replace_own(warehouse, [(name, query, entry and entry["name"]) for name, query, entry in models])
        if inputs:
            warehouse.execute("insert into published.project values (?, null)", inputs)

    return show


def _export_table(writer: Writer, name: str) -> tuple[str, str, files.Entry]:
    """Parquet lacks some of DuckDB's types, so the view casts each column back."""
    warehouse, table, draft = writer.warehouse, f"own.main.{identifier(name)}", writer.home.scratch / "model.parquet"
    columns = {identifier(column): kind for column, kind, *_ in warehouse.rows(f"describe {table}")}
    parquet.write(warehouse, f"select {parquet.without_loss(warehouse, table)} from {table}", draft)
    selected = ", ".join(f"cast({column} as {kind}) as {column}" for column, kind in columns.items())
    return name, f"select {selected}", files.store(warehouse, writer.home, draft, "project/model", "model")


def follow_the_books(writer: Writer) -> None:
    """Reconciliation comes after publication, so a table that reads it is built once more. It can hold nothing up."""
    warehouse = writer.warehouse
    [(inputs, was_read)] = warehouse.rows("select inputs, present_read from published.project") or [(None, None)]
    if not inputs or inputs != _inputs(writer) or candidate.is_pending(writer) or warehouse.rows("from control.pause"):
        return
    if (read := _present_read(writer)) == was_read:
        return
    warehouse.execute("update published.project set inputs = null")
    discard(writer)
    try:
        build(writer).raise_for_errors()
    except WaybillError as error:
        log.warning("The tables of project/ stay as they were: %s", error)
        return
    if not checks.failed(writer, "block"):
        show = export(writer)
        with warehouse.transaction():
            show()
            warehouse.execute("update published.project set present_read = ?", read)


def forget(warehouse: Warehouse) -> None:
    """Readers no longer see them, and the next load builds them."""
    files.retire(warehouse, "kind = 'model'")
    definitions.replace_own(warehouse, [])
    warehouse.execute("delete from published.project")


def discard(writer: Writer) -> None:
    shutil.rmtree(_database(writer).parent, ignore_errors=True)
