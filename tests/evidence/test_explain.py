from datetime import date
from decimal import Decimal

import pytest

from support.evidence import command
from waybill.core.errors import UsageError, WaybillError
from waybill.evidence.explaining import Totals, explain
from waybill.warehouse.writer import writer_lock

pytestmark = pytest.mark.slow

DAY = date(2026, 3, 1)


def test_each_version_and_cause_is_a_step_with_its_running_total(week):
    steps = explain(week.home, DAY).steps
    assert [(step.version, step.cause, step.delta.rows, step.delta.revenue, step.after.revenue) for step in steps] == [
        (1, "new", 6, 805, 805),
        (2, "late", 1, 7, 812),
        (2, "carrier_change", 0, 0, 812),
        (2, "correction", -1, Decimal("-17.5"), Decimal("794.5")),
        (2, "void", -1, -30, Decimal("764.5")),
        (3, "withdrawal", -1, -700, Decimal("64.5")),
    ]
    assert all(sum((file.delta for file in step.files), Totals()) == step.delta for step in steps)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("carrier", [None, "ACME", ""])
def test_the_steps_end_at_the_facts_of_that_version(week, version, carrier):
    [facts] = week.rows(
        "select count(*), coalesce(sum(revenue), 0), coalesce(sum(carrier_cost), 0) from fct_shipments "
        "where event_date = $1 and ($2 is null or coalesce(carrier_id, '') = $2)",
        *(DAY, carrier),
        version=version,
    )
    assert explain(week.home, DAY, version=version, carrier=carrier, limit=0).closing == Totals(*facts)


def test_it_names_the_files_lines_and_values_behind_each_change(week):
    lines = command(week, "explain", DAY, "--since", 1).splitlines()
    for expected in (
        "2026-03-01 in version 1: 6 rows, revenue 805.00, cost 60.00.",
        "2026-03-01 in version 3: 4 rows, revenue 64.50, cost 33.00.",
        "L1 delivered events/acme/0302.csv:5 added: 2026-03-01 15:00:00, ACME, revenue 7.00, carrier_cost 3.00",
        "S1 delivered events/acme/0301.csv:2 -> events/acme/0302.csv:2 revenue 10.00 -> 12.50",
        "S3 delivered events/acme/0301.csv:5, by events/acme/0302.csv removed: 2026-03-01 12:00:00, ACME, "
        "revenue 30.00, carrier_cost 18.00",
        "S4 delivered events/acme/0301.csv:6, by carriers/second.csv "
        "ACME (Acme, ground) -> (Acme, express, from 2026-03-01 17:00:00)",
        "After `withdraw events/bolt/0301.csv (delivery 4)` by ops: wrong customer",
    ):
        assert expected in lines
    assert not any(line.startswith("Version 1") for line in lines)
    assert "was not published" in lines[-1]


def test_a_moved_row_shows_both_its_dates_on_either_day(week):
    for day in ("2026-03-01", "2026-03-02"):
        assert "events/acme/0302.csv:3 event_date 2026-03-01 -> 2026-03-02" in command(week, "explain", day)


def test_a_limit_keeps_the_largest_changes_and_counts_the_rest(week):
    steps = {step.cause: step for step in explain(week.home, DAY, limit=1).steps}
    assert [row.shipment_id for cause in ("new", "correction") for row in steps[cause].rows] == ["B1", "S2"]
    shown = command(week, "explain", DAY, "--limit", 1)
    assert "and 5 more rows" in shown
    assert "and 1 more file" in shown


def test_a_day_or_carrier_without_changes_says_so(week):
    assert "No version has changed it." in command(week, "explain", "2026-01-05")
    assert "No version has changed it." in command(week, "explain", DAY, "--carrier", "x' or true --")


def test_a_version_that_does_not_exist_is_refused(week):
    with pytest.raises(WaybillError, match="versions are 1 to 3"):
        explain(week.home, DAY, version=4)
    with pytest.raises(UsageError, match="after version 2"):
        explain(week.home, DAY, version=2, since=3)


def test_it_answers_while_a_load_holds_the_lock(week):
    with writer_lock(week.home):
        assert "revenue 64.50" in week.cli("explain", DAY).stdout
