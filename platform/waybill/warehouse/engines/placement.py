"""Where dbt works for a home. When that changes, the working copy of the fact is remade from the published files."""

import logging
from importlib import resources

from waybill.core.settings.warehouse import WarehouseSettings
from waybill.warehouse.engines.engine import columns_of, connect
from waybill.warehouse.engines.mirror import KEY_HASH, Mirror
from waybill.warehouse.log_files import read_log
from waybill.warehouse.setup import KEY_HASH as HOME_KEY_HASH
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

STAGES_AT_HOME = ("reports",)
"""The snapshot of the reports is the only record of their versions, so it never leaves the home."""

WORKING_COPY = ("fct_shipments", "the working copy")
"""The table, and what a mirror remembers of it. Without that memory it is filled again."""

_open: list[Mirror] = []


def mirror_of(writer: Writer) -> Mirror | None:
    """The engine that waybill.toml names, ready for dbt. None for DuckDB."""
    settings = writer.settings.warehouse
    if settings.engine == "duckdb":
        if writer.warehouse.rows("from control.engine"):
            _move_home(writer)
        return None
    if not (_open and _open[0].writer is writer):
        mirror = Mirror(writer, connect(settings, writer.home.root))
        mirror.claim()
        _move_to(mirror, _place(settings))
        _open[:] = [mirror]
    return _open[0]


def version_in_engine(writer: Writer) -> int:
    """What the engine's readers are known to see. It lags the home's when a run stopped between the two commits."""
    if writer.settings.warehouse.engine == "duckdb":
        return writer.published_version
    return int(writer.warehouse.value("select coalesce(max(version), 0) from control.engine"))


def published_changes(writer: Writer, after_version: int = 0) -> str:
    """A query for the change log, as the home's files have it."""
    names = writer.warehouse.column("select name from published.files where version > ? order by name", after_version)
    if not names:
        no_changes = resources.files("waybill.warehouse").joinpath("tables", "history", "no_changes.sql")
        return no_changes.read_text(encoding="utf-8")
    return f"select * from {read_log(writer.warehouse, [writer.home.published / name for name in names])}"


def published_fact(writer: Writer, key_hash: str, condition: str = "true") -> str:
    """A query for the published rows, in the columns of the working copy."""
    return f"""
        with log as not materialized (from ({published_changes(writer)}) where {condition})
        select * exclude (version, sign, cause, delivery_id), {key_hash} as key_hash
        from (from log where sign = 1)
        anti join (from log where sign = -1) using (added_version, reading_id, line)
    """


def _place(settings: WarehouseSettings) -> str:
    database = f"{settings.host}:{settings.port} {settings.catalog}" if settings.host else settings.project
    return f"{settings.engine} {database}.{settings.schema_name}"


def _move_to(mirror: Mirror, place: str) -> None:
    writer, engine = mirror.writer, mirror.engine
    if writer.warehouse.value("select place from control.engine") != place:
        with writer.warehouse.transaction():
            _forget_work(writer)
            writer.warehouse.execute("insert into control.engine values (?, 0)", place)
    if not mirror.holds(*WORKING_COPY):
        log.info("Filling the fact table in %s", engine.title)
        _forget_builds(writer)
        with mirror.writing(*WORKING_COPY) as fact:
            _empty_change_set(mirror)
            rows = published_fact(writer, KEY_HASH)
            engine.create(fact, columns_of(writer.warehouse, rows), engine.by_date_and_carrier())
            mirror.send_by_date(fact, rows)
        mirror.look_again()


def _empty_change_set(mirror: Mirror) -> None:
    """Whoever reads the working copy reads the change set too, for the rows that a candidate has removed."""
    columns = columns_of(mirror.writer.warehouse, _no_change_set(mirror.writer, KEY_HASH))
    mirror.engine.create(mirror.engine.table("shipment_changes"), columns)


def _no_change_set(writer: Writer, key_hash: str) -> str:
    no_rows = published_changes(writer, after_version=writer.published_version)
    return f"select *, {key_hash} as key_hash, false as is_replaced from ({no_rows})"


def _move_home(writer: Writer) -> None:
    log.info("Filling the fact table in DuckDB")
    with writer.warehouse.transaction():
        _forget_work(writer)
        writer.warehouse.execute(f"create table analytics.fct_shipments as {published_fact(writer, HOME_KEY_HASH)}")
        writer.warehouse.execute(f"create table analytics.shipment_changes as {_no_change_set(writer, HOME_KEY_HASH)}")


def _forget_work(writer: Writer) -> None:
    home = writer.warehouse
    home.execute("create schema if not exists analytics")
    for table in ("analytics.fct_shipments", "analytics.shipment_changes"):
        home.execute(f"drop table if exists {table}")
    _forget_builds(writer)
    home.execute("delete from control.mirrored")
    home.execute("delete from control.engine")


def _forget_builds(writer: Writer) -> None:
    """A build that never finished makes the next load run the whole candidate, though nothing new may have landed."""
    writer.warehouse.execute("delete from control.builds where not list_contains(?, stage)", STAGES_AT_HOME)
    writer.warehouse.execute("insert into control.builds values ('fct_shipments', 'candidate', false, null, null)")
