"""Folders of costs, cut uploads, folders that can't be read, and reading again."""

from datetime import date

import pytest

from waybill.landing.rereading import reread
from waybill.landing.withdrawals import set_withdrawn

INVOICE = "carrier_id,event_date,amount\n{},04/03/2026,10.00\n"
MONTH_FIRST = '[sources.costs]\ntimestamp_format = "%m/%d/%Y"\n'
DAY_FIRST = 'timestamp_format = "%d/%m/%Y"\n'
MARCH, APRIL = date(2026, 3, 4), date(2026, 4, 3)

SCANS = "shipment_id,carrier_id,event_timestamp,event_type\nS1,A,2026-03-01 10:00,delivered\n"
LONG = SCANS + "".join(f"S{number},A,2026-03-01 10:00,delivered\n" for number in range(2, 200))


def test_each_folder_of_costs_can_have_its_own_section_and_one_that_matches_nothing_warns_once(dock):
    dock.configure(f"{MONTH_FIRST}[sources.eu]\n{DAY_FIRST}")
    for folder in ("eu", "us"):
        dock.deliver(f"costs/{folder}/a.csv", INVOICE.format(folder))
    dock.deliver("costs/us/copy.csv", INVOICE.format("eu"))
    [warning] = dock.land().warnings
    assert warning.startswith("[sources.eu] is not used")
    assert warning.endswith('name it [sources."costs/eu"].')
    assert (dock.land().warnings, dock.raw("select message from raw.warnings")) == ([], [(warning,)])
    assert dock.land("costs", "2026-04-05").loaded == ["costs/eu/a.csv", "costs/us/a.csv"]

    # As release 1 recorded them.
    dock.raw("""update raw.deliveries set source = 'costs'; update raw.readings set reader_version = 1,
        options = json_merge_patch(options, '{"source_name": "costs"}')""")
    (dock.home.inbox / "costs/us/copy.csv").unlink()
    dock.configure(f'{MONTH_FIRST}[sources."costs/eu"]\n{DAY_FIRST}')
    landed = dock.land("costs", "2026-04-05")
    assert (landed.loaded, ["waybill reread costs/eu" in text for text in landed.warnings]) == ([], [True])
    with dock.writer("2026-04-05") as writer:
        assert [difference.columns for difference in reread(writer, "costs")] == [["event_date"], []]
        assert len(reread(writer, "costs/us")) == 1
    assert dock.live("carrier_id, event_date", "costs") == [("eu", MARCH), ("us", APRIL)]
    assert dock.raw("select reader_version > 1 from raw.readings order by 1") == [(False,)] * 2 + [(True,)] * 2


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        (("a.csv", SCANS[:-5]), ("a.csv", SCANS), "Its earlier copy stopped"),
        (("a.csv", LONG[:-5]), ("again.csv", LONG), "events/a.csv stopped"),
        (("a.csv", LONG), ("b.csv", LONG[:-5]), "events/b.csv stopped"),
        (("a.csv", SCANS), ("a.csv", LONG), None),
        (("a.csv", SCANS[:-1]), ("a.csv", LONG), "Its earlier copy stopped"),
        (("a.csv", LONG[:-5].replace("S190", "T190")), ("a.csv", LONG), None),
    ],
    ids=["overwritten", "renamed", "cut one last", "appended", "no last line end", "another file"],
)
def test_an_upload_cut_in_a_line_is_replaced_when_the_whole_is_there(dock, first, second, named):
    for name, text in (first, second):
        dock.deliver(f"events/{name}", text)
        warnings = dock.land().warnings
    assert [named in warning for warning in warnings] == ([True] if named else [])
    assert dock.raw("select count(*) from raw.reading_states where is_live") == [(1 if named else 2,)]


def test_a_folder_that_cannot_be_read_and_its_refused_file_stay_listed_until_it_is_back(dock, tmp_path):
    (tmp_path / "share").mkdir()
    (dock.home.inbox / "events/acme").symlink_to(tmp_path / "share")
    dock.deliver("events/acme/bad.csv", "no,such,columns\n1,2,3\n")
    dock.land()
    (tmp_path / "share").rename(tmp_path / "unmounted")
    dock.deliver("events/good.csv", SCANS)
    assert dock.land().loaded == ["events/good.csv"]
    assert dock.raw("select source, path, kind, delivery_id from raw.unloaded order by path") == [
        ("acme", "events/acme", "folder", None),
        ("acme", "events/acme/bad.csv", "file", 1),
    ]
    (tmp_path / "share").mkdir()
    dock.land()
    assert dock.raw("from raw.unloaded") == []


@pytest.mark.parametrize(("since", "restored"), [(None, MARCH), (date(2026, 4, 6), MARCH), (date(2026, 4, 7), APRIL)])
def test_restore_gives_a_file_the_reading_that_it_missed_while_withdrawn(dock, since, restored):
    dock.configure(MONTH_FIRST)
    for day in (5, 6, 7):
        dock.deliver(f"costs/{day}.csv", INVOICE.format(day))
        dock.land("costs", f"2026-04-0{day}")
    dock.configure(f"[sources.costs]\n{DAY_FIRST}")
    with dock.writer("2026-04-08") as writer:
        set_withdrawn(writer, "costs/6.csv", True)
        reread(writer, "costs", since)
        set_withdrawn(writer, "costs/6.csv", False)
    assert dock.live("event_date", "costs")[1:] == [(restored,), (MARCH,)]


def test_reread_fills_a_column_that_was_declared_later_and_records_what_where_left_out(dock):
    dock.deliver("events/a.csv", SCANS.replace("type\n", "type,order\n").replace("ed\n", "ed,7\nS2,A,2026-03-01,x,8\n"))
    dock.land()
    dock.configure('[columns.events]\norder = "integer"\n[sources.events]\nwhere = "event_type != \'x\'"')
    with dock.writer() as writer:
        [difference] = reread(writer, "events")
    assert (difference.rows, "order" in difference.columns, difference.quarantined) == (2, True, (0, 0))
    assert dock.live('"order"') == [(7,)]
    assert dock.raw("select rows_filtered, encoding is not null from raw.readings order by 1") == [(0, True), (1, True)]
