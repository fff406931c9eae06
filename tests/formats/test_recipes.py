"""Real carriers' files, bytes unchanged, with the settings and the reader exactly as docs/recipes.md prints them."""

import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from formats.files import public_data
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
    loaded = [row for row in result.rows if row["currency"] == "USD"]
    assert sum(row["amount"] for row in loaded) == Decimal("1453.17")
    assert sum(row["amount"] for row in loaded if row["shipment_id"]) == Decimal("582.15")
    assert not any(result["reason"])
    assert sum(row["amount"] for row in result.rows if row["currency"] == "CAD") == Decimal("21642.90")
    assert ([doubt.kind for doubt in result.summary.doubts], result.summary.warnings) == (["test_file"], ())


def test_a_presets_columns_can_be_added_to(recipe):
    result = recipe("dpd", real("dpd_status.txt"))
    assert (len(set(result["shipment_id"])), len(set(result["hub_id"]))) == (85, 35)
    assert sum(filter(None, result["weight"])) == 31_810 and "09120" in result["postcode"]
    assert result["event_timestamp"][0] == datetime(2016, 1, 30, 1, 39)


def test_fixed_widths_through_a_reader(read, recipe):
    read.project.mkdir(parents=True, exist_ok=True)
    (read.project / "readers.py").write_text(block("python", "def fixed"))
    [row] = recipe("bolt", "H BOLT\nD 4711        DL202603141030\n").values
    assert list(row.values())[:4] == ["4711", "dl", datetime(2026, 3, 14, 10, 30), "BOLT"]


def test_the_orders(recipe):
    orders = "tracking_number,shipped_at,carrier,shipping_cents,status\n1,2026-03-14,A,1299,refunded\n,,,500,open\n"
    result = recipe("orders", orders)
    assert (result["revenue"][0], result["is_void"][0], result["reason"]) == (
        Decimal("12.99"),
        True,
        [None, "filtered"],
    )
