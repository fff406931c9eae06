"""What the carriers billed: the invoices, credits and variance behind the accrual, its age, and the scorecards.

All but the age are read from the temporary table `parts`, which `audit.gather` makes.
"""

from decimal import Decimal

from waybill.finance.breaks import NO_CARRIER
from waybill.finance.calendar import Period
from waybill.finance.statement import disputes
from waybill.finance.statement.table import Kind, Table
from waybill.warehouse import Warehouse

PERIODS_IN_THE_TREND = 12

_CARRIER = f"coalesce(carrier_id, '{NO_CARRIER}')"
_EARLIER = "earlier"
_NO_DETAIL = "(periods that an earlier release signed off)"
_VARIANCES = {
    "over_billed": ("Over-billed", "Billed above the expected cost, net of credits"),
    "duplicate": ("Billed twice", "The same charge again, net of credits"),
    "voided": ("Voided labels", "Billed though the label was voided"),
    "not_shipped": ("Not shipped", "Billed for parcels that we have no event of"),
    "ambiguous": ("Fits several parcels", "Billed under an id that several parcels have"),
    "awaiting_events": ("No events yet", "Billed in the last week, for parcels that may still be reported"),
    "unaudited": ("Not audited", "Billed for parcels without an expected cost"),
    "fee": ("Fees", "Account fees and other charges that are not freight"),
    "release": ("Released accruals", "Cost that will not be billed"),
    "by_day": ("Lines without a parcel", "Charges and credits that were set against the day's cost"),
    "rate": ("Rate differences", "Under-billing, credits, and differences too small to dispute"),
    _EARLIER: ("Earlier periods", "Changes to periods that an earlier release signed off without this detail"),
}
AGES = {"Up to 30 days": (0, 30), "31 to 60 days": (31, 60), "61 to 90 days": (61, 90), "Over 90 days": (91, 10**6)}


def variance(reader: Warehouse, period: Period) -> Table:
    rows = reader.rows(
        f"""
        with kinds as (select carrier_id, item, amount from parts where period = $1 and measure = 'variance')
        select {_CARRIER}, item, sum(amount) as total
        from (
            from kinds
            union all select carrier_id, '{_EARLIER}', -amount from kinds
            union all select carrier_id, '{_EARLIER}', variance from accruals where period = $1
        )
        group by carrier_id, item having total != 0 order by carrier_id, abs(total) desc, item
        """,
        period.name,
    )
    return Table(
        "Variance",
        {"Carrier": "text", "Kind": "text", "Variance": "change"},
        [(carrier, _VARIANCES[kind][0], amount) for carrier, kind, amount in rows],
        has_total=True,
    )


def variance_by_kind(by_carrier: Table) -> Table:
    rows = [
        (kind, what, sum(amounts))
        for kind, what in _VARIANCES.values()
        if (amounts := [amount for _, its_kind, amount in by_carrier.rows if its_kind == kind])
    ]
    return Table("Variance by kind", {"Kind": "text", "What it is": "text", "Variance": "change"}, rows, has_total=True)


def invoices(reader: Warehouse, period: Period) -> Table:
    """They add up to `invoiced`. One that was withdrawn after an earlier period booked it has negative charges."""
    rows = reader.rows(
        f"""
        with lines as (from parts where period = $1 and measure in ('charge', 'credit'))
        select {_CARRIER}, item, sum(if(measure = 'charge', amount, 0)) as charges,
            sum(if(measure = 'credit', amount, 0)) as credits, sum(amount)
        from (
            select carrier_id, measure, coalesce(item, '(no number)') as item, amount from lines
            union all select carrier_id, 'charge', $2, -amount from lines
            union all select carrier_id, 'charge', $2, invoiced from accruals where period = $1
        )
        group by carrier_id, item having charges != 0 or credits != 0 order by carrier_id, item
        """,
        *(period.name, _NO_DETAIL),
    )
    amounts: dict[str, Kind] = dict.fromkeys(["Charges", "Credits", "Invoiced"], "money")
    return Table("Invoices", {"Carrier": "text", "Invoice": "text", **amounts}, rows, has_total=True)


def credit_notes(reader: Warehouse, period: Period) -> Table:
    rows = reader.rows(
        f"select {_CARRIER}, coalesce(shipment_id, '(none named)'), item, -amount from parts "
        "where period = ? and measure = 'credit' order by carrier_id, amount, shipment_id, item",
        period.name,
    )
    columns: dict[str, Kind] = {"Carrier": "text", "Parcel": "text", "Credit note": "text", "Recovered": "money"}
    return Table("Credits", columns, rows, has_total=True)


def taxes(reader: Warehouse, period: Period) -> Table:
    rows = reader.rows(
        f"select {_CARRIER}, item, amount from parts where period = ? and measure = 'tax' order by carrier_id, item",
        period.name,
    )
    return Table("Taxes", {"Carrier": "text", "Invoice": "text", "Tax": "money"}, rows, has_total=True)


def ages(reader: Warehouse, period: Period) -> Table:
    """At the period's last day. The rest is exchange, and parcels whose bill counts on a day after it."""
    buckets = (f"sum(if($2 - event_date between {least} and {most}, accrued, 0))" for least, most in AGES.values())
    rows = reader.rows(
        f"""
        select {_CARRIER}, {", ".join(buckets)}, sum(closing) - sum(accrued), sum(closing) as total
        from (
            select carrier_id, event_date, accrued, 0 as closing from reconciliation where event_date <= $2
            union all select carrier_id, $2, 0, closing from accruals where period = $1
        )
        group by carrier_id having total != 0 order by total desc, carrier_id
        """,
        *(period.name, period.last_day),
    )
    names = [*AGES, "Revalued, or billed with a later day", "Accrued"]
    if not any(row[-2] for row in rows):
        names, rows = [*AGES, "Accrued"], [(*row[:-2], row[-1]) for row in rows]
    return Table("Age of the accrual", {"Carrier": "text", **dict.fromkeys(names, "money")}, rows, has_total=True)


def trend(reader: Warehouse, period: Period) -> Table:
    """A credit takes its dispute out of the variance, so it is added back to give what was overcharged."""
    rows = reader.rows(
        f"""
        with recent as (from periods where end_date <= $1 order by end_date desc limit {PERIODS_IN_THE_TREND})
        select period, {_CARRIER}, sum(if(measure = 'charge', amount, 0)) as billed,
            sum(if(measure = 'variance' and item in ('unaudited', 'awaiting_events'), amount, 0)),
            greatest(sum(
                case when measure = 'variance' and item in $2 then amount
                    when measure = 'credit' and shipment_id is not null then -amount else 0 end
            ), 0) as overcharged,
            -sum(if(measure = 'credit', amount, 0)) as recovered
        from parts inner join recent using (period)
        group by period, end_date, carrier_id having billed != 0 or overcharged != 0 or recovered != 0
        order by end_date, carrier_id
        """,
        *(period.last_day, list(disputes.KINDS)),
    )
    amounts: dict[str, Kind] = dict.fromkeys(["Billed", "Not audited", "Overcharged", "Recovered"], "money")
    return Table(f"Carriers by {period.noun}", {period.noun.title(): "text", "Carrier": "text", **amounts}, rows)


def scorecards(reader: Warehouse, period: Period, by_period: Table) -> Table:
    """Days to credit are over all of the carrier's claims so far, since one period has few."""
    waits = dict(
        reader.rows(
            f"select {_CARRIER}, round(avg(date_diff('day', claimed_at, settled_at)))::bigint from claims "
            "where status = 'credited' and event_date <= ? group by carrier_id",
            period.last_day,
        )
    )
    own = {carrier: rest for name, carrier, *rest in by_period.rows if name == period.name}
    rows = []
    for carrier in dict.fromkeys(by_period.column("Carrier")):
        billed, unaudited, overcharged, recovered = own.get(carrier, [Decimal(0)] * 4)
        audited = min(max(float(1 - unaudited / billed), 0.0), 1.0) if billed > 0 else None
        rows.append((carrier, billed, audited, overcharged, recovered, waits.get(carrier)))
    columns: dict[str, Kind] = {"Carrier": "text", "Billed": "money", "Share audited": "share"}
    columns |= {"Overcharged": "money", "Recovered": "money", "Days to credit": "number"}
    return Table("Scorecards", columns, sorted(rows, key=lambda row: (-row[1], -row[4], row[0])), has_total=True)
