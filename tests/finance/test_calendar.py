"""Fiscal periods: a retail calendar, one that comes after a close, and names that are anyone's text."""

import shlex
from datetime import date, timedelta
from html import unescape

import pytest
from typer.testing import CliRunner

from support.books import accruals, bill, close, journal, ledger, resolve, signoff
from support.homes import delivered, moment
from waybill.cli import app
from waybill.core.errors import UsageError, WaybillError
from waybill.finance import calendar
from waybill.finance.statement import files_for
from waybill.landing.deliveries import land
from waybill.landing.withdrawals import set_withdrawn
from waybill.warehouse.reader import read_published

PERIODS = "select period, start_date::text, end_date::text from periods order by start_date"


def retail_year(name, starts_on, weeks=52):
    """Quarters of 4, 5 and 4 weeks. A 53rd week goes to the last period."""
    day, lines = date.fromisoformat(starts_on), []
    for number, length in enumerate([4, 5, 4] * 3 + [4, 5, weeks - 48], 1):
        lines.append(f"{name}-P{number:02},{day},{day + timedelta(weeks=length, days=-1)}")
        day += timedelta(weeks=length)
    return lines


def calendar_file(*lines):
    return "\n".join(["period,start_date,end_date", *lines, ""])


def land_calendar(site, now, name, *lines):
    site.deliver(f"calendar/{name}.csv", calendar_file(*lines))
    with site.session(now) as writer:
        land(writer, "calendar")


def parcel(day, revenue):
    return delivered(f"S{day}", f"{day} 12:00", revenue=revenue, cost=revenue // 2)


def notice(site, today):
    with read_published(site.home) as reader:
        return calendar.running_out(reader, date.fromisoformat(today))


@pytest.mark.slow
def test_a_year_of_53_weeks_and_the_dates_on_either_side_of_it(home):
    home.deliver("calendar/2023.csv", calendar_file(*retail_year("FY23", "2023-01-29", weeks=53)))
    days = {"2023-01-28": 2, "2023-01-29": 20, "2023-12-31": 200, "2024-02-03": 2000, "2024-02-04": 20000}
    home.night("2024-02-05", [parcel(*each) for each in days.items()])
    year = {("2023-01", False): (2, 1), ("FY23-P01", False): (20, 10), ("FY23-P12", False): (2200, 1100)}
    assert ledger(home) == year
    periods = home.rows(PERIODS)
    assert len(periods) == 13
    assert (periods[0], periods[-1]) == (
        ("2023-01", "2023-01-01", "2023-01-28"),
        ("FY23-P12", "2023-12-31", "2024-02-03"),
    )
    assert "ends on 2024-02-03, with FY23-P12. Later dates are in no ledger" in notice(home, "2024-02-05")

    signoff(home, "2024-02-06", "FY23-P12")
    close(home, "2024-02-06", "FY23-P12")
    with pytest.raises(WaybillError, match="booked to the next period"):
        signoff(home, "2024-02-06", "FY23-P12")
    home.night("2024-02-07", [parcel("2024-01-15", 8)])
    assert ledger(home) == year

    land_calendar(home, "2024-02-08", "2024", *retail_year("FY24", "2024-02-04"))
    assert ledger(home) == year | {("FY24-P01", False): (20000, 10000), ("FY24-P01", True): (8, 4)}
    assert accruals(home, "FY24-P01") == {"ACME": (1111, 10004, 0, 0, 11115)}
    assert notice(home, "2024-12-02") is None
    assert "ends on 2025-02-01, with FY24-P12. Later dates will be" in notice(home, "2024-12-03")


@pytest.mark.slow
def test_a_fiscal_period_is_signed_off_closed_and_adjusted_from_the_command_line(home, tmp_path):
    def waybill(*words):
        result = CliRunner().invoke(app, [*map(str, words), "--home", str(home.root)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    home.deliver("calendar/2026.csv", calendar_file(*retail_year("FY26", "2026-02-01")))
    home.night("2026-05-02 20:00", [parcel("2026-04-04", 20), parcel("2026-04-05", 200), parcel("2026-05-02", 2000)])
    with pytest.raises(WaybillError, match=r"FY26-P03 has not ended.*from 2026-05-03"):
        signoff(home, "2026-05-02 21:00", "FY26-P03")
    with pytest.raises(UsageError, match=r'No period is called "2026-04".*such as FY26-P01'):
        signoff(home, "2026-05-03", "2026-04")
    bill(home, "2026-05-03", "ACME,2026-05-02,1500")
    assert home.rows("select period from breaks") == [("FY26-P03",)]
    assert resolve(home, "2026-05-03", month="FY26-P02") == []
    now = ("--now", "2026-05-04")
    assert "Resolved 1 break" in waybill("resolve", "--period", "fy26-p03", "--by", "a", "--reason", "agreed", *now)
    assert "Signed off FY26-P03 at version 1. Revenue 2,200.00" in waybill("signoff", "fy26 p3", "--by", "a", *now)
    assert "booked to FY26-P04 as adjustments" in waybill("close", "FY26P03", "--by", "b", *now)

    home.deliver("events/late.csv", [parcel("2026-05-01", 8), parcel("2026-04-03", 4)])
    home.run("2026-05-05")
    assert ledger(home) == {
        ("FY26-P02", False): (20, 10),
        ("FY26-P03", False): (2200, 1100),
        ("FY26-P04", True): (12, 6),
    }
    assert home.rows("select period, status, covered_by from periods") == [
        ("FY26-P02", "closed", "FY26-P03"),
        ("FY26-P03", "closed", None),
        ("FY26-P04", "open", None),
    ]
    assert {(line["journal_id"], line["date"]) for line in journal(home, "FY26-P03")} == {
        ("WAYBILL-FY26-P03", "2026-05-02")
    }
    waybill("statement", "FY26-P04", "--out", tmp_path / "out")
    page = (tmp_path / "out" / "statement-FY26-P04.html").read_text()
    assert "2026-05-03 to 2026-05-30" in page
    assert page.index('events">FY26-P02<') < page.index('events">FY26-P03<')
    assert "month" not in page[page.index("<main>") :]


@pytest.mark.slow
def test_a_calendar_comes_after_a_close_is_corrected_and_withdrawn(home):
    odd = "Z/1 <b>O'Neil</b>"
    days = {"2026-02-27": 2, "2026-03-02": 20, "2026-03-20": 200, "2026-04-10": 2000}
    home.night("2026-04-11", [parcel(*each) for each in days.items()])
    signoff(home, "2026-04-12", "2026-02")
    close(home, "2026-04-12", "2026-02")
    by_month = ledger(home)

    def revenue():
        return {period: amounts[0] for (period, _), amounts in ledger(home).items()}

    def withdraw(name):
        with home.session("2026-04-12") as writer:
            set_withdrawn(writer, f"calendar/{name}.csv", True)

    land_calendar(home, "2026-04-12", "first", "P1,2026-03-08,2026-04-11", "P2,2026-04-12,2026-05-09")
    assert revenue() == {"2026-02": 2, "2026-03": 20, "P1": 2200}
    withdraw("first")
    assert ledger(home) == by_month

    land_calendar(home, "2026-04-12", "second", "P1,2026-03-01,2026-04-11", "P2,2026-04-12,2026-05-09")
    land_calendar(home, "2026-04-12", "third", f"{odd},2026-03-01,2026-04-04", "A,2026-04-05,2026-05-09")
    assert revenue() == {"2026-02": 2, odd: 220, "A": 2000}
    assert accruals(home, "A") == {"ACME": (111, 1000, 0, 0, 1111)}
    with pytest.raises(WaybillError, match="Periods go in order"):
        signoff(home, "2026-04-12", "a")
    signoff(home, "2026-04-12", odd)
    stored = close(home, "2026-04-12", odd)
    assert stored[0].name == "statements/statement-Z-1-b-O-Neil-b-2026-03-01.html"
    page = files_for(home.home, odd, moment("2026-04-13"))[0][stored[0].name.split("/")[1]].decode()
    assert "<b>O" not in page
    again = shlex.split(unescape(page[page.index("<code>waybill sql") + 6 :].split("</code>")[0]))
    assert home.rows(again[-1]) == [(220, 110)]

    with pytest.raises(WaybillError, match="frozen period"):
        withdraw("third")
    assert revenue() == {"2026-02": 2, odd: 220, "A": 2000}


def test_a_month_gives_its_name_up_to_a_fiscal_period(home):
    land_calendar(home, "2026-01-01", "numbers", "2026-01,2026-02-01,2026-02-28")
    with read_published(home.home) as reader:
        names = [each.name for each in calendar.where(reader, "start_date >= '2025-12-01'")]
    assert names == ["2025-12", "month from 2026-01-01", "2026-01"]


def test_a_name_is_matched_loosely_only_where_one_period_fits(home):
    land_calendar(home, "2026-01-01", "names", "P-1,2026-01-01,2026-01-28", "P.1,2026-01-29,2026-02-25")
    with read_published(home.home) as reader:
        one, other = (calendar.find(reader, name) for name in (" P-1", "P.1"))
        assert (one.first_day.day, other.first_day.day) == (1, 29)
        assert calendar.find(reader, "2025/3").name == "2025-03"
        with pytest.raises(UsageError, match=r"could be P-1 or P\.1"):
            calendar.find(reader, "p1")
