"""USAID's SCMS delivery history, delivered in the order in which it was recorded, with a close on each day 5."""

import csv
import io
import re
from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from support.books import assert_ledger_sums_to_the_fact, ledger
from waybill import finance
from waybill.operations import pipeline

SCMS = Path(__file__).resolve().parents[3] / "shared" / "data" / "scms"
CLOSES = [date(2014, month, 5) for month in range(2, 8)]
LAST_LOAD = date(2014, 8, 5)

pytestmark = pytest.mark.skipif(not SCMS.is_dir(), reason="The SCMS data is not in ../shared/data.")


def day(text):
    return datetime.strptime(text, "%d-%b-%y").date()


def as_file(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter="\t")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.slow
def test_closed_totals_stay_fixed_and_late_freight_is_booked_as_adjustments(home):
    home.configure((SCMS / "waybill.toml").read_text())
    with (SCMS / "delivery_history.csv").open(encoding="utf-8-sig", newline="") as file:
        waiting = list(csv.DictReader(file, delimiter="\t"))

    def is_known(row, today):
        # A few rows were recorded ahead of their delivery.
        return max(day(row["Delivery Recorded Date"]), day(row["Delivered to Client Date"])) < today

    expected, closed, first_open = defaultdict(Decimal), {}, ""
    for today in [*CLOSES, LAST_LOAD]:
        arrived = [row for row in waiting if is_known(row, today)]
        waiting = [row for row in waiting if not is_known(row, today)]
        for row in arrived:
            if re.fullmatch(r"[\d.]+", row["Freight Cost (USD)"]):
                own = f"{day(row['Delivered to Client Date']):%Y-%m}"
                expected[max(own, first_open), own < first_open] += Decimal(row["Freight Cost (USD)"])

        home.deliver(f"events/scms/{today}.tsv", as_file(arrived))
        month = f"{today.year}-{today.month - 1:02}"
        with home.session(str(today)) as writer:
            assert pipeline.load(writer).outcome == "published"
            if today in CLOSES:
                finance.signoff(writer, month, "accountant", despite="That freight is in the price of the goods.")
                finance.close(writer, month, "controller")
                first_open = f"{today:%Y-%m}"

        entries = "select * from ledger where period <= ? order by all"
        assert {period: home.rows(entries, period) for period in closed} == closed
        if today in CLOSES:
            closed[month] = home.rows(entries, month)
        assert {key: cost for key, (_, cost) in ledger(home).items()} == expected

    assert_ledger_sums_to_the_fact(home)
    assert len(closed) == 6
    assert sum(is_adjustment for _, is_adjustment in expected) == 6
