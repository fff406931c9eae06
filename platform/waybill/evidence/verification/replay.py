"""Reads the raw bytes again into a scratch home, under the recorded settings, and runs the dbt project there."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from waybill.core.columns import FEEDS
from waybill.core.errors import FileRefusedError
from waybill.core.home import Home
from waybill.core.sqltext import literal
from waybill.core.wording import command, counted, listed
from waybill.evidence.verification import digests, records, stored_files
from waybill.evidence.verification.findings import Fault, Findings
from waybill.landing import readings, store
from waybill.landing.formats.contract import ReadOptions
from waybill.transform import builds, candidate
from waybill.transform.project import load_project
from waybill.warehouse.writer import Writer, open_writer

log = logging.getLogger(__name__)

_RESULTS = ("fct_shipments", "dim_carrier")


def replay(home: Home, folder: Path, findings: Findings, with_facts: bool) -> Home | None:
    """Returns the scratch home, if a fact and a dimension were computed in it."""
    scratch = _scratch_home(home, folder / "home")
    with open_writer(scratch, "verify") as writer:
        warehouse = writer.warehouse
        warehouse.execute(f"attach {literal(str(folder / records.FILE_NAME))} as records (read_only)")
        warehouse.execute("insert into raw.deliveries by name from records.kept.deliveries")
        warehouse.execute("insert into raw.readings by name from records.kept.readings")

        unread = _read_again(writer, home, findings)
        findings.record("the writer's raw rows equal a new reading of those bytes", _changed_rows(writer, unread))

        basis = warehouse.rows(
            "select clock, timezone, billable_events, holdback_minutes from records.kept.published_basis"
        )
        needed = set(warehouse.column("select reading_id from records.kept.published_readings where is_live"))
        if unread & needed:
            findings.skip("the facts against raw", "a delivery behind them can't be read again")
        if unread & needed or not basis or not with_facts:
            return None

        _go_back_to_published(writer)
        warehouse.execute("detach records")
        [(clock, zone, billable, holdback)] = basis
        then = {"timezone": zone, "billable_events": tuple(billable), "holdback_minutes": holdback}
        nodes = {*_RESULTS, *load_project(scratch).ancestors(_RESULTS)}
        as_then = replace(writer, now=clock, settings=writer.settings.model_copy(update=then))
        builds.build(as_then, candidate.CANDIDATE, nodes).raise_for_errors()
    return scratch


def _scratch_home(home: Home, root: Path) -> Home:
    """It takes no setting of today but the memory limit, so it runs on DuckDB, alerts nobody and calls nothing."""
    scratch = Home(root).create()
    scratch.settings_file.write_text(f"[warehouse]\nmemory_limit_mb = {home.settings().warehouse.memory_limit_mb}\n")
    parsed = Path("dbt", "parsed")
    if (home.private / parsed).is_dir():
        shutil.copytree(home.private / parsed, scratch.private / parsed, ignore=shutil.ignore_patterns(".*", "target"))
    return scratch


def _read_again(writer: Writer, home: Home, findings: Findings) -> set[int]:
    """Each reading that counts now or in the published version. Returns those that could not be made."""
    warehouse = writer.warehouse
    files = warehouse.rows(
        "select sha256, arg_max(path, delivery_id) from raw.deliveries where sha256 is not null group by all order by 2"
    )
    damaged = {sha256: fault for sha256, path in files for fault in stored_files.raw_faults(home, sha256, path)}
    findings.record(f"{counted(len(files), 'raw file')}: as delivered", damaged.values())

    unread, copy = set(), writer.home.scratch / "delivery"
    for reading_id, path, sha256, options in warehouse.rows(
        f"""
        select reading_id, path, sha256, options
        from raw.readings inner join raw.deliveries using (delivery_id)
        where reading_id in ({_READINGS_IN_USE}) order by reading_id
        """
    ):
        if sha256 in damaged:
            unread.add(reading_id)
            continue
        log.info("Reading %s again", path)
        store.fetch(home, sha256, path, copy)
        recorded = ReadOptions.model_validate_json(options)
        try:
            readings.read(writer, copy, recorded, reading_id)
        except FileRefusedError as refusal:
            unread.add(reading_id)
            findings.faults.append(
                Fault(
                    f"{path} loaded once, and is now refused under the same settings: {refusal}",
                    f"Mend the settings and run `{command('reread', recorded.source_name)}`, or withdraw the file.",
                )
            )
    return unread


_READINGS_IN_USE = """
    select reading_id from raw.reading_states where is_latest
    union select reading_id from records.kept.published_readings where is_live
"""


def _changed_rows(writer: Writer, unread: set[int]) -> Iterator[Fault]:
    warehouse = writer.warehouse
    replayed = " union all ".join(f"({digests.of_raw(feed)})" for feed in FEEDS)
    kept = f"from records.kept.raw_digests where reading_id in ({_READINGS_IN_USE})"
    changed = {reading_id for (reading_id,) in digests.differing(warehouse, replayed, kept, "reading_id")} - unread
    paths = defaultdict(list)
    for source, path in warehouse.rows(
        "select distinct source, path from raw.reading_states where reading_id in ?::bigint[] order by all",
        sorted(changed),
    ):
        paths[source].append(path)
    for source in paths:
        yield Fault(
            f"The writer's rows of {listed(paths[source])} are not what the raw bytes give.",
            f"Run `{command('reread', source)}`.",
        )


def _go_back_to_published(writer: Writer) -> None:
    """Leave out what has landed, and undo what was withdrawn or restored, since the last candidate was settled."""
    seen = "records.kept.published_readings"
    for table in ("readings", "events", "carriers"):
        writer.warehouse.execute(f"delete from raw.{table} where reading_id not in (select reading_id from {seen})")
    writer.warehouse.execute(
        f"update raw.deliveries set is_withdrawn = delivery_id not in (select delivery_id from {seen} where is_live)"
    )
