"""Gathers everything that a statement says."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal

from waybill.core import clock
from waybill.core.errors import WaybillError
from waybill.core.settings import Settings
from waybill.finance import approvals
from waybill.finance.approvals import Approval, Signoff
from waybill.finance.calendar import Period
from waybill.finance.review import review
from waybill.finance.statement import amounts, audit, controls, currencies
from waybill.finance.statement.audit import Audit
from waybill.finance.statement.outlook import Outlook, outlook
from waybill.finance.statement.table import Table
from waybill.warehouse import Warehouse

_STATUS_NAMES = {"open": "Draft", "signed_off": "Signed off", "closed": "Closed"}


@dataclass(frozen=True)
class Basis:
    period: Period
    version: int
    since: date
    """The first day that the period covers."""
    signoff: Signoff | None

    @property
    def status(self) -> str:
        return "open" if not self.signoff else "closed" if self.signoff.closed else "signed_off"

    @property
    def status_name(self) -> str:
        return _STATUS_NAMES[self.status]

    @property
    def covered_by(self) -> Period | None:
        return self.signoff.period if self.signoff and self.signoff.period != self.period else None


@dataclass(frozen=True)
class Statement:
    basis: Basis
    settings: Settings
    drawn_up_at: datetime
    despite: str | None
    """Why the period was signed off though its books were not complete."""
    code_revision: str | None
    published_at: datetime | None
    totals: amounts.Totals
    changed_since: tuple[Decimal, Decimal]
    """Revenue and cost on the period's dates that came after the sign-off, and are booked to later periods."""
    invoiced_since: Decimal
    """The same, of invoices."""
    carriers: Table
    days: Table
    bridge: Table
    adjustments: Table
    earlier_periods: Table
    accruals: Table
    currencies: Table | None
    revaluation: Table | None
    audit: Audit
    journal: Table
    lateness: Table
    outlook: Outlook
    waivers: Table
    findings: Table
    ledger: Table
    approvals: Table
    inputs: Table

    @property
    def exchange(self) -> Decimal | None:
        """None where all is in the home's currency."""
        return self.accruals.sum("Exchange") if "Exchange" in self.accruals.columns else None

    @property
    def tables(self) -> list[Table]:
        parts = (vars(each).values() if each is self.audit else [each] for each in vars(self).values())
        return [table for part in parts for table in part if isinstance(table, Table)]


def basis(reader: Warehouse, period: Period, closed: Approval | None = None) -> Basis:
    signoff = approvals.covering(reader, period)
    if signoff and closed:
        signoff = replace(signoff, closed=closed)
    version = signoff.version if signoff else reader.value("select coalesce(max(version), 0) from versions")
    is_covered = signoff and signoff.period != period
    return Basis(
        period, version, period.first_day if is_covered else approvals.first_day_covered(reader, period), signoff
    )


def gather(reader: Warehouse, settings: Settings, period: Period, now: datetime, closed: Approval | None) -> Statement:
    _require_period(reader, period)
    on, zone = basis(reader, period, closed), settings.timezone
    signoff, version = on.signoff, on.version
    if signoff and not on.covered_by:
        found = signoff.review
    else:
        found = review(reader, period, on.since, settings, clock.business_date(now, zone))
    [(code_revision, published_at)] = reader.rows(
        "select max(code_revision), max(published_at) from versions where version = ?", version
    )
    starts_at, ends_at = clock.start_of_day(on.since, zone), signoff.signed.at if signoff else datetime.max
    revaluation = currencies.revalued(reader, period, settings.currency)
    accruals = controls.accruals(reader, period, has_currencies=bool(revaluation))
    totals = amounts.totals(reader, period, version)
    return Statement(
        basis=on,
        settings=settings,
        drawn_up_at=now,
        despite=signoff.review.despite if signoff else None,
        code_revision=code_revision,
        published_at=published_at,
        totals=totals,
        changed_since=amounts.changed_since(reader, period, version, period.first_day),
        invoiced_since=amounts.invoiced_since(reader, period) if signoff else Decimal(0),
        carriers=amounts.by_carrier(reader, period, version),
        days=amounts.by_day(reader, period, version),
        bridge=amounts.bridge(reader, period, version),
        adjustments=amounts.adjustments(reader, period, version),
        earlier_periods=amounts.earlier_periods(reader, period, version, on.since if signoff else period.first_day),
        accruals=accruals,
        currencies=currencies.booked(reader, period, version, settings.currency),
        revaluation=revaluation,
        audit=audit.of(reader, period, zone),
        journal=controls.journal(reader, period, totals, accruals),
        lateness=amounts.lateness(reader, period, version),
        outlook=outlook(reader, period),
        waivers=controls.waivers(reader, starts_at, ends_at),
        findings=controls.findings(found),
        ledger=amounts.ledger(reader, period, version),
        approvals=controls.approvals(signoff),
        inputs=controls.inputs(reader, period, version, starts_at, ends_at),
    )


def _require_period(reader: Warehouse, period: Period) -> None:
    periods = reader.column("select period from periods order by start_date")
    if period.name not in periods:
        known = f"The {period.noun}s are {periods[0]} to {periods[-1]}." if periods else "Nothing is published yet."
        raise WaybillError(f"Nothing is booked to {period}, so it has no statement. {known}")
