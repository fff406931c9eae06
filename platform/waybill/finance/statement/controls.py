"""The statement's evidence: accruals, breaks, waivers, what the signer was shown, approvals and inputs."""

from datetime import date, datetime

from waybill.finance.approvals import Signoff
from waybill.finance.breaks import describe
from waybill.finance.months import Month
from waybill.finance.review import Review
from waybill.finance.statement.table import NO_CARRIER, Table
from waybill.warehouse import Warehouse


def accruals(review: Review) -> Table:
    return Table(
        "Accruals",
        {
            "Carrier": "text",
            "Carrier cost": "money",
            "Billed": "money",
            "Accrued": "money",
            "Other differences": "money",
            "Still accrued from earlier months": "money",
        },
        [
            (
                each.carrier_id or NO_CARRIER,
                *(each.fact_cost, each.billed_cost, each.accrued, each.unmatched, each.accrued_earlier),
            )
            for each in review.billing
        ],
        has_total=True,
    )


def findings(review: Review) -> Table:
    rows = [(each.topic, each.subject, each.detail) for each in review.findings]
    return Table("May be missing", {"What": "text", "Carrier or file": "text", "Detail": "text"}, rows)


def breaks(reader: Warehouse, month: Month, since: date, starts_at: datetime) -> Table:
    """The month's own, and those on earlier dates that have been open at any time since it began."""
    rows = reader.rows(
        """
        select break_id, event_date, carrier_id, kind, difference, overbilled_shipments, owner, age_days, status,
            resolved_by || ': ' || reason
        from breaks
        where event_date <= ? and (event_date >= ? or status = 'open' or settled_at >= ?)
        order by status != 'open', status != 'resolved', event_date, break_id
        """,
        *(month.last_day, since, starts_at),
    )
    return Table(
        "Breaks",
        {
            "Break": "number",
            "Date": "date",
            "Carrier": "text",
            "What": "text",
            "Difference": "change",
            "Owner": "text",
            "Days open": "number",
            "Status": "text",
            "Resolution": "text",
        },
        [(*row[:3], describe(*row[3:6]), row[4], *row[6:]) for row in rows],
    )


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


def inputs(reader: Warehouse, month: Month, version: int, starts_at: datetime, ends_at: datetime) -> Table:
    """Each status file that added or removed a booked row, each carrier file, and the cost files since `starts_at`."""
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
            and (feed = 'carriers' or feed = 'costs' and landed_at >= $3 or delivery_id in (from behind))
        order by delivery_id
        """,
        *(str(month), version, starts_at, ends_at),
    )
    return Table(
        "Inputs",
        {
            "Delivery": "number",
            "File": "text",
            "Landed (UTC)": "time",
            "Status": "text",
            "Rows": "count",
            "SHA-256": "code",
        },
        rows,
    )
