"""Each row arrives once, with its final values or the reason for its quarantine."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from formats.files import HEADER, events

FULL_HEADER = f"{HEADER},currency,updated_at,is_void"
GOOD = "S1,delivered,2026-03-01T10:00:00Z,ACME,1.50,usd,,"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("S1", " ", "shipment_id is blank"),
        ("delivered", "", "event_type is blank"),
        ("2026-03-01T10:00:00Z", "", "event_timestamp is blank"),
        ("03-01", "02-30", 'event_timestamp "2026-02-30T10:00:00Z" is not a readable time'),
        ("2026", "2005", "is before start_date"),
        ("2026-03-01T10:00:00", "2027-01-02T00:00:01", "over 24 hours after the file landed"),
        ("usd,,", "usd,2027-01-03,", 'updated_at "2027-01-03" is in the future'),
        ("1.50", "1_0", 'revenue "1_0" is not an amount'),
        ("1.50", "NaN", 'revenue "NaN" is not an amount'),
        ("1.50", "1e14", "too large"),
        ("1.50", "€1.50", "another currency than USD"),
        ("usd", "EURO", "is not the ISO code of a currency"),
        ("usd,,", "usd,,perhaps", "neither true nor false"),
        ("1.50", "1,234.50", "wrong field count: the row has 9 and the header has 8"),
        ("usd,,", "usd", "wrong field count: the row has 6"),
        ("ACME", '"ACME', "stray quote"),
        ("ACME", "AC\0ME", "a byte that is not text"),
        ("ACME", "A" * 4001, "longer than 4,000 bytes"),
        ("S1", "9.40011E+21", "rounded by a spreadsheet"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_an_unusable_row_is_quarantined_and_its_neighbours_are_not(read, old, new, reason):
    result = read("\n".join([FULL_HEADER, GOOD, GOOD.replace(old, new), GOOD]))
    assert result["line"] == [2, 3, 4]
    assert reason in result["reason"][1]
    assert result["reason"][::2] == [None, None]
    assert (result.summary.rows_read, result.summary.rows_quarantined) == (3, 1)


def test_a_row_of_data_above_the_header_is_not_taken_for_a_title(read):
    assert read("\n".join([GOOD, FULL_HEADER, GOOD]))["reason"] == ["the row stands above the header", None]


def test_a_sources_settings_give_the_final_values(read):
    result = read(
        "Tracking #;Code;Scan time;Price;is_void\n 007 ;dl;03/04/2026 10:00;1.234;Y\na;Lost ;03/04/2026;N/A;N/A\n",
        columns={"shipment_id": "tracking #", "event_type": "Code", "event_timestamp": "Scan time", "revenue": "Price"},
        constants={"carrier_id": "ACME", "carrier_cost": Decimal("1.234")},
        event_types={"DL": "Delivered"},
        timestamp_format="%d/%m/%Y %H:%M",
        timezone="Europe/Berlin",
        decimal=",",
        null_values=["N/A"],
        id_prefix="A-",
    )
    cost = Decimal("1.234")
    assert [list(row.values()) for row in result.rows] == [
        [2, "A-007", "delivered", datetime(2026, 4, 3, 8), "ACME", None, 1234, cost, None, None, True, None],
        [3, "A-a", "lost", datetime(2026, 4, 2, 22), "ACME", None, None, cost, None, None, False, None],
    ]


def test_a_mapped_column_that_was_renamed_is_not_read_as_blank(read):
    assert 'lacks "Cost"' in read.refusal(f"{HEADER},Charge\n", columns={"carrier_cost": "Cost"})


def test_types_are_declared_however_late_the_first_fraction_or_leading_zero_comes(read):
    rows = [f"{number},delivered,2026-03-01 10:00:00,ACME,12" for number in range(1, 30_001)]
    result = read("\n".join([HEADER, *rows, "007,delivered,2026-03-01 10:00:00,ACME,12.49"]))
    last = result.rows[-1]
    assert (last["line"], last["shipment_id"], last["revenue"]) == (30_002, "007", Decimal("12.49"))
    assert result.writes == 1


def test_one_late_value_in_another_spelling_is_read_and_leaves_the_connection_as_it_was(read):
    state = "select current_setting('disabled_optimizers'), (select count(*) from duckdb_tables() where temporary)"
    result = read(events(amounts=["1"] * 50 + ["($1,234.50)"]))
    assert result["revenue"] == [1] * 50 + [Decimal("-1234.5")]
    assert read.con.execute(state).fetchall() == [("", 0)]


def test_fivetrans_history_mode_gives_each_version_its_start(read):
    result = read(
        "carrier_id,carrier_name,_fivetran_start,_fivetran_end,_fivetran_active,_fivetran_synced\n"
        "A,Old,2026-01-01 00:00:00,2026-01-31 23:59:59.999,false,2026-02-01 06:00:00\n"
        "A,New,2026-02-01 00:00:00,9999-12-31 23:59:59.999,true,2026-02-01 06:00:00\n",
        "carriers",
        business_timezone="America/New_York",
    )
    assert result["effective_start"] == [datetime(2026, 1, 1), datetime(2026, 2, 1)]
    assert result["_fivetran_synced"] == [datetime(2026, 2, 1, 6)] * 2
    assert result["_fivetran_deleted"] == [False, False]
    assert not result.summary.used_business_timezone


def test_a_cost_line_is_dated_in_the_business_time_zone(read):
    days = ["2026-03-01", "2026-03-01T00:00:00Z", "2026-03-02T03:00:00Z", "1 March 2026", "2005-12-31"]
    result = read(
        "carrier_id,event_date,amount\n" + "".join(f"A,{day},1\n" for day in days), "costs", "America/Chicago"
    )
    assert result["event_date"][:4] == [date(2026, 3, 1)] * 4
    assert "before start_date" in result["reason"][4]


def test_a_reading_says_whether_it_used_the_business_time_zone(read):
    zoned, local = "2026-03-01T10:00:00+01:00", "2026-03-01 10:00:00"
    assert not read(events([zoned])).summary.used_business_timezone
    assert not read(events([local]), timezone="Asia/Tokyo").summary.used_business_timezone
    assert read(events([local])).summary.used_business_timezone
    assert read(events([zoned] * 30 + [local])).summary.used_business_timezone


def test_a_cost_line_needs_a_date_or_a_parcel(read):
    result = read("carrier_id,event_date,amount,shipment_id\nA,,4,S1\nA,,5,\nA,,9,Carried forward\n", "costs")
    assert (result["event_date"], result["reason"]) == ([None] * 3, [None, *["event_date is blank"] * 2])
    assert read("carrier_id,amount,shipment_id\nA,4,S1\n", "costs")["reason"] == [None]
    dated = "carrier_id,amount,shipment_id,Ship Date\nA,4,S1,2026-03-01\n"
    assert "lacks the required column event_date" in read.refusal(dated, feed="costs")


def test_a_lead_that_nothing_reads_is_asked_about(read):
    [doubt] = read(f"{FULL_HEADER},Lead Shipment ID\n{GOOD},S0\n").summary.doubts
    assert doubt.details["settings"] == {"columns": {"lead_shipment_id": "Lead Shipment ID"}}
    assert not read(f"{FULL_HEADER},lead_shipment_id\n{GOOD},\n").summary.doubts
