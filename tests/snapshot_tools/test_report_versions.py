"""Whole versions of a report that is overwritten in place."""

from datetime import datetime

import pytest

from snapshot_tools.engines import on_every_engine
from snapshot_tools.projects import DbtError

pytestmark = pytest.mark.slow

ABC = "a integer, b integer, c integer"
ROWS = [(1, 4, 7), (2, 5, 8), (3, 6, 9)]


def day(number):
    return datetime(2026, 3, number)


def versions(db):
    return db.rows("select report_version, dbt_valid_from, count(*) from snap_report group by 1, 2 order by 1")


def test_one_changed_cell_closes_three_rows_and_opens_three_with_one_time(db, build_at):
    db.create("report", ABC, ROWS)
    build_at(day(1), "+snap_report")
    db.rows("update report set a = 999 where a = 1")
    build_at(day(2), "snap_report")

    assert db.rows("select a, b, c, dbt_valid_from, dbt_valid_to from snap_report order by dbt_valid_from, b") == [
        ("1", "4", "7", day(1), day(2)),
        ("2", "5", "8", day(1), day(2)),
        ("3", "6", "9", day(1), day(2)),
        ("999", "4", "7", day(2), None),
        ("2", "5", "8", day(2), None),
        ("3", "6", "9", day(2), None),
    ]


def test_a_removed_row_stays_in_the_latest_version_of_a_plain_snapshot_and_not_in_ours(db, build_at):
    db.create("report", ABC, ROWS)
    build_at(day(1), "+snap_report", "plain_snap_report")
    db.overwrite("report", ROWS[:2])
    build_at(day(2), "snap_report", "report_latest", "plain_snap_report")

    assert db.column("select a from plain_snap_report where dbt_valid_to is null order by a") == [1, 2, 3]
    assert db.rows("select * from report_latest order by a") == [("1", "4", "7"), ("2", "5", "8")]


def test_an_empty_report_warns_and_neither_it_nor_another_row_order_makes_a_version(db, dbt, build_at):
    with_a_repeat = [*ROWS, ROWS[0]]
    db.create("report", ABC, with_a_repeat)
    build_at(day(1), "+snap_report")
    assert dbt.warnings == []

    db.overwrite("report", [])
    build_at(day(2), "snap_report")
    assert ["is empty" in warning for warning in dbt.warnings] == [True]

    db.overwrite("report", with_a_repeat[::-1])
    build_at(day(3), "snap_report")
    assert versions(db) == [(1, day(1), 4)]
    assert db.column("select count(dbt_valid_to) from snap_report") == [0]


def test_changed_columns_make_a_version_and_each_version_is_read_back_in_its_own(db, build_at):
    db.create("report", 'lane varchar, "Rate" integer', [("north", 5)])
    build_at(day(1), "+snap_report")
    db.create("report", 'lane varchar, "Rate" integer, "it\'s new" varchar', [("north", 5, None)])
    build_at(day(2), "+snap_report")
    db.create("report", "rate varchar, lane varchar", [("n/a", "north")])
    build_at(day(3), "+report_first", "report_latest")

    assert versions(db) == [(1, day(1), 1), (2, day(2), 1), (3, day(3), 1)]
    assert db.rows("select * from report_first") == [("north", "5")]
    assert db.rows("select * from report_latest") == [("n/a", "north")]


@on_every_engine
def test_grouped_reports_count_their_own_versions_and_a_return_is_one_even_on_the_same_clock(db, build_at):
    hubs = [("hubs", "hub", "LEJ"), ("hubs", "hub", "LEJ")]
    first, second = [("rates", "lane,rate", "north,5")], [("rates", "lane,price", "north,5")]
    db.create("reports", "report_name varchar, header varchar, cells varchar", first + hubs)
    build_at(day(1), "+snap_reports")
    db.overwrite("reports", second)
    build_at(day(2), "snap_reports")
    db.overwrite("reports", hubs + first)
    build_at(day(2), "snap_reports", "rates_second")

    open_end = datetime(9999, 12, 31)
    assert db.rows("select report_name, report_version, dbt_valid_to from snap_reports order by 1, 2") == [
        ("hubs", 1, open_end),
        ("hubs", 1, open_end),
        ("rates", 1, day(2)),
        ("rates", 2, day(2)),
        ("rates", 3, open_end),
    ]
    assert db.column("select count(distinct fingerprint) from snap_reports where report_name = 'rates'") == [2]
    assert db.rows("select * from rates_second") == [("lane,price", "north,5")]


@pytest.mark.parametrize("column", ["fingerprint", "dbt_valid_to", '"5"" wide"'])
def test_a_column_that_the_snapshot_cannot_hold_is_refused(db, build_at, column):
    db.create("report", f"{column} varchar", [("x",)])
    with pytest.raises(DbtError, match="Rename it in a view"):
        build_at(day(1), "+snap_report")


def test_before_the_first_version_the_latest_has_no_rows_and_a_numbered_one_is_an_error(db, dbt, build_at):
    db.create("report", ABC)
    build_at(day(1), "+report_latest")
    assert db.rows("select a, b, c from report_latest") == []
    with pytest.raises(DbtError, match="has no version 1"):
        dbt.build("report_first")

    db.insert("report", ROWS)
    dbt.run("build", "--empty", "--select", "+report_first")
    assert db.rows("select a, b, c from report_first") == []
