"""Reads the raw bytes again under the recorded settings, and runs the dbt project from nothing in a scratch home."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from waybill.core.columns import AS_STATED
from waybill.core.errors import FileRefusedError
from waybill.core.home import Home
from waybill.core.progress import counting
from waybill.core.settings import Settings
from waybill.core.sqltext import identifier, literal
from waybill.core.wording import command, counted, date_ranges, listed, money
from waybill.evidence.verification import digests
from waybill.evidence.verification.findings import RESTORE_HOME, Fault, Findings, backfill
from waybill.landing import readings, store
from waybill.landing.formats import READER_VERSION
from waybill.transform import candidate, reference
from waybill.transform.project import load_project
from waybill.warehouse import Warehouse, log, parquet, raw, setup
from waybill.warehouse.declared import Declared
from waybill.warehouse.workplace import CHANGE_SET
from waybill.warehouse.writer import Writer, open_writer

_RESULTS = (CHANGE_SET, "int_dim_carrier")


@dataclass(frozen=True)
class Fresh:
    home: Home
    declared: Declared
    """As of the version."""


def replay(home: Home, catalog: Path, findings: Findings) -> Fresh | None:
    """None where there is no version that today's rules could give."""
    scratch = _scratch_home(home, catalog.parent / "home")
    with open_writer(scratch, "verify") as writer:
        warehouse = writer.warehouse
        warehouse.execute(f"attach {literal(str(catalog))} as record (read_only)")
        for table in ("deliveries", "readings"):
            warehouse.execute(f"delete from raw.{table}; insert into raw.{table} by name from record.raw.{table}")
        _read_again(writer, home, findings)
        if not warehouse.rows("from record.published.versions"):
            return None

        [(clock, rules, recorded, is_before_upgrade)] = warehouse.rows(
            "select clock, rules, settings, not coalesce(json_exists(settings, 'single_events'), false) "
            "from record.published.basis"
        )
        if is_before_upgrade:
            findings.skip("the facts", "they were computed by an earlier release, and the next run restates them")
            return None
        settings = Settings.model_validate(json.loads(recorded)).model_copy(
            update={"warehouse": writer.settings.warehouse}
        )
        setup.prepare(warehouse, settings)
        as_then = replace(writer, now=clock, settings=settings)
        _go_back_to_published(writer, home)
        if rules != candidate.rules(as_then):
            findings.notes.append(
                "The rules have changed since the last version. The next run restates history by them."
            )
        candidate.build(as_then, {*_RESULTS, *load_project(scratch).ancestors(_RESULTS)}).raise_for_errors()
    return Fresh(scratch, settings.columns.model_dump())


def _scratch_home(home: Home, root: Path) -> Home:
    """It takes no setting of today but the memory limit, so it runs on DuckDB, alerts nobody and calls nothing."""
    scratch = Home(root).create()
    scratch.settings_file.write_text(f"[warehouse]\nmemory_limit_mb = {home.settings().warehouse.memory_limit_mb}\n")
    if (parsed := home.dbt / "parsed").is_dir():
        scratch.dbt.mkdir()
        (scratch.dbt / "parsed").symlink_to(parsed)
    return scratch


def _read_again(writer: Writer, home: Home, findings: Findings) -> None:
    """Each delivery's last reading. Where today's reader is not the one that made it, a difference is no damage."""
    warehouse, copy = writer.warehouse, writer.home.scratch / "delivery"
    differing: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for delivery in counting(readings.loaded_deliveries(writer, "states.is_live"), "Reading again file"):
        store.fetch(home, delivery.sha256, delivery.path, copy)
        feed = delivery.options.feed
        recorded = warehouse.value("select columns from record.raw.files where reading_id = ?", delivery.reading_id)
        # The wording of a reason may change between releases, and a column that came later was not read then.
        names = [identifier(column.name) for column in delivery.options.columns if column.name in json.loads(recorded)]
        compared = ["line", *names, "reason is null"]
        try:
            rows = readings.read(writer, copy, delivery.options, delivery.reading_id, home.project).rows
        except FileRefusedError:
            is_same = False
        else:
            kept = parquet.read([raw.location(home, feed, delivery.reading_id)])
            new, old = (digests.digest(each, "reading_id", compared) for each in (rows.relation, kept))
            is_same = not digests.differing(warehouse, new, old, "true")
            rows.clear()
        if not is_same:
            source = delivery.options.source
            is_by_another = delivery.reader_version != READER_VERSION or bool(source.reader or source.preset)
            differing[delivery.source, is_by_another].append(delivery.path)
    faults = []
    for (name, is_by_another), paths in differing.items():
        remedy = f"Run `{command('reread', name)}`"
        if is_by_another:
            findings.notes.append(f"Today's reader would read {listed(paths)} differently. {remedy} to take that up.")
        else:
            faults.append(Fault(f"The rows of {listed(paths)} are not what the raw bytes give.", f"{remedy}."))
    findings.record("the raw rows equal a new reading of those bytes", faults)


def _go_back_to_published(writer: Writer, home: Home) -> None:
    """Leave out what has landed, and undo what was withdrawn or restored, since the last candidate was settled."""
    shutil.rmtree(writer.home.rows, ignore_errors=True)
    writer.home.rows.symlink_to(home.rows)
    writer.warehouse.execute(
        """
        create temporary table counted as from record.published.readings where is_live;
        delete from raw.readings where run_id > (select run_id from record.published.basis);
        -- A reading that waited counts for nothing, but may give its file's place in the order.
        update raw.readings set is_waiting = true;
        update raw.readings set is_waiting = false,
            options = json_merge_patch(options, json_object('source', json(seen.ranking)))
        from record.published.readings as seen where readings.reading_id = seen.reading_id;
        update raw.deliveries
        set is_withdrawn = delivery_id in (
            select delivery_id from record.published.readings except select delivery_id from counted
        ), replaced_by = null;
        insert into raw.files by name from record.raw.files semi join counted using (reading_id);
        detach record
        """
    )


def compare(reader: Warehouse, fresh: Fresh, findings: Findings) -> None:
    reader.execute(f"attach {literal(str(fresh.home.warehouse))} as fresh (read_only)")
    facts, members = (
        reader.value(f"select count(*) from {t}") for t in (f"fresh.analytics.{CHANGE_SET}", "dim_carrier")
    )
    findings.record(
        f"fct_shipments, {counted(facts, 'row')}: equal to a fresh computation", _fact_faults(reader, fresh)
    )
    findings.record(f"dim_carrier, {counted(members, 'row')}: equal to a fresh computation", _dimension_faults(reader))
    if reader.rows("from published.reference_readings"):
        findings.record("the published tariffs and rates are those of the files that count", _reference_faults(reader))


def _fact_faults(reader: Warehouse, fresh: Fresh) -> Iterator[Fault]:
    computed = parquet.read(sorted(log.change_set_folder(fresh.home).glob("*.added.parquet")))
    columns = [*digests.FACT_VALUES, *AS_STATED, *(f"declared_{name}" for name in fresh.declared["events"])]

    def differing(group: str, condition: str = "true") -> list[tuple[date]]:
        sides = (f"(from {rows} where {condition})" for rows in (digests.LOGGED_FACTS, computed))
        logged, fresh = (digests.digest(rows, group, columns) for rows in sides)
        return digests.differing(reader, logged, fresh, group)

    if days := [day for (day,) in differing("event_date")]:
        (example,) = differing("shipment_id", f"event_date = {literal(days[0])}")[0]
        problem = f"fct_shipments is not what raw gives on {date_ranges(days)}, as for shipment {example}."
        of_example = f"event_date = {literal(days[0])} and shipment_id = {literal(example)}"
        logged, fresh_amounts = (_amounts(reader, rows, of_example) for rows in (digests.LOGGED_FACTS, computed))
        if logged and fresh_amounts and logged != fresh_amounts:
            problem += f" It has {logged}, where its files, tariff and rates give {fresh_amounts}."
        yield Fault(problem, backfill(days))


def _amounts(reader: Warehouse, rows: str, condition: str) -> str:
    [(count, revenue, cost)] = reader.rows(
        f"select count(*), sum(revenue), sum(carrier_cost) from {rows} where {condition}"
    )
    said = (
        f"no {name}" if total is None else f"{name} {money(total)}"
        for name, total in (("revenue", revenue), ("cost", cost))
    )
    return " and ".join(said) if count else ""


def _reference_faults(reader: Warehouse) -> Iterator[Fault]:
    """The published tariffs and rates are views of these files, and the audit prices and converts by them."""
    listed_files = "select reading_id from published.reference_readings where removed_version is null"
    counted_files = (
        "select reading_id from published.readings inner join raw.files using (reading_id) "
        f"where is_live and feed in {reference.OF_A_VERSION}"
    )
    if wrong := [reading_id for (reading_id,) in digests.differing(reader, listed_files, counted_files, "reading_id")]:
        paths = reader.column("select path from raw.reading_states where list_contains(?, reading_id)", wrong)
        yield Fault(f"The published tariffs and rates differ from raw in {listed(sorted(paths))}.", RESTORE_HOME)


def _dimension_faults(reader: Warehouse) -> Iterator[Fault]:
    columns = ", ".join(map(identifier, reader.column("describe fresh.analytics.int_dim_carrier")))
    published = f"select {columns} from published.dim_carrier where version = (select max(version) from versions)"
    name = "coalesce(carrier_id, 'the blank carrier')"
    if carriers := digests.differing(reader, published, "from fresh.analytics.int_dim_carrier", name):
        # Any backfill makes a candidate, and each candidate computes the whole dimension.
        any_day = reader.value("select cast(clock as date) - 1 from published.basis")
        remedy = backfill([any_day])
        yield Fault(f"dim_carrier is not what raw gives for {listed(name for (name,) in carriers)}.", remedy)
