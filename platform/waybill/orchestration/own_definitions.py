"""The user's project/definitions.py, and the resource through which its assets read the published tables."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import dagster as dg
import duckdb
from dagster_duckdb import DuckDBResource

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.orchestration.jobs import QUIET
from waybill.warehouse.reader import read_published

NIGHTLY_TAG = "waybill/nightly"


class PublishedTables(DuckDBResource):
    """The published tables, read-only. Each connection has the newest version, and keeps it."""

    home: str

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        # DuckDB's own connect() would give an older catalog that this process still has open.
        with read_published(Home(Path(self.home))) as reader:
            yield reader.connection


def warehouse(home: Home) -> PublishedTables:
    return PublishedTables(database=str(home.catalog), home=str(home.root))


def location(home: Home) -> Path:
    return home.project / "definitions.py"


def read(home: Home) -> dg.Definitions:
    file = location(home)
    if str(file.parent) not in sys.path:
        # So that it can import the modules beside it.
        sys.path.append(str(file.parent))
    module = sys.modules["project_definitions"] = ModuleType("project_definitions")
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    if not isinstance(defs := getattr(module, "defs", None), dg.Definitions):
        raise WaybillError("it must set `defs` to a dagster.Definitions")
    return defs


def nightly(definitions: dg.Definitions) -> list[dg.AssetSpec]:
    specs = (
        spec for asset in definitions.assets or () if isinstance(asset, dg.AssetsDefinition) for spec in asset.specs
    )
    return [spec for spec in specs if spec.tags.get(NIGHTLY_TAG, "false").lower() != "false"]


def materialize_newest(
    context: dg.AssetExecutionContext, definitions: dg.Definitions, specs: list[dg.AssetSpec]
) -> None:
    """After the nightly load, each of these in a run for its newest partition."""
    if context.job_name != "nightly_load" or not specs:
        return
    by_key = {spec.key: spec for spec in specs}
    job = definitions.resolve_implicit_global_asset_job_def()
    for spec in (by_key[key] for key in definitions.resolve_asset_graph().toposorted_asset_keys if key in by_key):
        if spec.partitions_def and (newest := spec.partitions_def.get_last_partition_key()):
            job.execute_in_process(QUIET, context.instance, partition_key=newest, asset_selection=[spec.key])


def mistake(home: Home, error: BaseException) -> WaybillError:
    """Names the last line of the user's own on the way to the error."""
    file = location(home)
    places = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    cause = str(error) if isinstance(error, WaybillError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno))
        cause = error.msg
    own = [f"{path.relative_to(home.root)}, line {line}," for path, line in places if path.is_relative_to(file.parent)]
    place = own[-1] if own else file.relative_to(home.root)
    return WaybillError(f"{place} has a mistake: {cause.strip().rstrip('.')}. Nothing is published until it is mended.")
