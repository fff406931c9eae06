"""Why a bill differs from the tariff. ACME prices in USD, and EURO has the same prices in EUR."""

from decimal import Decimal

SETTINGS = """
currency = "USD"
columns.events = { kg = "number", cm3 = "number", zone = "text" }
columns.costs = { billed_kg = "number", zone = "integer" }

[rating]
event = "shipped"
weight = "kg"
volume = "cm3"
zone = "zone"
billed_weight = "billed_kg"
billed_zone = "zone"
"""
BANDS = [(2, 1, 10), (2, 5, 14), (3, 1, 12), (3, 5, 19)]
# Our weight and volume, in zone 2; each line's amount, weight and zone; the status; what is due to rate, zone, weight.
PARCELS = {
    "RIGHT": ("1,", ["10,1,2"], "correct", (0, 0, 0)),
    "RATE": ("1,", ["11,1,2"], "over_billed", (1, 0, 0)),
    "ZONE": ("1,", ["12,1,3"], "over_billed", (0, 2, 0)),
    "WEIGHT": ("1,", ["14,1.5,2"], "over_billed", (0, 0, 4)),
    "ALL": ("1,", ["20,1.5,3"], "over_billed", (1, 5, 4)),
    "LIGHTER": ("2,", ["10,1,2"], "under_billed", (0, 0, -4)),
    "NOT_GIVEN": ("1,", ["13,,"], "over_billed", (3, 0, 0)),
    "ZONE_ALONE": ("1,10000", ["19,,3"], "over_billed", (0, 5, 0)),
    "VOLUME_IGNORED": ("1,10000", ["10,1,2"], "under_billed", (0, 0, -4)),
    "SURCHARGED": ("1,", ["14,2,2", "3,0,"], "over_billed", (3, 0, 4)),
    "NO_SUCH_ZONE": ("1,", ["30,2,9"], "over_billed", (16, 0, 4)),
    "NO_SUCH_WEIGHT": ("1,", ["30,99,3"], "over_billed", (20, 0, 0)),
    "UNRATED": (",", ["10,1,2"], "unaudited", (None, None, None)),
}


def test_a_difference_is_split_into_rate_zone_and_weight_at_the_bills_rate(home):
    home.configure(SETTINGS)
    carriers = {"ACME": ("USD", 1), "EURO": ("EUR", Decimal("1.25"))}
    prices = ["carrier_id,zone,up_to_weight,price,volume_divisor,currency"]
    events = ["shipment_id,event_type,event_timestamp,carrier_id,kg,cm3,zone"]
    lines = ["invoice_id,carrier_id,shipment_id,event_date,currency,amount,billed_kg,zone"]
    for carrier, (currency, _) in carriers.items():
        prices += [f"{carrier},{zone},{weight},{price},5000,{currency}" for zone, weight, price in BANDS]
        for case, (ours, billed, *_) in PARCELS.items():
            events.append(f"{carrier}-{case},shipped,2026-03-02 12:00,{carrier},{ours},2")
            lines += [f"I,{carrier},{carrier}-{case},2026-03-10,{currency},{line}" for line in billed]
    events.append("IN_USD,shipped,2026-03-02 12:00,EURO,1,,2")
    lines.append("I,EURO,IN_USD,2026-03-10,USD,22,2,3")
    rates = ["date,currency,rate", "2026-03-02,EUR,1.1", "2026-03-10,EUR,1.25"]
    for folder, rows in {"tariffs/prices": prices, "exchange_rates": rates, "events": events, "costs": lines}.items():
        home.deliver(f"{folder}/march.csv", "\n".join([*rows, ""]))
    home.run("2026-03-11")

    found = home.rows("select shipment_id, status, (due_to_rate, due_to_zone, due_to_weight) from parcel_audit")
    expected = [
        (f"{carrier}-{case}", status, tuple(part and part * rate for part in parts))
        for carrier, (_, rate) in carriers.items()
        for case, (*_, status, parts) in PARCELS.items()
    ]
    expected.append(("IN_USD", "over_billed", (Decimal("1.1"), Decimal("5.5"), Decimal("4.4"))))
    assert sorted(found) == sorted(expected)
    assert home.rows("from parcel_audit where due_to_rate + due_to_zone + due_to_weight != difference") == []
