"""What the checks found. Each is a dbt test that stores the rows it measured, and they are kept here."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from waybill.settings import Settings
from waybill.transform.project import Node
from waybill.wording import date_ranges, listed
from waybill.writer import Writer

Severity = Literal["block", "hold", "warn"]


@dataclass(frozen=True)
class Failure:
    event_date: date | None
    carrier_id: str | None
    value: float | None
    detail: str


@dataclass(frozen=True)
class CheckResult:
    name: str
    severity: Severity
    failures: tuple[Failure, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def dates(self) -> list[date]:
        return sorted({failure.event_date for failure in self.failures if failure.event_date})

    @property
    def carriers(self) -> list[str]:
        return sorted({failure.carrier_id for failure in self.failures if failure.carrier_id})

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
    writer.warehouse.execute(
        f"""
        insert into control.check_results
        select ?, ?, ?, ?, event_date, carrier_id, coalesce(passed, true), ?, value, detail
        from (select 1) left join analytics_checks.{node.name} on true
        """,
        *(writer.run_id, build_id, writer.now, node.name, severity(writer.settings, node)),
    )


def last_results(writer: Writer) -> dict[str, CheckResult]:
    """Each check's last result on the present candidate, or on the one that this run published."""
    rows = writer.warehouse.rows(
        """
        select check_name, severity, passed, event_date, carrier_id, value, detail
        from control.check_results
        where run_id = ? or build_id in (select build_id from control.builds)
        qualify build_id = max(build_id) over (partition by check_name)
        order by build_id, event_date desc, carrier_id, detail
        """,
        writer.run_id,
    )
    return {
        name: CheckResult(name, level, tuple(Failure(*row[3:]) for row in rows if row[0] == name and not row[2]))
        for name, level in dict(row[:2] for row in rows).items()
    }


def failed(writer: Writer, level: Severity) -> list[CheckResult]:
    return [result for result in last_results(writer).values() if result.severity == level and not result.passed]
