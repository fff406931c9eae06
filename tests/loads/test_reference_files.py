"""How tariffs, rates and calendars land."""

import pytest

from support.homes import delivered, moment
from waybill import finance
from waybill.core.columns import feed_of, folder_of, source_of
from waybill.core.errors import WaybillError
from waybill.landing import readings, rereading
from waybill.landing.deliveries import land
from waybill.landing.formats.values import typed
from waybill.landing.withdrawals import set_withdrawn
from waybill.operations import upgrading
from waybill.transform import upgrade
from waybill.warehouse import contents, views
from waybill.warehouse.writer import open_writer

GRID = "kg,2,3\n1,5,6\n"


def writing(home):
    return open_writer(home.home, "test", moment("2026-03-05"))


def periods(*rows):
    return "period,start_date,end_date\n" + "".join(f"{name},2026-{start},2026-{end}\n" for name, start, end in rows)


@pytest.mark.parametrize(
    ("path", "source", "feed"),
    [
        ("events/a.csv", "events", "events"),
        ("events/prices/2026/a.csv", "prices", "events"),
        ("carriers/erp/a.csv", "carriers", "carriers"),
        ("costs/ups/a.csv", "costs/ups", "costs"),
        ("tariffs/prices/a.csv", "tariffs/prices", "prices"),
        ("tariffs/zones/ups/2026/a.csv", "tariffs/zones/ups", "zones"),
        ("exchange_rates/ecb/a.csv", "exchange_rates/ecb", "exchange_rates"),
    ],
)
def test_a_path_gives_its_source_and_feed(path, source, feed):
    assert (source_of(path), feed_of(source)) == (source, feed)
    assert path.startswith(f"{folder_of(source)}/")


def test_a_tariff_takes_its_carrier_from_its_folder_or_its_settings(home):
    home.configure('[sources."tariffs/prices/air"]\nconstants = { carrier_id = "UPS", service = "air" }\n')
    for path in ("prices/fedex/a.csv", "prices/fedex/b.csv", "prices/air/a.csv", "prices/a.csv", "grid.csv"):
        home.deliver(f"tariffs/{path}", GRID)
    with writing(home) as writer:
        prices = land(writer, "prices")
        home.deliver("events/a.csv", "shipment_id,event_type,event_timestamp,carrier_id\nS,sold,2026-03-01,FedEx\n")
        assert "inbox/tariffs/grid.csv is not read. A tariff's" in land(writer, "events").warnings[0]
        assert contents.carrier_aliases(writer) == {"fedex": "FedEx"}
        views.follow_files(writer.warehouse, writer.home)
        assert writer.warehouse.rows("select distinct carrier_id, service from raw.prices order by all") == [
            *(("UPS", "AIR"), ("fedex", None))
        ]
        assert prices.refused == ["tariffs/prices/a.csv"]
        assert 'b.csv replaces the prices of "fedex" in tariffs/prices/fedex/a.csv' in prices.warnings[-1]

        (home.home.inbox / "tariffs/prices/a.csv").unlink()
        assert land(writer, "prices").skipped == 3
        assert not writer.warehouse.rows("from raw.unloaded")


def test_a_calendar_is_extended_and_corrected_but_never_left_with_a_gap_or_an_overlap(home):
    files = {
        "1": periods(("P1", "01-04", "01-31"), ("P2", "02-01", "02-28")),
        "2": periods(("P3", "03-01", "03-28")),
        "3-gap": periods(("P4", "03-30", "04-25")),
        "4-overlap": periods(("P0", "01-01", "01-04")),
        "5-half-a-change": periods(("P2", "02-01", "02-21")),
        "6": periods(("p2", "02-01", "02-21"), ("Third", "02-22", "03-28"), ("P4", "03-29", "04-25")),
        "7": periods(("P5", "04-26", "05-23")),
    }
    for name, content in files.items():
        home.deliver(f"calendar/{name}.csv", content)
    with writing(home) as writer:
        landing = land(writer, "calendar")
        assert landing.loaded == [f"calendar/{name}.csv" for name in "1267"]
        gap, overlap, half = landing.warnings
        assert "gap from 2026-03-29 to 2026-03-29, between P3 (2026-03-01 to 2026-03-28, on line 2 of calendar/2" in gap
        assert "overlap" in overlap and "gap from 2026-02-22 to 2026-02-28" in half

        with pytest.raises(WaybillError, match=r"can't be withdrawn.*gap from 2026-03-29 to 2026-04-25"):
            set_withdrawn(writer, "calendar/6.csv", True)
        assert not writer.warehouse.rows("from raw.deliveries where is_withdrawn")
        assert all(set_withdrawn(writer, f"calendar/{name}.csv", True) for name in "76")
        with pytest.raises(WaybillError, match="can't be restored"):
            set_withdrawn(writer, "calendar/7.csv", False)

    home.configure("[sources.calendar]\nwhere = \"period != 'P2'\"\n")
    with writing(home) as writer, pytest.raises(WaybillError, match=r"can't be read again.*gap"):
        rereading.reread(writer, "calendar")


def test_no_calendar_and_no_withdrawal_moves_a_frozen_period(home):
    home.deliver("calendar/1.csv", periods(("P1", "01-04", "01-31"), ("P2", "02-01", "02-28")))
    home.night("2026-02-02", events=[delivered("S1", "2026-01-20 10:00", revenue=5)])
    with home.session("2026-02-03") as writer:
        finance.signoff(writer, "P1", "ana")
    files = {
        "earlier": periods(("P0", "01-01", "01-02"), ("P0b", "01-03", "01-03")),
        "longer": periods(("P1", "01-04", "02-07"), ("P2", "02-08", "02-28")),
        "name-again": periods(("p1", "03-01", "03-28")),
        "open": periods(("P2", "02-01", "02-21"), ("P3", "02-22", "03-28")),
    }
    for name, content in files.items():
        home.deliver(f"calendar/{name}.csv", content)
    with writing(home) as writer:
        landing = land(writer, "calendar")
        assert landing.loaded == ["calendar/open.csv"]
        assert ["would change the frozen period" in text for text in landing.warnings] == [True] * 3
        with pytest.raises(WaybillError, match="would lose its dates"):
            set_withdrawn(writer, "calendar/1.csv", True)


def test_an_upgrade_reads_again_what_an_earlier_reader_quarantined_for_its_currency(home, monkeypatch):
    rows = [delivered(code, "2026-03-01 10:00", revenue=5, currency=code) for code in ("USD", "EUR", "XYZ")]
    home.deliver("events/a.csv", rows)
    usable = "select currency from raw.events join raw.reading_states using (reading_id) where is_live"
    with writing(home) as writer:
        with monkeypatch.context() as earlier:
            earlier.setattr(typed, "minor_units", dict)
            earlier.setattr(readings, "READER_VERSION", 2)
            assert land(writer, "events").rows_quarantined == 2
        writer.warehouse.execute("update raw.deliveries set asks_nothing = true")
        monkeypatch.setattr(upgrade, "is_due", lambda _: True)
        upgrading.read_old_files_again(writer)
        views.follow_files(writer.warehouse, writer.home)
        assert sorted(writer.warehouse.column(f"{usable} and reason is null")) == ["EUR", "USD"]


def test_rates_are_read_again_when_the_books_currency_changes(home):
    home.deliver("exchange_rates/ecb.csv", "Date,USD,GBP,\n2026-03-02,1.25,0.5,\n")
    home.deliver("exchange_rates/own.csv", "date,currency,rate\n2026-03-03,EUR,1.25\n")
    with writing(home) as writer:
        land(writer, "exchange_rates")
    home.configure('currency = "EUR"')
    with writing(home) as writer:
        with pytest.raises(WaybillError, match=r"now EUR, and exchange_rates/own\.csv can't be read again"):
            readings.follow_currency(writer)
        set_withdrawn(writer, "exchange_rates/own.csv", True)
        readings.follow_currency(writer)
        views.follow_files(writer.warehouse, writer.home)
        assert writer.warehouse.rows(
            "select currency, rate, per from raw.exchange_rates join raw.reading_states using (reading_id) "
            "where is_live order by all"
        ) == [("GBP", 1, 0.5), ("USD", 1, 1.25)]
