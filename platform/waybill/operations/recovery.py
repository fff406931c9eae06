"""Rebuilds the working state from the record, and whatever else can be made again."""

import shutil
from collections.abc import Iterator
from datetime import datetime

import duckdb

from waybill import finance
from waybill.core import clock
from waybill.core.errors import FileRefusedError, WaybillError
from waybill.core.files import move_into_place, sha256_of
from waybill.core.home import FORMAT_VERSION, Home
from waybill.core.sqltext import identifier, literal
from waybill.core.wording import counted, listed
from waybill.landing import readings, store
from waybill.landing.formats import ReadOptions
from waybill.transform import definitions
from waybill.warehouse import Warehouse, catalog, compaction, connect, files, raw, record, setup
from waybill.warehouse.audit import log_action
from waybill.warehouse.migrations import migrate
from waybill.warehouse.writer import Writer, open_writer, writer_lock

_NOT_THE_CLOCK = ("published.dim_carrier", "control.backfill_requests")
"""Their times are the carriers' and the user's."""


def recover(home: Home, now: datetime | None = None, resets_clock: bool = False) -> list[str]:
    """Returns what was done, in words."""
    home.require().settings()
    with writer_lock(home):
        if state := record.state_of_private(home):
            done = [f"private/{home.warehouse.name} {state}. It has been rebuilt from the record."]
        else:
            done = ["private/ was sound. Its working tables and its index are made anew by the next run."]
        moved = _rebuild(home, from_record=bool(state), resets_clock=resets_clock)
    with open_writer(home, "recover", now, keeps_clock=False) as writer:
        done += _remake_files(writer)
        definitions.refresh_if_possible(writer)
        if moved:
            log_action(writer, "recover", f"{counted(moved, 'time')} moved back to the real clock")
            compaction.forget(writer.warehouse)
            finance.refresh(writer, also=["int_reconciliation"])
            done.append(
                f"Moved {counted(moved, 'recorded time')} back to now. The next run restates what that changes."
            )
        compaction.compact(writer)
        catalog.write(writer)
        version = writer.published_version
    return [*done, f"Readers are on version {version}." if version else "Nothing is published yet."]


def _rebuild(home: Home, from_record: bool, resets_clock: bool) -> int:
    """A new warehouse with the record's tables alone takes the old one's place. Returns how many times were moved."""
    shutil.rmtree(home.scratch, ignore_errors=True)
    home.create().scratch.mkdir()
    if not from_record:
        migrate(home)
        # Opening it for writing takes in what a killed run left in its log.
        with connect(home.warehouse):
            pass
    draft, source = home.scratch / home.warehouse.name, home.catalog if from_record else home.warehouse
    with connect(draft) as connection:
        warehouse = Warehouse(connection)
        try:
            warehouse.execute(f"attach {literal(str(source))} as record (read_only)")
            setup.copy_record(warehouse, "record")
            stored_as = (
                warehouse.value("select format_version from control.catalogs") if from_record else FORMAT_VERSION
            )
        except duckdb.Error as error:
            raise WaybillError(
                f"{source} can't be read, or was written by release 1, which kept part of the record in private/. "
                f"Nothing was changed. Restore the home from a backup. ({str(error).splitlines()[0]})"
            ) from None
        if stored_as > FORMAT_VERSION:
            raise WaybillError(f"{home.root} has format version {stored_as}. Upgrade Waybill to open it.")
        setup.prepare(warehouse, home.settings())
        warehouse.execute("delete from control.builds where not is_check; update control.builds set inputs = null")
        moved = _move_times_back(warehouse) if resets_clock else 0
    for folder in (home.index, home.candidate):
        shutil.rmtree(folder, ignore_errors=True)
    if from_record:
        aside = home.private / f"set-aside-{clock.real_now():%Y%m%dT%H%M%S}"
        for file in sorted(home.private.glob(f"{home.warehouse.name}*")):
            aside.mkdir(exist_ok=True)
            file.rename(aside / file.name)
    move_into_place(draft, home.warehouse)
    return moved


def _move_times_back(warehouse: Warehouse) -> int:
    now, moved = clock.real_now(), 0
    for table in set(setup.record_tables(warehouse, "warehouse")) - set(_NOT_THE_CLOCK):
        for name in (identifier(name) for name, kind, *_ in warehouse.rows(f"describe {table}") if kind == "TIMESTAMP"):
            moved += warehouse.value(f"update {table} set {name} = $1 where {name} > $1", now)
    if moved:
        # A landing time ranks rows.
        warehouse.execute("update published.basis set rules = null, inputs = null")
    return moved


def _remake_files(writer: Writer) -> Iterator[str]:
    warehouse, home = writer.warehouse, writer.home
    published = warehouse.rows("select name, kind, sha256 from published.files where retired_at is null order by name")
    damaged = {
        name: kind
        for name, kind, sha256 in published
        if not (home.published / name).is_file() or sha256_of(home.published / name) != sha256
    }
    if lost := [f"published/{name}" for name, kind in damaged.items() if kind not in files.REMADE_KINDS]:
        raise WaybillError(
            f"{listed(lost)} can't be made again, and is missing or has changed. Copy it from a backup of the home, "
            "then run this again."
        )
    for feed, reading_id in raw.damaged(warehouse, home):
        yield f"Read {_read_again(writer, feed, reading_id)} again, whose rows were damaged."
    if {"day", "rest"} & set(damaged.values()):
        compaction.forget(warehouse)
        yield "Compacted the change log again."
    if "model" in damaged.values():
        files.retire(warehouse, "kind = 'model'")
        warehouse.execute("delete from published.definitions where is_own; delete from published.project")
        yield "The models of project/ are gone until the next run, which builds them again."


def _read_again(writer: Writer, feed: str, reading_id: int) -> str:
    warehouse, copy = writer.warehouse, writer.home.scratch / "delivery"
    [(path, sha256, options)] = warehouse.rows(
        "select path, sha256, options from raw.readings inner join raw.deliveries using (delivery_id) "
        "where reading_id = ?",
        reading_id,
    )
    store.fetch(writer.home, sha256, path, copy)
    try:
        reading = readings.read(writer, copy, ReadOptions.model_validate_json(options), reading_id)
    except FileRefusedError as refusal:
        name = raw.location(writer.home, feed, reading_id)
        raise WaybillError(f"{path} can't be read as it once was: {refusal} Copy {name} from a backup.") from None
    with warehouse.transaction():
        warehouse.execute("delete from raw.files where reading_id = ?", reading_id)
        reading.rows.keep()
    return str(path)
