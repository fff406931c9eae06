"""How one parcel is priced. Each carrier here shows some of the rules, and one load prices them all."""

from decimal import Decimal

import pytest

from support.tariffs import RATING, costs, events, parcel, table
from waybill.core.errors import UsageError

PRICES = """
    carrier_id,valid_from,service,zone,up_to_weight,price,step_weight,step_price,volume_divisor,currency
    BANDS,,,,0.5,4,,,5000,
    BANDS,,,,1.1,6,0.1,0.25,,
    SHORT,2026-03-01,ground,2,1,10,,,,
    SHORT,2026-03-01,ground,2,2,11,,,,
    ANY,,,,9,1,,,,
    ANY,,,2,5,2,,,,
    ANY,,air,,5,3,,,,
    ANY,,air,3,5,4,,,,
    ANY,2026-03-03,air,3,5,40,,,,
    ZONED,,,A,5,1,,,,
    ZONED,,,B,5,2,,,,
    ZONED,,,C,5,3,,,,
    ZONED,,,D,5,4,,,,
    FEES,,,,5,10.10,,,,
    YEN,,,,5,1010,,,,JPY
    DINAR,,,,5,1.01,,,,KWD
    FDEG,,,,5,7,,,,
    FEDEX,,,,5,7,,,,
"""
ZONES = """
    carrier_id,origin_from,origin_to,destination_from,destination_to,zone
    ZONED,,,005,299,A
    ZONED,,,10001,10099,B
    ZONED,850,853,005,299,C
    ZONED,,,E1,E1,A
    ZONED,,,E16,E16,B
    ZONED,,,E1 7,E1 7,D
    ZONED,,,114 55,114 55,D
"""
CHARGES = """
    carrier_id,valid_from,service,position,charge_code,kind,value,only_if
    FEES,,,1,HOME,add,2.505,residential
    FEES,,,2,FUEL,percent,5,
    FEES,2026-03-03,,2,FUEL,percent,10,
    FEES,,air,2,FUEL,percent,50,
    FEES,,deal,3,REBATE,percent,-50,
    FEES,,floor,3,REBATE,percent,-50,
    FEES,,floor,4,LEAST,minimum,8,
    FEES,,air,4,LEAST,minimum,8,
    YEN,,,1,FUEL,percent,5,
    DINAR,,,1,FUEL,percent,5,
    FDEG,,,1,FEE,add,1,
    FEDEX,,,1,FEE,add,1,
"""

PRICED = {
    "on the edge of a band": ("BANDS", {"kg": "0.5"}, "4"),
    "a hair over it": ("BANDS", {"kg": "0.500000001"}, "6"),
    "on the last edge": ("BANDS", {"kg": "1.1"}, "6"),
    "a started step": ("BANDS", {"kg": "1.101"}, "6.25"),
    "three whole steps": ("BANDS", {"kg": "1.4"}, "6.75"),
    "a volume on the edge": ("BANDS", {"kg": "0.1", "cm3": 2500}, "4"),
    "a volume over it": ("BANDS", {"kg": "0.1", "cm3": "2500.001"}, "6"),
    "a volume in steps": ("BANDS", {"kg": "0.1", "cm3": 7000}, "6.75"),
    "heavier than its volume": ("BANDS", {"kg": "1.4", "cm3": 10}, "6.75"),
    "a cost of its own": ("BANDS", {"kg": 1, "carrier_cost": 99}, "99"),
    "a cost of 0": ("BANDS", {"kg": 1, "carrier_cost": 0}, "0"),
    "no divisor": ("SHORT", {"kg": 1, "cm3": 900000, "service": "Ground", "zone": "Zone 02"}, "10"),
    "any service and zone": ("ANY", {"kg": 1}, "1"),
    "the zone's own": ("ANY", {"kg": 1, "zone": 2, "service": "road"}, "2"),
    "the service's before the zone's": ("ANY", {"kg": 1, "zone": 2, "service": "air"}, "3"),
    "both": ("ANY", {"kg": 1, "zone": 3, "service": "air"}, "4"),
    "past its own bands": ("ANY", {"kg": 6, "zone": 3, "service": "air"}, "1"),
    "the next edition": ("ANY", {"kg": 1, "zone": 3, "service": "air", "day": "2026-03-03"}, "40"),
    "which replaces the whole service": ("ANY", {"kg": 1, "zone": 2, "service": "air", "day": "2026-03-03"}, "2"),
    "a leading zero": ("ZONED", {"kg": 1, "postcode": "00501"}, "1"),
    "the end of a range": ("ZONED", {"kg": 1, "postcode": "29999-1234"}, "1"),
    "the longer prefix": ("ZONED", {"kg": 1, "postcode": "10001", "sender": "85001"}, "2"),
    "the origin's own": ("ZONED", {"kg": 1, "postcode": "20001", "sender": "85301"}, "3"),
    "a stated zone": ("ZONED", {"kg": 1, "postcode": "20001", "zone": "d"}, "4"),
    "as typed": ("ZONED", {"kg": 1, "postcode": "e16an"}, "1"),
    "a longer district": ("ZONED", {"kg": 1, "postcode": "E16 1aa"}, "2"),
    "a sector": ("ZONED", {"kg": 1, "postcode": "E17AA"}, "4"),
    "without its space": ("ZONED", {"kg": 1, "postcode": "11455"}, "4"),
    "half a cent goes up": ("FEES", {"kg": 1}, "10.61"),
    "fuel on a surcharge": ("FEES", {"kg": 1, "residential": "true"}, "13.24"),
    "the next week's fuel": ("FEES", {"kg": 1, "residential": "false", "day": "2026-03-03"}, "11.11"),
    "the service's own fuel": ("FEES", {"kg": 1, "service": "air", "day": "2026-03-03"}, "15.15"),
    "half a cent of a rebate goes down": ("FEES", {"kg": 1, "service": "deal"}, "5.30"),
    "a minimum": ("FEES", {"kg": 1, "service": "floor"}, "8"),
    "no decimals": ("YEN", {"kg": 1}, "1061"),
    "three decimals": ("DINAR", {"kg": 1}, "1.061"),
    "one tariff under two names": ("fdeg", {"kg": 1}, "8"),
}
UNRATED = {
    "no carrier is named": ("", {"kg": 1}),
    "the carrier has no prices": ("NOBODY", {"kg": 1}),
    "the weight is missing": ("BANDS", {"cm3": 100}),
    "the weight is 0 or negative": ("BANDS", {"kg": -1, "cm3": 100}),
    "the weight is impossibly high": ("BANDS", {"kg": "9400111899223817492817"}),
    "the carrier has no prices yet on that date": ("SHORT", {"kg": 1, "service": "ground", "day": "2026-02-28"}),
    "the service is missing": ("SHORT", {"kg": 1, "zone": 2}),
    "the service air has no prices on that date": ("SHORT", {"kg": 1, "zone": 2, "service": "air"}),
    "zone 9 has no prices": ("SHORT", {"kg": 1, "zone": 9, "service": "ground"}),
    "no zone is stated, and none fits the postcodes": ("ZONED", {"kg": 1, "postcode": "30000"}),
    "the weight is over the last band": ("SHORT", {"kg": "2.01", "zone": 2, "service": "ground"}),
}


def every_case(site):
    site.configure(f'billable_events = ["shipped"]\ncarrier_aliases = {{FDEG = "FEDEX"}}\n{RATING}')
    for name, rows in (("prices", PRICES), ("zones", ZONES), ("charges", CHARGES)):
        site.deliver(f"tariffs/{name}/all.csv", table(rows))
    rows = [parcel(name, carrier_id=carrier, **more) for name, (carrier, more, _) in PRICED.items()]
    rows += [parcel(f"U{n}", carrier_id=carrier, **more) for n, (carrier, more) in enumerate(UNRATED.values())]
    rows += [
        parcel("weightless", 0, "2026-03-03", carrier_id="BANDS"),
        parcel("both", 1, carrier_id="ANY", event_type="delivered"),
        parcel("stated", 1, carrier_id="OWN", carrier_cost=5),
        parcel("to be stated", 1, carrier_id="OWN"),
    ]
    site.deliver("events/all.csv", events(*rows))
    assert site.run("2026-03-04").outcome == "published"


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(every_case, tmp_path)


def test_each_parcel_costs_what_a_person_would_work_out(site):
    found = costs(site, "original_carrier_cost")
    assert {name: found[name] for name in PRICED} == {name: Decimal(case[2]) for name, case in PRICED.items()}
    assert site.rows("select carrier_cost from fct_shipments where event_type = 'delivered'") == [(None,)]


def test_a_parcel_that_no_row_covers_has_no_cost_and_the_monitor_says_why(site):
    unpriced = {name for name, cost in costs(site, "original_carrier_cost").items() if cost is None}
    assert unpriced == {"weightless", "to be stated", *(f"U{n}" for n in range(len(UNRATED)))}
    details = site.rows("select detail from check_results where check_name = 'unrated_parcels' and not passed")
    assert sorted(detail.removeprefix("1 parcel without a price, such as ") for (detail,) in details) == sorted(
        ["weightless: the weight is 0 or negative", *(f"U{n}: {reason}" for n, reason in enumerate(UNRATED))]
    )


def test_a_price_in_a_currency_without_a_rate_is_kept_and_is_not_the_homes(site):
    assert site.rows(
        "select currency, cost_currency, original_carrier_cost, carrier_cost from fct_shipments "
        "where carrier_id = 'YEN'"
    ) == [("JPY", "JPY", 1061, None)]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (('kg = "number"', 'kg = "text"'), r'rating.weight must name a declared column .* write kg = "number"'),
        (('zone = "zone"', 'billed_zone = "zone"'), r"rating.billed_zone .* under \[columns.costs\]"),
        (('zone = "zone"', 'cost_from = {ACME = "all"}'), "'tariff', 'stated' or 'both'"),
    ],
)
def test_a_wrong_setting_is_named(home, wrong, message):
    home.configure(RATING.replace(*wrong))
    with pytest.raises(UsageError, match=message):
        home.home.settings()
