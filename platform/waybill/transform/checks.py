"""What the checks found. Each is a dbt test that stores the rows it measured, and they are kept here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from waybill.core.checks import declarations
from waybill.core.settings import Settings
from waybill.core.sqltext import identifier
from waybill.core.wording import counted, date_ranges, listed
from waybill.transform.graph import Node
from waybill.warehouse import built
from waybill.warehouse.records import insert
from waybill.warehouse.writer import Writer

Severity = Literal["block", "hold", "warn"]


@dataclass(frozen=True)
class Failure:
    event_date: date | None
    carrier_id: str | None
    value: float | None
    detail: str
    delivery_id: int | None = None
    is_waived: bool = False


FAILURE_COLUMNS = "check_name, severity, event_date, carrier_id, value, detail, delivery_id, is_waived"
FAILURE_ORDER = "build_id, event_date desc, value desc, carrier_id, detail"


@dataclass(frozen=True)
class CheckResult:
    name: str
    severity: Severity
    failures: tuple[Failure, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def unwaived(self) -> "CheckResult":
        return replace(self, failures=tuple(failure for failure in self.failures if not failure.is_waived))

    @property
    def dates(self) -> list[date]:
        return sorted({failure.event_date for failure in self.failures if failure.event_date})

    @property
    def carriers(self) -> list[str]:
        return sorted({failure.carrier_id for failure in self.failures if failure.carrier_id})

    @property
    def delivery_ids(self) -> list[int]:
        return sorted({failure.delivery_id for failure in self.failures if failure.delivery_id})

    def __str__(self) -> str:
        if self.passed:
            return f"{self.name} passed"
        dates = f" on {date_ranges(self.dates)}" if self.dates else ""
        carriers = f" for {listed(self.carriers)}" if self.carriers else ""
        return f"{self.name} failed{dates}{carriers}: {self.failures[0].detail}"


def severity(settings: Settings, node: Node) -> Severity:
    if node.is_blocking:
        return "block"
    monitor = getattr(settings.checks, node.name, None)
    return "hold" if monitor and monitor.severity == "hold" else "warn"


def record(writer: Writer, node: Node, build_id: int) -> None:
    """A check that had nothing to measure gets one row, which says that it passed."""
    if node.name not in declarations():
        rows = writer.warehouse.value(f"select count(*) from analytics_checks.{identifier(node.name)}")
        detail = f"{node.name} found {counted(rows, 'row')}" if rows else None
        record_plain(writer, node.name, build_id, severity(writer.settings, node), rows, detail)
        return
    writer.warehouse.execute(
        f"""
        insert into control.check_results
        select ?, ?, ?, ?, event_date, carrier_id, coalesce(passed, true), ?, value, detail, delivery_id, ?
        from (select 1)
        left join (from analytics_checks.{node.name} union all by name select null as delivery_id where false) on true
        """,
        *(writer.run_id, build_id, writer.now, node.name, severity(writer.settings, node), writer.published_version),
    )


def record_plain(writer: Writer, name: str, build_id: int, level: Severity, failures: int, detail: str | None) -> None:
    """An ordinary dbt test has no dates or carriers. `detail` is None where it passed."""
    writer.warehouse.execute(
        "insert into control.check_results values (?, ?, ?, ?, null, null, ?, ?, ?, ?, null, ?)",
        *(writer.run_id, build_id, writer.now, name, detail is None, level, failures, detail, writer.published_version),
    )


def record_hold(writer: Writer, name: str, stage: str, failures: Sequence[tuple[date, str | None, str]]) -> None:
    """A check that Python makes, with the date, carrier and detail of each failure. With none it has passed."""
    warehouse = writer.warehouse
    with warehouse.transaction():
        built.note(warehouse, [built.Entry(name, stage, True, None, build_id := built.next_id(warehouse))])
        result = {"run_id": writer.run_id, "build_id": build_id, "checked_at": writer.now, "check_name": name}
        result |= {"severity": "hold", "against_version": writer.published_version, "passed": not failures}
        rows = [result | dict(zip(("event_date", "carrier_id", "detail"), each, strict=True)) for each in failures]
        insert(warehouse, "control.check_results", rows or [result])


def from_rows(rows: Iterable[tuple[Any, ...]]) -> list[CheckResult]:
    """Rows of FAILURE_COLUMNS, as one result for each check."""
    failures: dict[tuple[str, Severity], list[Failure]] = {}
    for name, level, *failure in rows:
        failures.setdefault((name, level), []).append(Failure(*failure))
    return [CheckResult(name, level, tuple(found)) for (name, level), found in failures.items()]


def last_results(writer: Writer) -> dict[str, CheckResult]:
    """Each check's last result on the present candidate, or on the one that this run published."""
    builds = writer.warehouse.rows(
        """
        select check_name, arg_max(severity, build_id), max(build_id) as last_build_id
        from control.check_results
        where run_id = ? or build_id in (select build_id from control.builds)
        group by check_name
        order by last_build_id
        """,
        writer.run_id,
    )
    failures = writer.warehouse.rows(
        f"select {FAILURE_COLUMNS} from control.failures where list_contains(?::bigint[], build_id) "
        f"order by {FAILURE_ORDER}",
        [build_id for _, _, build_id in builds],
    )
    passes = {name: CheckResult(name, level, ()) for name, level, _ in builds}
    return passes | {result.name: result for result in from_rows(failures)}


def failed(writer: Writer, level: Severity) -> list[CheckResult]:
    """Without the failures that have been waived."""
    results = (result.unwaived for result in last_results(writer).values() if result.severity == level)
    return [result for result in results if not result.passed]
