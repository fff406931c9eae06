"""The statement's disputes, claims, breaks and decisions, as they stand."""

from datetime import date, datetime

from waybill.finance.breaks import AMOUNTS, NO_CARRIER, describe
from waybill.finance.calendar import Period
from waybill.finance.review import awaiting_events
from waybill.finance.statement.table import Kind, Table
from waybill.warehouse import Warehouse

_CARRIER = f"coalesce(carrier_id, '{NO_CARRIER}')"
_STANDING = "(from disputes where event_date <= $1 and kind != 'awaiting_events' and status != 'written_off')"
KINDS = {
    "over_billed": "Over-billed",
    "duplicate": "Billed twice",
    "voided": "Voided label",
    "not_shipped": "Not shipped",
    "ambiguous": "Fits several parcels",
}
_STATUSES = {"open": "Not claimed", "claimed": "Claimed", "credited": "Credited", "written_off": "Written off"}
_COLUMNS: dict[str, Kind] = {
    "Carrier": "text",
    "Parcel": "text",
    "Date": "date",
    "Why": "text",
    "Invoices": "text",
    "Expected": "money",
    "Billed": "money",
    "In dispute": "change",
    "Status": "text",
    "Claim by": "date",
    "Break": "text",
}


def by_parcel(reader: Warehouse, period: Period, most_per_carrier: int | None = None) -> Table:
    """On the period's dates or earlier ones. The largest come first: of all on the page, and else of each carrier."""
    rows = reader.rows(
        f"""
        select {_CARRIER}, shipment_id, event_date, kind, invoice_ids, expected, billed, difference, status, claim_by,
            break
        from {_STANDING} left join (select break_id, break_id || ', ' || status as break from breaks) using (break_id)
        window carrier as (partition by carrier_id order by abs(difference) desc, shipment_id, event_date)
        qualify $2 is null or row_number() over carrier <= $2
        order by if($2 is null, carrier_id, ''), abs(difference) desc, carrier_id, shipment_id, event_date
        """,
        *(period.last_day, most_per_carrier),
    )
    rows = [(*row[:3], KINDS[row[3]], *row[4:8], _STATUSES[row[8]], *row[9:]) for row in rows]
    return Table("Largest disputes" if most_per_carrier else "Disputes", _COLUMNS, rows, not most_per_carrier)


def by_carrier(reader: Warehouse, period: Period) -> Table:
    rows = reader.rows(
        f"""
        select {_CARRIER}, count(*), sum(difference) as disputed, sum(if(status = 'claimed', difference, 0)),
            sum(if(status = 'open', difference, 0)), min(claim_by) filter (status = 'open')
        from {_STANDING} group by carrier_id order by disputed desc, carrier_id
        """,
        period.last_day,
    )
    amounts: dict[str, Kind] = dict.fromkeys(["In dispute", "Claimed", "Not claimed"], "money")
    columns: dict[str, Kind] = {"Carrier": "text", "Parcels": "count", **amounts, "First deadline": "date"}
    return Table("Disputes by carrier", columns, rows, has_total=True)


def without_events(reader: Warehouse, period: Period) -> Table:
    rows = reader.rows(
        f"select {_CARRIER}, shipment_id, event_date, invoice_ids, billed from ({awaiting_events(period)}) "
        "order by abs(billed) desc, carrier_id, shipment_id, event_date"
    )
    columns: dict[str, Kind] = {"Carrier": "text", "Parcel": "text", "Date": "date", "Invoices": "text"}
    return Table("Billed, no events yet", {**columns, "Billed": "money"}, rows, has_total=True)


def claims(reader: Warehouse, period: Period, since: datetime) -> Table:
    """Those that wait for their credit, and those that have ended since the last sign-off."""
    rows = reader.rows(
        f"""
        select {_CARRIER}, shipment_id, claimed_at::date, claimed, credited, status, credit_invoice_ids
        from claims where event_date <= ? and (status = 'claimed' or settled_at >= ?)
        order by status, carrier_id, claimed desc, shipment_id
        """,
        *(period.last_day, since),
    )
    columns: dict[str, Kind] = {"Carrier": "text", "Parcel": "text", "Claimed on": "date", "Claimed": "money"}
    columns |= {"Credited": "money", "Status": "text", "Credit note": "text"}
    return Table("Claims", columns, [(*row[:5], _STATUSES[row[5]], row[6]) for row in rows], has_total=True)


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


_DECISIONS = {
    "withdraw": "File withdrawn",
    "restore": "File put back",
    "write_off": "Dispute written off",
    "apply_credit": "Credit applied",
}


def decisions(reader: Warehouse, since: datetime, until: datetime) -> Table:
    """What people did that moved an amount."""
    done = reader.rows(
        "select done_at, action, subject, null, done_by, reason from actions "
        "where action in ? and done_at between ? and ? order by action_id",
        *(list(_DECISIONS), since, until),
    )
    released = reader.rows(
        f"""
        select happened_at, 'Accrual released', {_CARRIER} || ' on ' || event_date || ', break ' || break_id, amount,
            done_by, reason
        from break_events where event = 'released' and happened_at between ? and ? order by event_id
        """,
        *(since, until),
    )
    rows = [(at, _DECISIONS[action], *rest) for at, action, *rest in done] + released
    columns: dict[str, Kind] = {"When (UTC)": "time", "Decision": "text", "About": "text", "Variance": "change"}
    return Table("Decisions", columns | {"By": "text", "Reason": "text"}, sorted(rows, key=lambda row: row[0]))
