"""The statement's evidence: accruals, the journal, waivers, what the signer was shown, approvals and inputs."""

from datetime import datetime
from decimal import Decimal

from waybill.finance.approvals import Signoff
from waybill.finance.breaks import NO_CARRIER
from waybill.finance.calendar import Period
from waybill.finance.review import Review
from waybill.finance.statement.amounts import Totals
from waybill.finance.statement.table import Kind, Table
from waybill.warehouse import Warehouse

_CARRIER = f"coalesce(carrier_id, '{NO_CARRIER}')"


def accruals(reader: Warehouse, period: Period, has_currencies: bool) -> Table:
    amounts: dict[str, Kind] = {"Opening": "money", "Incurred": "money", "Invoiced": "money", "Variance": "change"}
    if has_currencies or reader.rows("from accruals where period = ? and exchange != 0", period.name):
        amounts["Exchange"] = "change"
    rows = reader.rows(
        f"select {_CARRIER}, {', '.join(amounts)}, closing from accruals where period = ? "
        "order by closing desc, incurred desc, carrier_id",
        period.name,
    )
    return Table("Accruals", {"Carrier": "text", **amounts, "Closing": "money"}, rows, has_total=True)


def journal(reader: Warehouse, period: Period, totals: Totals, accruals: Table) -> Table:
    """Each entry is rounded by itself, so the journal's sums can differ a little from the statement's."""
    posted = dict(
        reader.rows("select account, sum(debit - credit) from journal where period = ? group by 1", period.name)
    )
    exchange = accruals.sum("Exchange") if "Exchange" in accruals.columns else None
    amounts = [
        ("Revenue", totals.revenue, -posted.get("revenue", Decimal(0))),
        ("Carrier cost", totals.carrier_cost, posted.get("freight_cost", Decimal(0))),
        ("Variance", totals.variance, posted.get("freight_variance", Decimal(0))),
        ("Exchange", exchange, posted.get("exchange_difference", Decimal(0))),
    ]
    return Table(
        "Journal",
        {"Account": "text", "On this statement": "money", "Rounding": "change", "In the journal": "money"},
        [(name, own, rounded - own, rounded) for name, own, rounded in amounts if own is not None],
    )


def findings(review: Review) -> Table:
    columns: dict[str, Kind] = {"What": "text", "Carrier or file": "text", "Detail": "text"}
    if review.despite:
        columns["Signed off despite it, because"] = "text"
    rows = [(each.topic, each.subject, each.detail, each.remedy and review.despite) for each in review.findings]
    return Table("May be missing", columns, [row[: len(columns)] for row in rows])


def waivers(reader: Warehouse, starts_at: datetime, ends_at: datetime) -> Table:
    rows = reader.rows(
        "select done_at, subject, done_by, reason from actions "
        "where action = 'accept' and done_at between ? and ? order by action_id",
        *(starts_at, ends_at),
    )
    return Table("Waivers", {"When (UTC)": "time", "What was waived": "text", "By": "text", "Reason": "text"}, rows)


def approvals(signoff: Signoff | None) -> Table:
    steps = {"Signed off": signoff.signed, "Closed": signoff.closed} if signoff else {}
    return Table(
        "Approvals",
        {"Step": "text", "By": "text", "When (UTC)": "time", "Real clock (UTC)": "time", "System user": "text"},
        [(step, each.by, each.at, each.recorded_at, each.system_user) for step, each in steps.items() if each],
    )


def inputs(reader: Warehouse, period: Period, version: int, starts_at: datetime, ends_at: datetime) -> Table:
    """Each status file that added or removed a booked row, each reference file, and what came or went since."""
    rows = reader.rows(
        """
        with booked as (
            select distinct version, event_date from bookings where period = $1 and version <= $2
        ),
        behind as (
            select delivery_id from shipment_changes semi join booked using (version, event_date)
        )
        select delivery_id, path, landed_at, status, rows_read, sha256
        from deliveries
        where status != 'refused' and landed_at <= $4
            and (
                feed not in ('events', 'costs', 'reports') or feed = 'costs' and landed_at >= $3
                or delivery_id in (from behind)
                or status = 'withdrawn' and exists (
                    from actions where action = 'withdraw' and done_at >= $3 and starts_with(subject, path || ' ')
                )
            )
        order by delivery_id
        """,
        *(period.name, version, starts_at, ends_at),
    )
    return Table(
        "Inputs",
        {
            "Id": "number",
            "File": "text",
            "Landed (UTC)": "time",
            "Status": "text",
            "Rows": "count",
            "SHA-256": "code",
        },
        rows,
    )
