"""A monitor's failure stands until it is mended or accepted."""

import pytest

from support.homes import carrier, delivered
from waybill.core.errors import WaybillError
from waybill.operations import on_call
from waybill.transform import standing
from waybill.warehouse.reader import read_record

HEADER = "shipment_id,event_type,event_timestamp,carrier_id\n"


def day(number, rows, first=0, **more):
    return [delivered(f"S{number}-{n}", f"2026-03-{number:02} 12:00", **more) for n in range(first, first + rows)]


def stands(site):
    with read_record(site.home) as record:
        found = standing.warnings(record, site.home.settings())
    return {each.name: [str(date) for date in each.dates] for each in found if each.name in standing.lasting()}


@pytest.mark.slow
def test_a_short_day_and_a_poor_file_outlast_an_ordinary_night(home):
    home.deliver("events/poor.csv", HEADER + "P1,delivered,2026-03-01 12:00,ACME\nP2,delivered,never,ACME\n")
    week = [row for number in range(1, 9) for row in day(number, 10)]
    blank = day(8, 1, first=10, carrier=None)
    home.night("2026-03-11", [*week, *blank, *day(9, 2), *day(10, 2)], [carrier("ACME", "Acme")])
    home.night("2026-03-12", day(11, 10))
    assert stands(home) == {
        "row_count_variance": ["2026-03-09", "2026-03-10"],
        "missing_carriers": ["2026-03-08"],
        "quarantine_rate": [],
    }
    assert "row_count_variance failed on 2026-03-09" in home.cli("status").stdout

    with home.session("2026-03-12 02:00") as writer:
        on_call.withdraw(writer, "events/poor.csv")
    home.night("2026-03-13", [*day(9, 8, first=2), *day(8, 1, first=10), *day(12, 10)])
    assert stands(home) == {"row_count_variance": ["2026-03-10"]}

    with home.session("2026-03-13 02:00") as writer:
        with pytest.raises(WaybillError, match="No check called typo holds or warns"):
            on_call.accept(writer, "ana", "a strike", "typo")
        assert "row_count_variance on 2026-03-10" in on_call.accept(writer, "ana", "a strike")
    assert stands(home) == {}
    assert home.rows("select accepted_by, reason from waivers where check_name = 'row_count_variance'") == [
        ("ana", "a strike")
    ]
