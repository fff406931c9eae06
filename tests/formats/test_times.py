"""Dates and times in each spelling, and what a file leaves open."""

import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from formats.files import events

ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"]
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y/%m/%d %H:%M",
    "%Y%m%d%H%M%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%m/%d/%y %I:%M%p",
    "%d.%m.%Y %H:%M",
    "%d-%b-%y %H:%M",
    "%B %d, %Y %I:%M %p",
    "%a, %d %b %Y %H:%M:%S",
    "%Y-%m-%d",
]


def random_times(draw, count=60):
    return [datetime(2015, 1, 1) + timedelta(seconds=draw.uniform(0, 11 * 365 * 86_400)) for _ in range(count)]


def in_utc(moment):
    return moment.astimezone(UTC).replace(tzinfo=None)


@pytest.mark.parametrize("is_stated", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_random_local_times_come_back_as_they_were_written(read, spelling, is_stated):
    draw = random.Random(f"{spelling}{is_stated}")
    zone = draw.choice(ZONES)
    texts = [moment.strftime(spelling) for moment in random_times(draw)]
    result = read(events(texts), business_timezone=zone, timestamp_format=spelling if is_stated else None)
    expected = [in_utc(datetime.strptime(text, spelling).replace(tzinfo=ZoneInfo(zone))) for text in texts]
    assert result["event_timestamp"] == expected


@pytest.mark.parametrize("seed", range(4))
def test_an_offset_outranks_the_sources_zone(read, seed):
    draw = random.Random(seed)
    moments = [t.replace(tzinfo=timezone(timedelta(minutes=15 * draw.randint(-48, 56)))) for t in random_times(draw)]
    spell = [datetime.isoformat, str, lambda t: f"{t:%d %b %Y %H:%M:%S.%f %z}", lambda t: f"{in_utc(t).isoformat()}Z"]
    result = read(events([spell[seed](moment) for moment in moments]), timezone=ZONES[seed])
    assert result["event_timestamp"] == [in_utc(moment) for moment in moments]


def test_excel_days_and_unix_times_are_read_to_the_second(read):
    moments = [moment.replace(microsecond=0) for moment in random_times(random.Random(1))]
    days = [f"{(moment - datetime(1899, 12, 30)) / timedelta(days=1):.8f}" for moment in moments]
    seconds = [f"{moment.replace(tzinfo=UTC).timestamp():.0f}" for moment in moments]
    assert read(events(days + seconds))["event_timestamp"] == moments * 2


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M"])
def test_a_repeated_time_is_its_first_occurrence_and_a_skipped_one_keeps_the_earlier_offset(read, spelling):
    local = [(10, 25, 2, 30), (10, 25, 3, 0), (3, 29, 2, 30), (3, 29, 3, 0)]
    utc = [(10, 25, 0, 30), (10, 25, 2, 0), (3, 29, 1, 30), (3, 29, 1, 0)]
    result = read(events([datetime(2026, *parts).strftime(spelling) for parts in local]), timezone="Europe/Berlin")
    assert result["event_timestamp"] == [datetime(2026, *parts) for parts in utc]


def test_text_that_only_resembles_a_time_is_quarantined(read):
    texts = ["2026-13-01", "2026-03-01 25:00:00", "2026-03-01 10:00 CST", "2026-03-01 13:00 AM", "infinity", "epoch"]
    texts += ["10:00", "12", "March 2026", "2026-03-01T10:00:00+25:00", "31/02/2026", "0000-00-00 00:00:00"]
    assert read(events(texts))["reason"] == [f'event_timestamp "{text}" is not a readable time' for text in texts]


def test_a_date_that_could_be_two_is_refused_with_the_setting_that_mends_it(read):
    assert read.refusal(events(["03/03/2026", "03/04/2026"])) == (
        'in event_timestamp, "03/04/2026" on line 3 is ambiguous: it could be 3 April or 4 March. '
        "Set timestamp_format under [sources.acme] in waybill.toml."
    )
    assert "has the day first, but" in read.refusal(events(["03/04/2026", "13/04/2026", "04/14/2026"]))
    assert "year could be first or last" in read.refusal(events(["26-03-04"]))
    assert "year could be first or last" in read.refusal(events(["26-03-04"]), timestamp_format="%Y-%m-%d")


def test_any_row_or_column_of_the_file_settles_the_order(read):
    assert read(events(["03/04/2026"] * 5000 + ["03/14/2026"]))["event_timestamp"][0] == datetime(2026, 3, 4)
    file = "shipment_id,event_type,carrier_id,event_timestamp,updated_at\n1,x,A,03/04/2026,14/04/2026"
    assert read(file)["event_timestamp"] == [datetime(2026, 4, 3)]


def test_a_format_gives_the_order_also_of_values_that_it_does_not_fit(read):
    assert read(events(["26/03/04 10:00"]), timestamp_format="%y/%m/%d")["event_timestamp"] == [
        datetime(2026, 3, 4, 10)
    ]
    assert read(events(["3-4-2026"]), timestamp_format="%m/%d/%Y %H:%M")["event_timestamp"] == [datetime(2026, 3, 4)]
    assert read(events(["2026-03-04"]), timestamp_format="%Y-%d-%m")["event_timestamp"] == [datetime(2026, 4, 3)]
