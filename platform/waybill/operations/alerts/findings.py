"""Finds what no alert has named yet: failed checks, refused files, open breaks and failed runs."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from waybill.core.checks import declarations
from waybill.finance import breaks
from waybill.operations.alerts import notices
from waybill.operations.alerts.notices import Notice
from waybill.transform import checks
from waybill.warehouse.writer import Writer

_Found = TypeVar("_Found")
_LAST_REVIEWED = "(select coalesce(max(run_id), 0) from control.reviewed)"


@dataclass
class News:
    notices: list[Notice] = field(default_factory=list)
    fingerprints: set[str] = field(default_factory=set)


def find_new(writer: Writer) -> News:
    warehouse, news = writer.warehouse, News()

    def unnamed(found: Iterable[_Found], identity: Callable[[_Found], object]) -> list[_Found]:
        marked = [(_fingerprint(identity(each)), each) for each in found]
        named = set(warehouse.column("select fingerprint from control.findings")) if marked else set()
        news.fingerprints.update(fingerprint for fingerprint, _ in marked if fingerprint not in named)
        return [each for fingerprint, each in marked if fingerprint not in named]

    failures = unnamed(_failures(writer), _identity_of_failure)
    refusals = unnamed(
        warehouse.rows(
            "select delivery_id, path, refusal from raw.deliveries "
            "where refusal is not null and is_in_inbox and not is_withdrawn order by path"
        ),
        lambda row: ("refusal", row[0]),
    )
    # A break that reopens is a new finding.
    openings = dict(warehouse.rows("select break_id, opened_run_id from finance.breaks where status = 'open'"))
    opened = unnamed(
        breaks.find(writer, "status = 'open'"), lambda one: ("break", one.break_id, openings[one.break_id])
    )
    errors = unnamed(_errors(writer), lambda row: ("error", *row))

    file_names = (
        dict(warehouse.rows(notices.FILE_NAMES.format(deliveries="raw.deliveries"))) if news.fingerprints else {}
    )
    news.notices += (notices.of_check(result, file_names) for result in checks.from_rows(row[2:] for row in failures))
    if refusals:
        news.notices.append(notices.of_refusals(refusals, file_names))
    if opened:
        described = [(one.break_id, one.event_date, one.carrier_id, str(one)) for one in opened]
        news.notices.append(notices.of_breaks(described, "new"))
    news.notices += (notices.of_failed_run(error) for error, _ in errors)
    return news


def mark_reviewed(writer: Writer) -> None:
    writer.warehouse.execute("insert into control.reviewed values (?)", writer.run_id)


def _fingerprint(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:32]


def _failures(writer: Writer) -> list[tuple[Any, ...]]:
    """Those on the present candidate, and the warnings on any version that a killed run published."""
    return writer.warehouse.rows(
        f"""
        select against_version, (select max(run_id) from control.waivers), {checks.FAILURE_COLUMNS}
        from control.failures
        where not is_waived and build_id in (
            select build_id from control.builds
            union all
            select max(build_id) from control.check_results
            where run_id > {_LAST_REVIEWED} and severity = 'warn'
            group by check_name, against_version
        )
        order by {checks.FAILURE_ORDER}
        """
    )


def _identity_of_failure(row: tuple[Any, ...]) -> object:
    """What makes a failure the same finding as an earlier one, though stragglers move its figures every night."""
    version, last_accept, name, severity, day, carrier_id, _, detail, delivery_id, _ = row
    columns = {"event_date": day, "carrier_id": carrier_id, "delivery_id": delivery_id, "detail": detail}
    declared = declarations().get(name)
    same = (declared and declared.same_finding) or ("event_date", "carrier_id", "detail")
    subject = [(columns | {"against_version": version})[column] for column in same]
    # Whatever stops publication again, once it had been let through, needs someone to act again.
    return (name, severity, subject) if severity == "warn" else (name, severity, subject, version, last_accept)


def _errors(writer: Writer) -> list[tuple[Any, ...]]:
    """This run's error, with the last run that went well: an error is one finding until the next that does."""
    return writer.warehouse.rows(
        """
        select
            coalesce(detail, 'it was stopped'),
            (select max(run_id) from control.runs where outcome in ('published', 'unchanged', 'held'))
        from control.runs
        where run_id = ? and outcome = 'failed'
        """,
        writer.run_id,
    )
