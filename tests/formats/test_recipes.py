"""Real carriers' files, bytes unchanged, with the settings and the reader exactly as docs/recipes.md prints them."""

import re
from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from formats.files import public_data, separated
from waybill.core.columns import feed_of
from waybill.core.settings import load_settings

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")


def block(language, holding):
    [text] = [text for text in re.findall(f"```{language}\n(.*?)```", PAGE, re.S) if holding in text]
    return text


def real(name):
    return (public_data("carriers") / name).read_bytes()


@pytest.fixture
def recipe(read, tmp_path):
    def follow(name, content):
        (tmp_path / "waybill.toml").write_text(
            block("toml", f'[sources."{name}"]' if "/" in name else f"[sources.{name}]")
        )
        settings, feed = load_settings(tmp_path / "waybill.toml"), feed_of(name)
        result = read(content, feed, declared=getattr(settings.columns, feed), **settings.source(name).model_dump())
        assert (result.summary.rows_quarantined, result.summary.warnings) == (0, ())
        return result

    return follow


def test_canada_posts_214(read, recipe):
    result = read(real("canada_post_214.txt"))
    assert Counter(result["event_type"]) == {"af": 7, "xb": 6, "ap": 3, "ah": 1, "ca": 1, "d1": 1}
    assert (len(set(result["shipment_id"])), set(result["carrier_id"]), any(result["reason"])) == (16, {"CPCC"}, False)
    times = {(2, 22, 48), (3, 15, 37), (3, 21, 9), (3, 15, 34)}
    assert {datetime(2019, 11, *time) for time in times} <= set(result["event_timestamp"])
    assert recipe("canada_post", real("canada_post_214.txt"))["event_type"].count("picked_up") == 7


def test_upss_210(read):
    result = read(real("ups_210.txt"), "costs")
    assert (len(result.rows), len(set(result["invoice_id"])), sum(a < 0 for a in result["amount"])) == (211, 5, 49)
    loaded = [row for row in result.rows if not row["reason"]]
    assert sum(row["amount"] for row in loaded) == Decimal("1453.17")
    assert sum(row["amount"] for row in loaded if row["shipment_id"]) == Decimal("582.15")
    assert {row["currency"] for row in loaded} == {"USD"}
    assert sum(row["amount"] for row in result.rows if "CAD" in (row["reason"] or "")) == Decimal("21642.90")
    assert ([doubt.kind for doubt in result.summary.doubts], result.summary.warnings) == (["test_file"], ())


def test_easyposts_trackers(recipe):
    result = recipe("easypost", real("easypost_trackers.json"))
    assert [list(row.values())[:4] for row in result.values] == [
        ["EZ1000000001", "pre_transit", time, "USPS"]
        for time in (datetime(2025, 4, 9, 20, 40, 17), datetime(2025, 4, 10, 9, 17, 17))
    ]


def test_dpds_statuses(recipe):
    result = recipe("dpd", real("dpd_status.txt"))
    assert Counter(result["event_type"]) == {"02": 80, "18": 3, "09": 2}
    assert (len(set(result["shipment_id"])), len(set(result["hub_id"]))) == (85, 35)
    assert sum(filter(None, result["weight"])) == 31_810 and "09120" in result["postcode"]
    assert result["event_timestamp"][0] == datetime(2016, 1, 30, 1, 39)


def test_upss_iftsta(read, recipe):
    read.project.mkdir(parents=True, exist_ok=True)
    (read.project / "readers.py").write_text(block("python", "def iftsta"))
    result = recipe("ups", real("ups_iftsta.txt"))
    assert len(result.rows) == len(set(result["shipment_id"])) == 15
    assert {time.date() for time in result["event_timestamp"]} == {date(2020, 3, 23)}
    assert "cut short" in read.refusal(real("ups_iftsta.txt").partition(b"UNZ")[0], reader="readers:iftsta")


def test_the_invoices_and_the_orders(recipe):
    cells = {6: "I1", 10: "USD", 11: "31.40", 12: "2026-03-14", 21: "1Z1", 45: "FUE", 53: "14.20"}
    [line] = recipe("costs/ups", separated([[cells.get(number, "") for number in range(1, 251)]])).values
    assert list(line.values()) == ["UPS", date(2026, 3, 14), Decimal("14.2"), "1Z1", "I1", "FUE", "USD", None]
    fedex = (
        "Invoice Number,Ground Tracking ID Prefix,Express or Ground Tracking ID,Net Charge Amount,Shipment Date,"
        "Tracking ID Charge Amount,Tracking ID Charge Amount\nI2,,7946,9.50,20260314,1,2\n"
    )
    [line] = recipe("costs/fedex", fedex).values
    assert list(line.values())[:5] == ["FEDEX", date(2026, 3, 14), Decimal("9.5"), "7946", "I2"]
    orders = "tracking_number,shipped_at,carrier,shipping_cents,status\n1,2026-03-14,A,1299,refunded\n,,,500,open\n"
    result = recipe("orders", orders)
    assert (result["revenue"][0], result["is_void"][0], result["reason"]) == (
        Decimal("12.99"),
        True,
        [None, "filtered"],
    )
