"""Has dbt compile the views that readers see, and keeps them in the record, so that reading never needs dbt."""

import json
import logging
from collections.abc import Sequence

from waybill.core import seals
from waybill.core.errors import WaybillError
from waybill.core.files import write_atomically
from waybill.transform import state
from waybill.transform.graph import PUBLISHED
from waybill.transform.project import load_project
from waybill.warehouse import Warehouse, setup, views
from waybill.warehouse.workplaces import workplace_of
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)


def refresh(writer: Writer) -> None:
    """They change only with the code or the settings."""
    views.follow_files(writer.warehouse, writer.home)
    inputs = state.of_views(writer)
    setup.made_from(writer.warehouse, "definitions", inputs, lambda: _define(writer, inputs))
    workplace_of(writer).define(lambda: _for_the_engine(writer, inputs))


def refresh_if_possible(writer: Writer) -> None:
    """A mistake in the dbt project must not stop `pause`, as long as there are views from before."""
    try:
        refresh(writer)
    except WaybillError as error:
        if not writer.warehouse.rows("from published.definitions"):
            raise
        log.warning("The published views stay as they were: %s", error)


def replace_own(warehouse: Warehouse, models: Sequence[tuple[str, str, object]]) -> None:
    """Each of the home's own models, in order, with its query and, if it is a table, its file."""
    warehouse.execute("delete from published.definitions where is_own")
    for place, model in enumerate(models):
        warehouse.execute("insert into published.definitions values (?, ?, ?, ?, true)", place, *model)


def _define(writer: Writer, inputs: str) -> None:
    warehouse, project = writer.warehouse, load_project(writer.home)
    compiled = project.folder / f"views-{inputs[:16]}.json"
    if not seals.is_intact(compiled):
        from waybill.transform import dbt_runner

        # Building them is what enforces their contracts.
        names = [node.name for node in project.stage(PUBLISHED)]
        results = dbt_runner.build(writer.home, project, names, state.of_run(writer))
        if errors := [f"dbt could not build {each.name}: {each.message}" for each in results if each.status == "error"]:
            raise WaybillError("\n".join(errors))
        write_atomically(compiled, json.dumps({each.name: each.query for each in results}).encode())
        seals.seal(compiled)
    with warehouse.transaction():
        warehouse.execute("delete from published.definitions where not is_own")
        for place, (name, query) in enumerate(json.loads(compiled.read_bytes()).items()):
            warehouse.execute(f"create or replace view {name} as {query}")
            warehouse.execute("insert into published.definitions values (?, ?, ?, null, false)", place, name, query)


def _for_the_engine(writer: Writer, inputs: str) -> dict[str, str]:
    engine = writer.settings.warehouse
    project = load_project(writer.home, engine.engine)
    compiled = project.folder / f"views-{state.fingerprint(inputs, engine.place)[:16]}.json"
    if not seals.is_intact(compiled):
        from waybill.transform import dbt_runner

        queries = dbt_runner.compile_published(writer.home, project, state.of_run(writer), engine)
        write_atomically(compiled, json.dumps(queries).encode())
        seals.seal(compiled)
    return dict(json.loads(compiled.read_bytes()))
