"""`completeness` as dbt compiles it: on published triangles, on simulated sums, and through real loads."""

import json
import shutil
from datetime import date
from decimal import Decimal

import pytest

from support.homes import Site, carrier, moment
from support.on_call import day_of, eight_good_days, failures, status
from support.sums import START, Sums, german_hospitals, on, steady, triangle, weekly_pattern
from waybill.evidence.verification import verify
from waybill.finance import statement
from waybill.operations.copies import back_up
from waybill.operations.recovery import recover
from waybill.orchestration import partitions
from waybill.transform import dbt_runner
from waybill.warehouse.reader import read_published

USUALLY = {1: 0.7, 2: 0.2, 3: 0.1}
ESTIMATE = "row_count, expected_rows, expected_revenue, revenue_low, revenue_high"

THIRTY_DAYS_ON_THE_FIFTH = """
    with ladder as ({{ chain_ladder(replayed_days=450) }}),
    periods as (
        select
            carrier, day, today, true as is_tried, 1 as unit, 37 as days_to_mature,
            sum(revenue_total) as so_far, sum(revenue_to_come) as to_come, sum(revenue_since) as came
        from ladder where age between 5 and 34 and day >= 42 group by all
    )
    select
        count(*), avg((came between low and high)::int),
        avg(came / (so_far + came)), avg(abs(came - to_come) / (so_far + came))
    from ({{ with_ranges('periods', ['carrier'], 282, ['so_far']) }}) where day + days_to_mature <= today
"""


@pytest.fixture(scope="module")
def compiled(prepared, tmp_path_factory):
    return prepared(eight_good_days, tmp_path_factory.mktemp("compiled"))


@pytest.fixture
def sums(compiled):
    return Sums(compiled.value("select query from published.definitions where name = 'completeness'"))


def latest(sums, count=3):
    """By carrier, from yesterday back."""
    rows = sums.rows(f"select carrier_id, {ESTIMATE} from completeness where event_date >= as_of - {count}")
    return {name: [row[1:] for row in rows if row[0] == name] for name, *_ in rows}


def exactly(*counts):
    return [(count, 100, 1000, 1000, 1000) for count in counts]


def held_by_ranges(sums, days):
    """Whether each range that was shown on these days, with something to come, held the date's final revenue."""
    return [
        held
        for day in days
        for held in sums.load(range(day + 1)).column(
            """
            select coalesce(final between revenue_low and revenue_high, false) from completeness
            inner join (
                select carrier as carrier_id, ?::date + dated as event_date, round(sum(revenue), 2) as final
                from arrivals group by all
            ) using (carrier_id, event_date)
            where expected_revenue != revenue
            """,
            START,
        )
    ]


def test_the_raa_triangle_has_its_published_amount_to_come(sums):
    totals = {(int(row["origin"]), int(row["development"])): float(row["values"]) for row in triangle("raa.csv")}
    sums.add([("RAA", -1, 0, 1, 1)]).add(
        ("RAA", origin - 1981, year - 1980, 1, total - totals.get((origin, year - 1), 0))
        for (origin, year), total in totals.items()
    )
    to_come = sums.load(range(11)).value("select sum(expected_revenue - revenue) from completeness")
    assert round(to_come, 2) == Decimal("52135.23")


def test_the_range_covers_nine_tenths_of_the_german_backtest(sums, compiled, parsed_project):
    state = {"WAYBILL_RUN": json.dumps({"timezone": "UTC"})}
    backtest = dbt_runner.render(compiled.home, parsed_project, THIRTY_DAYS_ON_THE_FIFTH, state)
    [(trials, covered, plain_miss, miss)] = sums.add(german_hospitals()).load(range(490)).rows(backtest)
    assert trials == 1722
    assert 0.85 <= covered <= 0.95
    assert miss < plain_miss / 3


@pytest.mark.slow
def test_the_ranges_of_single_dates_hold_nine_times_in_ten(sums):
    german = held_by_ranges(sums.add(german_hospitals()), (150, 266, 382))
    assert 0.85 <= sum(german) / len(german) <= 0.95


@pytest.mark.slow
def test_under_a_weekly_pattern_they_do_too_and_the_home_measures_it(sums):
    weekly = held_by_ranges(sums.add(weekly_pattern(140)), range(60, 101, 10))
    assert 0.85 <= sum(weekly) / len(weekly) <= 0.95
    tried, held = sums.rows(
        "select sum(ranges_tried), sum(ranges_held) from (select distinct carrier_id, ranges_tried, ranges_held "
        "from completeness)"
    )[0]
    assert tried > 500
    assert 0.85 <= held / tried <= 0.95


def test_the_estimate_waits_for_seven_dates_whatever_the_first_load_had(sums):
    sums.add(steady("ACME", range(-60, 20), USUALLY) + steady("SLOW", range(-60, 20), {3: 1}))
    assert sums.load(range(8)).value("select count(expected_rows) + count(revenue_low) from completeness") == 0
    assert latest(sums.load(range(9))) == {"ACME": exactly(70, 90, 100), "SLOW": [(100, None, None, None, None)]}
    assert latest(sums.load(range(10))) == {"ACME": exactly(70, 90, 100), "SLOW": exactly(0, 0, 100)}


def test_backlogs_restatements_and_missed_nights_teach_nothing(sums):
    dates = range(-5, 30)
    for name in ("HISTORY", "REBUILT", "PRICED", "WITHDRAWN"):
        sums.add(steady(name, dates, USUALLY))
    sums.add(("HISTORY", dated, 20, 100, 1000) for dated in range(17))
    sums.add([("REBUILT", dated, 20, 50, 500) for dated in range(17)], "rebuild")
    sums.add([("PRICED", dated, 20, 0, 500) for dated in range(17)], "reference_change")
    sums.add([("WITHDRAWN", 18, 20, 30, 90_000)]).add([("WITHDRAWN", 18, 21, -30, -90_000)], "withdrawal")
    sums.add(
        (name, dated, 15 if 10 < day < 15 else day, *rest) for name, dated, day, *rest in steady("DOWN", dates, USUALLY)
    )

    found = latest(sums.load(day for day in range(29) if day not in (23, 24)))

    assert found == dict.fromkeys(("HISTORY", "REBUILT", "PRICED", "WITHDRAWN", "DOWN"), exactly(70, 90, 100))


def test_a_missing_file_is_awaited_and_a_day_off_is_not(sums):
    sums.add(
        steady("MISSING", range(-1, 19), {1: 1}) + steady("WEEKDAYS", (d for d in range(-1, 21) if d % 7 < 5), {1: 1})
    )
    sums.add(steady("REFUNDS", range(-1, 21), {1: 1})).add(
        [("REFUNDS", d, d + 2, 0, -50) for d in range(21)], "correction"
    )
    found = latest(sums.load(range(22)))
    assert [row[:2] for row in found["MISSING"]] == [(0, 100), (0, 100), (100, 100)]
    assert found["WEEKDAYS"] == exactly(100)
    assert found["REFUNDS"][0] == (100, 100, 950, 950, 950)

    # A load that finds nothing makes no version, and the dates grow older all the same.
    sums.execute("insert into control.runs (run_id, clock, outcome) values (2000, ?, 'unchanged')", on(22))
    assert sums.value("select max(event_date) from completeness") == on(21)


def test_a_held_night_counts_on_the_day_that_its_files_landed(sums):
    arrivals = [*steady("ACME", range(-1, 20), USUALLY), ("ACME", 9, 11, 100, 1000), ("ACME", 8, 10, 50, 500)]
    on_time = latest(sums.add(arrivals).load(range(15)))
    assert on_time != {"ACME": exactly(70, 90, 100)}
    sums.execute(
        """
        insert into published.delayed_changes
        select 1012, event_date, carrier_id, cause, published_at, row_delta, revenue_delta
        from published.changes inner join published.versions using (version) where version in (1010, 1011);
        update published.changes set version = 1012 where version in (1010, 1011);
        delete from published.versions where version in (1010, 1011);
        update control.runs set outcome = 'held' where run_id in (1010, 1011)
        """
    )
    assert latest(sums) == on_time


def march(home, now):
    files, _ = statement.files_for(home.home, "2026-03", moment(now))
    return " ".join(files["statement-2026-03.html"].decode().split())


def night_of(day, *, slow=True):
    """ACME has 4 of its 20 rows a day late, and SLOW all of its 60 two days late."""
    rows = day_of(day - 1, "ACME", 16) + day_of(day - 2, "ACME", 4, start=16)
    return rows + (day_of(day - 3, "SLOW", 60) if slow else [])


@pytest.mark.long
@pytest.mark.slow
def test_a_carrier_that_is_always_late_is_expected_and_one_that_is_later_than_usual_fails(home, tmp_path):
    home.configure("[checks]\nfreshness.ignore_carriers = ['SLOW']\nlate_events.threshold = 1")
    home.night("2026-03-04", night_of(4), [carrier("ACME", "Acme"), carrier("SLOW", "Slow")])
    assert "Complete   not known until seven days" in status(home, "2026-03-04 02:00")
    for day in range(5, 13):
        home.night(f"2026-03-{day:02}", night_of(day))
    assert "row_count_variance" in failures(home)

    home.night("2026-03-13", night_of(13))
    assert "row_count_variance" not in failures(home)
    assert (
        "Complete   2026-03-12 has 20% of about 80 rows, and revenue 190.00 of about 960 (960 to 960)\n"
        "           2026-03-11 has 25% of about 80 rows, and revenue 240.00 of about 960 (960 to 960)\n"
        "           every other day before 2026-03-13 is within 1% of what is expected\n"
    ) in status(home, "2026-03-13 02:00")
    with read_published(home.home) as reader:
        [*_, yesterday] = partitions.figures(reader, home.version - 1, ()).values()
    assert (yesterday["percent_complete"], yesterday["expected_rows"], yesterday["revenue_high"]) == (20, 80, 960)
    assert home.value("select sum(revenue) from ledger") == home.value("select sum(revenue) from fct_shipments")
    page = march(home, "2026-03-13 02:00")
    assert "+124 in rows and +1,490.00 in revenue" in page
    assert "has not been put to the test" in page
    assert page.count('<i class="delay0" style="position') == 2
    then = home.rows("from completeness")

    home.night("2026-03-14", night_of(14, slow=False))
    assert failures(home)["row_count_variance"] == [
        (date(2026, 3, 11), "SLOW", "SLOW has 0 rows, and usually has far more by now")
    ]
    assert home.rows("from completeness", version=home.version - 1) == then
    assert "held the final revenue 100% of the time: in 1 of 1 trial" in march(home, "2026-03-14 02:00")

    # A night that is held is published with the next, and is known to have landed before it.
    home.pause("2026-03-14 03:00")
    assert home.night("2026-03-15", night_of(15)).outcome == "held"
    home.resume("2026-03-16 00:30")
    assert home.rows("select landed_at::date, sum(row_delta) from published.delayed_changes group by 1") == [
        (date(2026, 3, 15), 80)
    ]
    view = home.value("select query from published.definitions where name = 'completeness'")
    assert home.rows("from completeness") == home.rows("from kept.completeness") == home.rows(view)

    # The kept rows come back after the loss of private/, and a backup has them.
    kept = home.rows("from completeness")
    backup = Site(back_up(home.home, tmp_path / "backup", now=moment("2026-03-16 00:30")))
    shutil.rmtree(home.home.private)
    recover(home.home, moment("2026-03-16 00:30"))
    for each in (home, backup):
        assert each.rows("from completeness") == each.rows("from kept.completeness") == kept
        assert verify(each.home).findings.faults == []
