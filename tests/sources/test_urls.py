"""A source's `url`."""

import os
import time
from urllib.parse import unquote, urlsplit

from support.homes import delivered, moment
from waybill.landing.origins.addresses import expand, is_this_machine
from waybill.trials.synthetic.histories import File


def put(file, shipment, age=60):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(File("events/a.csv", (delivered(shipment, "2026-03-01 10:00"),)).to_csv())
    os.utime(file, (time.time() - age,) * 2)


def test_new_and_changed_files_land_in_order_of_path_among_those_of_the_inbox(dock, tmp_path):
    out = tmp_path / "out"
    for name, shipment in {"a.csv": "A", "2026/c.csv": "C", ".hidden.csv": "X", "notes.txt": "Y"}.items():
        put(out / name, shipment)
    put(dock.home.inbox / "events/acme/b.csv", "B")
    put(dock.home.inbox / "events/acme/copy.csv", "A")
    put(out / "b.csv", "B2")
    dock.configure(f'[sources.acme]\nurl = "file://{out}/**/*.csv"')
    assert dock.land().loaded == [f"events/acme/{name}" for name in ("2026/c.csv", "a.csv", "b.csv", "b.csv (URL)")]

    put(out / "a.csv", "Z")
    assert dock.land().loaded == ["events/acme/a.csv"]
    assert (dock.land().loaded, dock.shipments()) == ([], ["C", "A", "B", "B2", "Z"])


def test_a_url_that_cannot_be_read_is_a_finding_until_it_can_and_the_others_load(dock, tmp_path, monkeypatch):
    monkeypatch.setenv("DROP", f"file://{tmp_path}/t0ken-folder")
    monkeypatch.delenv("UNSET", raising=False)
    dock.configure('[sources.acme]\nurl = "${DROP}/*.csv"\n[sources.bolt]\nurl = "${UNSET}"')
    put(dock.home.inbox / "events/own.csv", "OWN")
    assert dock.land(now="2026-03-05").loaded == ["events/own.csv"]
    dock.land(now="2026-03-06")
    [acme, bolt] = dock.raw("select path, kind, first_seen, run_id, cause from raw.unloaded order by path")
    assert acme == ("events/acme (URL)", "url", moment("2026-03-05"), 2, "No such file or directory.")
    assert "environment variable UNSET" in bolt[-1]

    put(tmp_path / "t0ken-folder/a.csv", "A")
    assert dock.land().loaded == ["events/acme/a.csv"]
    assert dock.raw("select source from raw.unloaded") == [("bolt",)]
    assert not dock.holds("t0ken-folder")


def test_unfinished_uploads_markers_and_ignore_files_are_passed_over_in_a_folder_and_at_a_url(dock, tmp_path):
    passed_over = ("b.csv.filepart", "b.CRDOWNLOAD", "b.partial", "a.csv.fin", "a.sem", "a.ok", "a.done", "Read.PDF")
    for folder in (tmp_path / "out", dock.home.inbox / "events/acme"):
        for name in ("a.csv", "march.done/b.csv", *passed_over, "old/c.csv", "eu/test_1.csv"):
            put(folder / name, f"{folder.name} {name}")
    put(dock.home.inbox / "events/bolt/old/c.csv", "bolt")
    dock.configure(f'[sources.acme]\nurl = "file://{tmp_path}/out"\nignore_files = ["*.pdf", "old", "eu/test_*"]')
    dock.land()
    assert dock.shipments() == ["acme a.csv", "out a.csv", "acme march.done/b.csv", "out march.done/b.csv", "bolt"]


def test_a_variable_in_a_login_is_sent_as_it_is(monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss:/%41#?")
    assert unquote(urlsplit(expand("sftp://me:${PASSWORD}@localhost/out")).password) == "p@ss:/%41#?"


def test_only_loopback_is_this_machine():
    assert all(map(is_this_machine, ("localhost", "127.0.0.1", "::1")))
    assert not any(map(is_this_machine, ("localhost.example", "127.0.0.1.example", "192.0.2.1", None)))
