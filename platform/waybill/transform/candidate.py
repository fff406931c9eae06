"""The candidate: the next version, computed against the last published one from whatever is pending."""

from datetime import date, timedelta

from waybill.core import clock
from waybill.core.errors import UsageError
from waybill.transform import checks
from waybill.transform.builds import Stage, fingerprint, out_of_date
from waybill.transform.project import load_project
from waybill.warehouse.writer import Writer


def inputs(writer: Writer) -> str:
    """Changes whenever a fresh computation could give other facts or carriers."""
    settings, warehouse = writer.settings, writer.warehouse
    return fingerprint(
        warehouse.value(
            "select md5(string_agg(concat(reading_id, is_live), '' order by reading_id)) "
            "from raw.reading_states where feed in ('events', 'carriers')"
        ),
        warehouse.value("select count(*) from control.backfill_requests"),
        # The clock matters only when it passes the end of a carrier row's hold-back.
        warehouse.value(
            "select count(*) from raw.carriers where _fivetran_synced < ?",
            writer.now - timedelta(minutes=settings.holdback_minutes),
        ),
        (settings.timezone, sorted(settings.billable_events), settings.holdback_minutes),
    )


def _inputs_and_basis(writer: Writer) -> str:
    basis = writer.warehouse.value("select run_id from published.basis")
    return fingerprint(inputs(writer), basis, writer.settings.checks.model_dump())


CANDIDATE = Stage("candidate", _inputs_and_basis)


def has_new_inputs(writer: Writer) -> bool:
    return bool(writer.warehouse.value("select inputs from published.basis") != inputs(writer))


def is_pending(writer: Writer) -> bool:
    """Also true when inputs went back to the published ones after a candidate was built: its tables must follow."""
    return has_new_inputs(writer) or bool(
        writer.warehouse.value("select count(*) from control.builds where stage = ? and not is_check", CANDIDATE.name)
    )


def nodes_to_build(writer: Writer) -> list[str]:
    nodes = load_project(writer.home).stage(CANDIDATE.name)
    if checks.failed(writer, "block"):
        # Nothing of a faulty candidate is trusted.
        return [node.name for node in nodes]
    stale = out_of_date(writer, CANDIDATE) if is_pending(writer) else []
    return [node.name for node in nodes if node.name in stale or node.runs_every_time]


def request_backfill(writer: Writer, first: date, last: date) -> None:
    """Make pending every key ever delivered on these dates, until a candidate is published."""
    if first > last:
        raise UsageError(f"{first} is after {last}. Give the earlier date first.")
    zone = writer.settings.timezone
    # Rows can be dated up to a day after they land, and none is before 1900.
    first, last = max(first, date(1900, 1, 1)), min(last, writer.today + timedelta(days=2))
    writer.warehouse.execute(
        "insert into control.backfill_requests values (?, ?, ?, ?, ?, false)",
        *(writer.run_id, first, last, clock.start_of_day(first, zone), clock.start_of_day(last + timedelta(1), zone)),
    )


def changed_dates(writer: Writer) -> dict[date, int]:
    """How many rows the candidate changes on each date."""
    return dict(
        writer.warehouse.rows(
            "select event_date, sum(rows_changed) from analytics.changes where version > ? group by all order by all",
            writer.published_version,
        )
    )
