"""The candidate: the next version, computed against the last published one from whatever is pending."""

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from waybill.transform import builds, checks
from waybill.transform.builds import Pass, Stage, fingerprint, out_of_date
from waybill.transform.project import Project, load_project
from waybill.transform.state import digest, of_settings
from waybill.warehouse import contents, log, scope, views
from waybill.warehouse.workplace import CHANGE_SET
from waybill.warehouse.writer import Writer

RANGES = "int_carrier_ranges"
SETTINGS_OF_FACTS = (
    "timezone",
    "billable_events",
    "repeating_events",
    "single_events",
    "id_reuse_days",
    "shipment_ids",
)

_OF_A_BATCH = {("scope", name) for name in ("first_rows", "known_rows", "facts")}
_SPANS = f"""
    select null, starts_at, ends_at from control.backfills
    union all
    -- The stretches of time in which a carrier's events now belong to another version.
    select published.carrier_id,
        greatest(published.effective_start, ranges.effective_start),
        least(published.effective_end, ranges.effective_end)
    from published.dim_carrier as published
    left join analytics.{RANGES} as ranges on published.carrier_id = ranges.carrier_id
        and published.effective_start < ranges.effective_end and published.effective_end > ranges.effective_start
    where published.version = (select max(version) from published.versions)
        and published.effective_start != coalesce(ranges.effective_start, '1900-01-01')
"""


def settings(writer: Writer) -> dict[str, Any]:
    """Those that a version is computed under."""
    every = of_settings(writer)
    return {name: every[name] for name in (*SETTINGS_OF_FACTS, "holdback_minutes", "columns", "carrier_aliases")}


def rules(writer: Writer) -> str:
    """A hash of the code and the settings that decide facts. When it changes, history is restated."""
    code = load_project(writer.home).revision([CHANGE_SET])
    # To write down what was the default changes no fact.
    now = settings(writer)
    now |= {"billable_events": now["billable_events"] or [], "shipment_ids": now["shipment_ids"] or "global"}
    return digest(code, [now[name] for name in SETTINGS_OF_FACTS])


def _delivered(writer: Writer) -> tuple[str, str, int]:
    """What counts of the events and of the carriers, and how many backfills have been asked for."""
    # A load asks many times, and the tables are quicker to hash than the view over them is to plan.
    [key] = writer.warehouse.rows(
        "select (select sum(hash(each)) from raw.readings as each), "
        "(select sum(hash(each)) from raw.deliveries as each), (select count(*) from control.backfill_requests)"
    )
    if (_delivered, key) not in writer.opened:
        feeds = writer.warehouse.rows(
            "select feed, md5(string_agg(concat(reading_id, is_live, landed_at, ranking), '' order by reading_id)) "
            "from raw.reading_states group by feed"
        )
        writer.opened[_delivered, key] = dict(feeds)
    by_feed = writer.opened[_delivered, key]
    return by_feed.get("events"), by_feed.get("carriers"), key[-1]


def _carrier_inputs(writer: Writer, readings: str) -> str:
    key = (_carrier_inputs, readings)
    if key not in writer.opened:
        views.follow_files(writer.warehouse, writer.home)
        # The clock matters only when it passes the end of a carrier row's hold-back.
        writer.opened[key] = writer.warehouse.rows(
            """
            select count(*) filter (_fivetran_synced < $1),
                count(*) filter (landed_at < $1 and (_fivetran_deleted or year(_fivetran_end) < 9999))
            from raw.carriers inner join raw.reading_states using (reading_id)
            """,
            writer.now - timedelta(minutes=writer.settings.holdback_minutes),
        )
    of_carriers = (writer.settings.holdback_minutes, writer.settings.columns.carriers, contents.carrier_aliases(writer))
    return fingerprint(readings, writer.opened[key], *of_carriers)


def inputs(writer: Writer) -> str:
    """Changes whenever a fresh computation could give other facts or carriers."""
    events, carriers, backfills = _delivered(writer)
    return fingerprint(events, _carrier_inputs(writer, carriers), backfills, settings(writer))


def _inputs_and_basis(writer: Writer) -> str:
    basis = writer.warehouse.value("select run_id from published.basis")
    asked_under = (writer.settings.books_start, writer.warehouse.value("select max(period) from finance.signoffs"))
    return fingerprint(inputs(writer), basis, writer.settings.checks.model_dump(), asked_under, writer.home.root)


class _Candidate(Stage):
    def lasting_inputs(self, writer: Writer, project: Project) -> dict[str, str]:
        """Most nights bring no carrier file."""
        carriers = dict.fromkeys({RANGES, *project.ancestors([RANGES])}, _carrier_inputs(writer, _delivered(writer)[1]))
        return carriers | super().lasting_inputs(writer, project)

    def passes(self, writer: Writer, project: Project, names: list[str]) -> Iterator[Pass]:
        """The carriers first, since they decide which keys are pending. Then each batch, and the rest with the last."""
        scope.clear(writer.warehouse)
        readers = [name for name in names if project.sources([name]) & _OF_A_BATCH]
        batched = [name for name in readers if project.nodes[name].has_rows]
        if not batched and not any(schema == "scope" for schema, _ in project.sources(names)):
            yield names, {}
            return
        if writer.published_version and RANGES in names:
            yield (first := [name for name in names if name in {RANGES, *project.ancestors([RANGES])}]), {}
            names = [name for name in names if name not in first]
        if CHANGE_SET in batched:
            log.start_change_set(writer.home)
        then = json.loads(writer.warehouse.value("select settings from published.basis") or "{}")
        state: dict[str, Any] = {
            "restate_all": _must_restate(writer, then),
            "types_priced_alike": contents.types_priced_alike(writer)
            if writer.settings.billable_events is None
            else [],
        }
        needed = {each.name for name in batched for each in project.read_by(name)}
        while more := {each.name for name in needed & set(names) for each in project.read_by(name)} - needed:
            needed |= more
        pending = _pending(writer, then, state["restate_all"])
        if writer.published_version:
            pending = replace(pending, sibling_types=state["types_priced_alike"])
        for batch in scope.batches(writer, pending):
            part = [name for name in names if batch.is_last or name in batched or name in needed]
            yield (
                part,
                state
                | {
                    "batch": batch.number,
                    "adding_to": batched if batch.number else [],
                    "unfinished": [] if batch.is_last else batched,
                    "change_set": log.change_set_paths(writer.home, batch.number),
                },
            )
            names = [name for name in names if name in batched or name not in part]


CANDIDATE = _Candidate("candidate", _inputs_and_basis)


def _must_restate(writer: Writer, then: dict[str, Any]) -> bool:
    """Also when a column is declared again, or as another type, which rows that were published meanwhile lack."""
    if not writer.published_version:
        return False
    if writer.warehouse.value("select rules from published.basis") != rules(writer):
        return True
    return any(
        writer.warehouse.rows(
            "from raw.files semi join published.readings using (reading_id) where json_exists(columns, ?)", name
        )
        for name, _ in writer.settings.columns.events.items() - then["columns"]["events"].items()
    )


def _pending(writer: Writer, then: dict[str, Any], is_all: bool) -> scope.Pending:
    aliases = contents.carrier_aliases(writer)
    respelled = [spelling for spelling, _ in aliases.items() ^ then.get("carrier_aliases", {}).items()]
    readings = writer.warehouse.column(
        """
        select reading_id from raw.reading_states as states left join published.readings as seen using (reading_id)
        where feed = 'events' and (
            states.is_live != coalesce(seen.is_live, false)
            or seen.is_live and (? or states.ranking != seen.ranking or list_contains(?::bigint[], reading_id))
        )
        """,
        *(is_all, contents.readings_with(writer, respelled)),
    )
    spans = writer.warehouse.rows(_SPANS) if writer.published_version and not is_all else []
    spelled = [(name, *times) for carrier, *times in spans for name in aliases if aliases[name] == carrier]
    return scope.Pending(readings, spans + spelled)


def build(writer: Writer, names: Collection[str]) -> builds.Build:
    build = builds.build(writer, CANDIDATE, names)
    if {"int_member_changes", "int_changes"} & set(build.seconds) and "int_changes" in writer.warehouse.tables(
        "analytics"
    ):
        with writer.warehouse.transaction():
            writer.warehouse.execute("delete from published.held_changes")
            writer.warehouse.execute("insert into published.held_changes by name from analytics.int_changes")
    return build


def failed_checks(writer: Writer) -> list[checks.CheckResult]:
    """The blocking ones of Waybill's own."""
    return [result for result in checks.failed(writer, "block") if result.name in load_project(writer.home).nodes]


def is_sound(writer: Writer) -> bool:
    """Whether it has been built and has passed its blocking checks, or nothing is pending."""
    return not failed_checks(writer) and is_built(writer)


def is_built(writer: Writer) -> bool:
    return not (has_new_inputs(writer) and out_of_date(writer, CANDIDATE))


def forget_checks(writer: Writer) -> None:
    """What this run measured of a candidate that is given up."""
    writer.warehouse.execute(
        "delete from control.check_results where run_id = ? "
        "and build_id in (select build_id from control.builds where stage = ?)",
        *(writer.run_id, CANDIDATE.name),
    )


def has_new_inputs(writer: Writer) -> bool:
    return bool(writer.warehouse.value("select inputs from published.basis") != inputs(writer))


def is_pending(writer: Writer) -> bool:
    """Also true when inputs went back to the published ones after a candidate was built: its tables must follow."""
    return has_new_inputs(writer) or bool(
        writer.warehouse.value("select count(*) from control.builds where stage = ? and not is_check", CANDIDATE.name)
    )


def nodes_to_build(writer: Writer) -> list[str]:
    nodes = load_project(writer.home).stage(CANDIDATE.name)
    if failed_checks(writer):
        # Nothing of a faulty candidate is trusted.
        return [node.name for node in nodes]
    stale = out_of_date(writer, CANDIDATE) if is_pending(writer) else []
    return [node.name for node in nodes if node.name in stale or node.runs_every_time]
