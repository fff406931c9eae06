"""Known layouts load with no settings: real files, bytes unchanged, and replies that we made to the other layouts."""

import json
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import pytest

from formats.files import public_data, separated, zipped
from waybill.landing.formats import presets

REAL = {
    "tracking/ups.json": ("ups-tracking", "UPS", 1, {"exception": 1}, datetime(2021, 2, 10, 7, 13, 56)),
    "tracking/usps.json": (
        *("usps-tracking", "USPS", 1),
        {"created": 1, "picked_up": 1, "in_transit": 8, "out_for_delivery": 1, "delivered": 1},
        datetime(2024, 11, 22, 18, 58, 40),
    ),
    "tracking/dhl.json": ("dhl-tracking", "DHL", 1, {"created": 1}, datetime(2018, 3, 2, 7, 53, 47)),
    "tracking/dhl_express.json": (
        *("dhl-express-tracking", "DHL", 1),
        {"picked_up": 1, "delivered": 1},
        datetime(2024, 1, 15, 17),
    ),
    "tracking/australia_post.json": (
        *("australia-post-tracking", "AUSPOST", 3),
        {"created": 4, "picked_up": 2, "in_transit": 16, "out_for_delivery": 3, "delivered": 2},
        datetime(2021, 2, 2, 21, 8),
    ),
    "tracking/shippo.json": (
        *("shippo", "usps", 1),
        {"unknown": 2, "in_transit": 8, "delivered": 1},
        datetime(2016, 12, 7),
    ),
    "carriers/easypost_trackers.json": ("easypost", "USPS", 1, {"created": 2}, datetime(2025, 4, 9, 20, 40, 17)),
    "carriers/dpd_status.txt": (
        *("dpd-status", "DPD", 85),
        {"in_transit": 80, "18": 3, "exception": 2},
        datetime(2016, 1, 30, 2, 39),
    ),
    "carriers/ups_iftsta.txt": (None, "UPS", 15, {"ds": 15}, datetime(2020, 3, 23, 5)),
}
AT = "2026-03-14T10:00:00-05:00"
CHECKPOINTS = {"tracking_number": "T1", "slug": "ups", "checkpoints": [{"tag": "AttemptFail", "checkpoint_time": AT}]}
TRACKER = {"tracking_code": "T1", "carrier": "ups", "status": "delivered"}
TRACKER |= {"tracking_details": [{"status": "failure", "datetime": AT}]}
SCAN = {"date": "20260314", "time": "100000", "gmtOffset": "-05:00", "status": {"type": "I", "statusCode": "021"}}
UPS = {
    "trackResponse": {"shipment": [{"inquiryNumber": "T0", "package": [{"trackingNumber": "T1", "activity": [SCAN]}]}]}
}
FEDEX = {"trackingNumber": "T1", "trackResults": [{"scanEvents": [{"date": AT, "eventType": "DL"}]}]}
USPS = {"eventTimestamp": "2026-03-14T10:00:00", "GMTOffset": "-05:00", "eventCode": "ZZ"}
SHIPPO = {"status": "TRANSIT", "substatus": {"code": "out_for_delivery"}, "status_date": AT}
MADE = [
    (UPS, "out_for_delivery", "UPS"),
    ({"output": {"completeTrackResults": [FEDEX]}}, "delivered", "FEDEX"),
    ([{"trackingNumber": "T1", "trackingEvents": [USPS]}], "zz", "USPS"),
    (TRACKER, "exception", "ups"),
    ({"object": "Event", "result": TRACKER}, "exception", "ups"),
    ({"data": {"tracking_number": "T1", "carrier": "ups", "tracking_history": [SHIPPO]}}, "out_for_delivery", "ups"),
    ({"data": {"trackings": [CHECKPOINTS]}}, "attempted", "ups"),
    ({"data": {"tracking": CHECKPOINTS}}, "attempted", "ups"),
    ({"event": "tracking_update", "msg": CHECKPOINTS}, "attempted", "ups"),
]


def read_by_itself(read, content, feed="events"):
    result = read(content, feed)
    summary, preset = result.summary, result.summary.form.get("preset")
    assert (summary.rows_quarantined, summary.doubts, summary.objection) == (0, (), None)
    assert summary.warnings == (f"it fits the preset {preset}, and is read with it.",) * bool(preset)
    return result


@pytest.mark.parametrize("path", REAL)
def test_a_real_file_loads_with_no_settings(read, path):
    folder, name = path.split("/")
    result = read_by_itself(read, (public_data(folder) / name).read_bytes())
    [carrier] = set(result["carrier_id"])
    parcels, types, first = len(set(result["shipment_id"])), Counter(result["event_type"]), result["event_timestamp"][0]
    assert (result.summary.form.get("preset"), carrier, parcels, types, first) == REAL[path]


@pytest.mark.parametrize(("reply", "event_type", "carrier"), MADE)
def test_each_form_of_a_reply_gives_its_scan(read, reply, event_type, carrier):
    [row] = read_by_itself(read, json.dumps(reply)).values
    assert list(row.values())[:4] == ["T1", event_type, datetime(2026, 3, 14, 15), carrier]
    assert row["updated_at"] == row["event_timestamp"]


def test_the_invoices_load_with_no_settings(read):
    cells = {5: "2026-03-21", 6: "I1", 10: "USD", 11: "31.40", 12: "2026-03-14", 21: "1Z1", 45: "FUE", 53: "14.20"}
    rows = [[each.get(number, "") for number in range(1, 251)] for each in (cells, cells | {12: "", 21: ""})]
    assert [list(line.values())[:7] for line in read_by_itself(read, separated(rows), "costs").values] == [
        ["UPS", date(2026, 3, 14), Decimal("14.2"), "1Z1", "I1", "FUE", "USD"],
        ["UPS", date(2026, 3, 21), Decimal("14.2"), None, "I1", "FUE", "USD"],
    ]
    fedex = (
        "Invoice Number,Express or Ground Tracking ID,Net Charge Amount,Shipment Date,"
        "Tracking ID Charge Amount,Tracking ID Charge Amount\nI2,7946,9.50,20260314,1,2\n"
    )
    [line] = read_by_itself(read, fedex, "costs").values
    assert list(line.values())[:5] == ["FEDEX", date(2026, 3, 14), Decimal("9.5"), "7946", "I2"]


def test_a_sources_own_keys_override_its_presets(read):
    own = {"columns": {"shipment_id": "trackResponse.shipment.inquiryNumber"}, "constants": {"carrier_id": "BROWN"}}
    result = read(zipped({"a": json.dumps(UPS)}), preset="ups-tracking", event_types={"o": "on_the_van"}, **own)
    assert list(result.values[0].values())[:4] == ["T0", "on_the_van", datetime(2026, 3, 14, 15), "BROWN"]
    assert result.summary.warnings == ()
    assert "lacks the required" in read.refusal(json.dumps(UPS), **own)
    assert read('{"trackResponse": {"shipment": [{"inquiryNumber": "T0", "warnings": [{"code": "1"}]}]}}').rows == []


def test_a_home_may_have_presets_of_its_own_and_a_file_that_fits_two_is_read_with_neither(read, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "project", tmp_path)
    (folder := tmp_path / "presets").mkdir()
    file, text = "No,When\n7,2026-03-14\n", 'columns = { shipment_id = "No", event_timestamp = "When" }\n'
    (folder / "bolt.toml").write_text(
        f"fits = ['No', 'When']\n{text}constants = {{ event_type = 'x', carrier_id = 'B' }}"
    )
    assert read_by_itself(read, file)["shipment_id"] == ["7"]
    (folder / "dove.toml").write_text("fits = ['No']\ncolums = 1")
    assert "lacks the required" in read.refusal(file)
    assert "dove.toml can't be used: unknown key colums" in read.refusal(file, preset="dove")
    assert 'no preset "../bolt". They are aftership' in read.refusal(file, preset="../bolt")
    assert "is for files in inbox/costs/" in read.refusal(file, preset="ups-invoice")


def test_every_preset_translates_to_waybills_own_types():
    types = {
        "created",
        "picked_up",
        "in_transit",
        "out_for_delivery",
        "attempted",
        "exception",
        "delivered",
        "returned",
    }
    found = list(map(presets.load, presets.files(None).values()))
    assert {name for preset in found for name in preset.keys.get("event_types", {}).values()} == types
