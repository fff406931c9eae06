"""The statement's evidence: accruals, disputes, breaks, waivers, what the signer was shown, approvals and inputs."""

from datetime import date, datetime

from waybill.finance.approvals import Signoff
from waybill.finance.breaks import AMOUNTS, NO_CARRIER, describe
from waybill.finance.calendar import Period
from waybill.finance.review import Review
from waybill.finance.statement.table import Kind, Table
from waybill.warehouse import Warehouse

_CARRIER = f"coalesce(carrier_id, '{NO_CARRIER}')"
_DISPUTES = {"over_billed": "Over-billed", "duplicate": "Duplicate", "not_shipped": "Not shipped"}
_DISPUTE_COLUMNS: dict[str, Kind] = {
    "Carrier": "text",
    "Parcel": "text",
    "Date": "date",
    "Why": "text",
    "Invoices": "text",
    "Expected": "money",
    "Billed": "money",
    "In dispute": "change",
    "Break": "text",
}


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


def disputes(reader: Warehouse, period: Period, most_per_carrier: int | None = None) -> Table:
    """Those that stand, on the period's dates or earlier ones. Each carrier's largest come first."""
    rows = reader.rows(
        f"""
        select {_CARRIER}, shipment_id, event_date, kind, invoice_ids, expected, billed, difference,
            break_id || ', ' || status
        from disputes left join (select break_id, status from breaks) using (break_id)
        where event_date <= $1
        window carrier as (partition by carrier_id order by abs(difference) desc, shipment_id, event_date)
        qualify $2 is null or row_number() over carrier <= $2
        order by carrier_id, abs(difference) desc, shipment_id, event_date
        """,
        *(period.last_day, most_per_carrier),
    )
    rows = [(*row[:3], _DISPUTES.get(row[3], "Fits several parcels"), *row[4:]) for row in rows]
    return Table("Largest disputes" if most_per_carrier else "Disputes", _DISPUTE_COLUMNS, rows, not most_per_carrier)


def disputes_by_carrier(reader: Warehouse, period: Period) -> Table:
    """A line that fits several parcels counts as not shipped."""
    rows = reader.rows(
        f"""
        select {_CARRIER}, count(*), sum(if(kind = 'over_billed', difference, 0)),
            sum(if(kind = 'duplicate', difference, 0)),
            sum(if(kind in ('over_billed', 'duplicate'), 0, difference)), sum(difference) as disputed
        from disputes where event_date <= ? group by carrier_id order by disputed desc, carrier_id
        """,
        period.last_day,
    )
    amounts: dict[str, Kind] = dict.fromkeys([*_DISPUTES.values(), "In dispute"], "change")
    return Table("Disputes by carrier", {"Carrier": "text", "Parcels": "count", **amounts}, rows, has_total=True)


def findings(review: Review) -> Table:
    columns: dict[str, Kind] = {"What": "text", "Carrier or file": "text", "Detail": "text"}
    if review.despite:
        columns["Signed off despite it, because"] = "text"
    rows = [(each.topic, each.subject, each.detail, each.remedy and review.despite) for each in review.findings]
    return Table("May be missing", columns, [row[: len(columns)] for row in rows])


def breaks(reader: Warehouse, period: Period, since: date, starts_at: datetime) -> Table:
    """The period's own, and those on earlier dates that have been open at any time since it began."""
    rows = reader.rows(
        f"""
        select break_id, event_date, {_CARRIER}, {AMOUNTS}, owner, age_days, status, resolved_by || ': ' || reason
        from breaks
        where event_date <= ? and (event_date >= ? or status = 'open' or settled_at >= ?)
        order by status != 'open', status != 'resolved', event_date, break_id
        """,
        *(period.last_day, since, starts_at),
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
        [(*row[:3], describe(*row[3:8]), row[4], *row[8:]) for row in rows],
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


def inputs(reader: Warehouse, period: Period, version: int, starts_at: datetime, ends_at: datetime) -> Table:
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
        *(period.name, version, starts_at, ends_at),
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
