"""Which files become deliveries. These land without building, so they need no dbt."""

import hashlib
import logging
import os
import threading
import time

import pytest

from support.homes import carrier, delivered, moment
from waybill.core.errors import WaybillError
from waybill.landing import store
from waybill.landing.deliveries import land
from waybill.warehouse.writer import open_writer

ROWS = [delivered("S1", "2026-03-01 10:00")]
OTHER_ROWS = [delivered("S2", "2026-03-01 10:00")]
AMBIGUOUS = "shipment_id,event_type,event_timestamp,carrier_id\nS1,delivered,03/02/2026 10:00,A\n"


def landing(home, now="2026-03-05", feed="events"):
    with open_writer(home.home, "test", moment(now)) as writer:
        return land(writer, feed)


def recorded(home, columns):
    with home.private() as record:
        return record.rows(f"select {columns} from raw.deliveries order by delivery_id")


def test_the_same_bytes_land_once_for_each_source_under_any_name(home):
    for path in ("events/acme/b.csv", "events/acme/2026/a.csv", "events/zip/a.csv"):
        home.deliver(path, ROWS)
    assert landing(home).loaded == ["events/acme/2026/a.csv", "events/zip/a.csv"]

    home.deliver("events/zip/a.csv", OTHER_ROWS)
    assert landing(home).loaded == ["events/zip/a.csv"]
    home.deliver("events/zip/a.csv", ROWS)
    assert landing(home).loaded == []


def test_a_carrier_file_may_return_to_earlier_content(home):
    landed = []
    for name in ("Acme", "Acme", "Apex", "Acme"):
        home.deliver("carriers/master.csv", [carrier("A", name)])
        landed.append(len(landing(home, feed="carriers").loaded))
    assert landed == [1, 0, 1, 1]


def test_new_content_is_noticed_under_the_old_size_and_time(home, monkeypatch):
    monkeypatch.setattr("waybill.landing.origins.offers.COARSEST_FILE_CLOCK_SECONDS", -1)
    before = home.deliver("events/a.csv", ROWS).stat()
    landing(home)
    os.utime(home.deliver("events/a.csv", OTHER_ROWS), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert landing(home).loaded == ["events/a.csv"]


def test_hidden_and_temporary_files_are_ignored_and_the_inbox_is_left_alone(home):
    for name in (".a.csv", "~$a.xlsx", "a.tmp", "a.csv.PART", ".staging/a.csv"):
        home.deliver(f"events/{name}", OTHER_ROWS)
    home.deliver("events/a.csv", ROWS)
    (home.home.inbox / "events/loop").symlink_to(home.home.inbox / "events")

    def inbox():
        return {file: file.lstat().st_mtime_ns for file in home.home.inbox.rglob("*")}

    before = inbox()
    assert landing(home).loaded == ["events/a.csv"]
    assert inbox() == before


def test_a_growing_file_waits_for_the_next_run(home):
    file, done = home.deliver("events/a.csv", ROWS), threading.Event()

    def append():
        with file.open("a") as stream:
            stream.write("S9,delivered,2026-03-01T10:00:00Z,ACME,,,,,,false\n")

    def keep_appending():
        while not done.wait(0.01):
            append()

    append()
    sender = threading.Thread(target=keep_appending)
    sender.start()
    try:
        assert landing(home).growing == ["events/a.csv"]
    finally:
        done.set()
        sender.join()
    assert recorded(home, "path") == []
    assert landing(home).rows_read == len(file.read_text().splitlines()) - 1


def test_a_refused_file_is_tried_on_each_run_and_lands_when_it_first_loads(home, caplog):
    home.deliver("events/acme/a.csv", AMBIGUOUS)
    home.deliver("events/acme/b.csv", ROWS)
    assert landing(home, "2026-03-05").refused == landing(home, "2026-03-06").refused == ["events/acme/a.csv"]
    assert "events/acme/a.csv was refused: " in caplog.text
    assert recorded(home, "delivery_id, refusal is null") == [(1, False), (2, True)]

    home.configure('[sources.acme]\ntimestamp_format = "%d/%m/%Y %H:%M"')
    with caplog.at_level(logging.WARNING):
        assert landing(home, "2026-03-07").loaded == ["events/acme/a.csv"]
    assert "waybill reread acme" in caplog.text
    assert recorded(home, "delivery_id, refusal, landed_at")[0] == (1, None, moment("2026-03-07"))


def test_raw_keeps_the_bytes_and_notices_when_they_change(home, tmp_path):
    content = home.deliver("events/a.csv", ROWS).read_bytes()
    landing(home)
    [(sha256,)] = recorded(home, "sha256")
    store.fetch(home.home, sha256, "events/a.csv", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == content
    assert sha256 == hashlib.sha256(content).hexdigest()

    store.location(home.home, sha256).write_bytes(b"edited")
    with pytest.raises(WaybillError, match=r"events/a\.csv.*damaged"):
        store.fetch(home.home, sha256, "events/a.csv", tmp_path / "again")


def test_a_file_whose_name_is_not_utf_8_lands(home):
    home.deliver(os.fsdecode(b"events/z\xfcrich.csv"), ROWS)
    assert landing(home).loaded == ["events/z\\xfcrich.csv"]


def test_a_file_dated_in_the_future_is_not_waited_for_for_ever(home):
    os.utime(home.deliver("events/a.csv", ROWS), (time.time() + 86_400,) * 2)
    assert landing(home).loaded == ["events/a.csv"]
