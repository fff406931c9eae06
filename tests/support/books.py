"""Finance's actions on a Site. None of them builds a candidate, so each is quick."""

import csv
import io

from support.homes import moment
from waybill import finance
from waybill.finance.journal import as_csv
from waybill.finance.months import Month
from waybill.landing.deliveries import land
from waybill.landing.withdrawals import set_withdrawn
from waybill.transform import checks


def cost_file(*lines):
    """Each line is `carrier,date,amount`, then perhaps `,invoice`, `,shipment` and `,charge code`."""
    padded = (line + "," * (5 - line.count(",")) for line in lines)
    return "\n".join(["carrier_id,event_date,amount,invoice_id,shipment_id,charge_code", *padded, ""])


def bill(site, now, *lines):
    """Land a cost file and reconcile. Returns the run's lines about finance, with its warnings."""
    site.deliver(f"costs/{moment(now):%m%d-%H%M}.csv", cost_file(*lines))
    with site.session(now) as writer:
        land(writer, "costs")
        finance.refresh(writer)
        warnings = [str(result) for result in checks.failed(writer, "warn") if result.name == "replaced_costs"]
        return warnings + finance.summary_lines(writer)


def withdraw_bill(site, now, path):
    with site.session(now) as writer:
        set_withdrawn(writer, path, True)


def wait_until(site, now):
    with site.session(now):
        pass


def resolve(site, now, *break_ids, **selection):
    with site.session(now) as writer:
        return [
            each.break_id for each in finance.resolve(writer, break_ids, by="payables", reason="agreed", **selection)
        ]


def signoff(site, now, month, by="accountant"):
    with site.session(now) as writer:
        return finance.signoff(writer, month, by)


def close(site, now, month, by="controller"):
    with site.session(now) as writer:
        return finance.close(writer, month, by)


def ledger(site, version=None):
    """(revenue, carrier cost) by period and is_adjustment."""
    rows = site.rows(
        "select period, is_adjustment, sum(revenue), sum(carrier_cost) from ledger group by all", version=version
    )
    return {row[:2]: row[2:] for row in rows}


def accruals(site, period):
    """(opening, incurred, invoiced, variance, closing) by carrier."""
    rows = site.rows("select * exclude (period) from accruals where period = ?", period)
    return {row[0]: row[1:] for row in rows}


def journal(site, month, is_draft=False):
    return list(csv.DictReader(io.StringIO(as_csv(site.home, Month.parse(month), is_draft).decode())))


def assert_ledger_sums_to_the_fact(site):
    sums = """
        select event_date, carrier_id, coalesce(sum(revenue), 0) as total, coalesce(sum(carrier_cost), 0) as cost
        from {} group by all having total != 0 or cost != 0 order by all
    """
    assert site.rows(sums.format("ledger")) == site.rows(sums.format("fct_shipments"))
