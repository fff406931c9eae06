"""A source's `url`."""

import os
import time

import pytest

from sources import sftp
from support.homes import delivered, moment
from waybill.trials.synthetic.histories import File

PASSWORD = "p@ss/w0rd#?"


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


@pytest.mark.slow
def test_files_land_once_from_an_sftp_server_and_its_password_is_kept_nowhere(dock, tmp_path, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    put(tmp_path / "server/out/1.csv", "A")
    put(tmp_path / "server/out/10.csv", "not matched")
    with sftp.serve(tmp_path / "server", "ops@example", PASSWORD) as (port, opened):
        address = f"sftp://ops%40example:${{SFTP_PASSWORD}}@127.0.0.1:{port}"
        dock.configure(f'[sources.acme]\nurl = "{address}/out/?.csv"\n[sources.typo]\nurl = "{address}/uot/*.csv"')
        monkeypatch.setenv("SFTP_PASSWORD", f"{PASSWORD} not")
        assert dock.land().unreachable == ["events/acme (URL)", "events/typo (URL)"]
        monkeypatch.setenv("SFTP_PASSWORD", PASSWORD)
        landed = dock.land()
        assert (landed.loaded, landed.unreachable) == (["events/acme/1.csv"], ["events/typo (URL)"])
        put(tmp_path / "server/out/2.csv", "B")
        assert dock.land().loaded == ["events/acme/2.csv"]
        put(tmp_path / "server/out/1.csv", "C", age=30)
        assert dock.land().loaded == ["events/acme/1.csv"]
    assert opened == ["/out/1.csv", "/out/2.csv", "/out/1.csv"]
    assert "events/acme (URL)" in dock.land().unreachable
    assert dock.shipments() == ["A", "B", "C"]
    assert "Authentication failed" in caplog.text
    assert "w0rd" not in caplog.text
    assert not dock.holds("w0rd")
