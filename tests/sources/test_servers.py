"""A source's `url`, on real servers."""

import base64
import io
import time
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from sources import servers
from sources.servers import HOST, PASSWORD, USER
from waybill.landing import readings
from waybill.landing.origins import addresses, offers
from waybill.landing.withdrawals import set_withdrawn

pytestmark = pytest.mark.slow

HEADER = "shipment_id,event_type,event_timestamp,carrier_id,revenue\n"
TOKEN = "s3cr3t-t0ken"


def scans(*shipments):
    return (HEADER + "".join(f"{each},delivered,2026-03-01 10:00,ACME,1234.50\n" for each in shipments)).encode()


def causes(dock):
    return dict(dock.raw("select path, cause from raw.unloaded"))


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """Nothing of the tester's own keys, agent or proxy is used."""
    for name, value in {"PASSWORD": PASSWORD, "no_proxy": HOST, "HOME": str(tmp_path), "SSH_AUTH_SOCK": ""}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(offers, "SETTLE_SECONDS", 0)


@pytest.fixture
def server(request, tmp_path, monkeypatch):
    with getattr(servers, request.param)(tmp_path / "server") as started:
        for name, value in getattr(started, "environment", {}).items():
            monkeypatch.setenv(name, value)
        yield started


def on(*kinds):
    return pytest.mark.parametrize("server", kinds, indirect=True)


@on("Sftp", "Ftp", "Http", "S3")
def test_files_land_whole_and_once_though_the_server_stops_in_the_middle_of_one(dock, server, caplog):
    caplog.set_level("DEBUG", "waybill")
    for name in ("out/scan_1.csv", "out/old 1/scan_2.csv", "out/scan_3.csv.filepart", "out/notes.txt", "all/a/b.txt"):
        server.put(name, scans(name))
    globs = {"deep": "out/**/*.csv", "flat": "out/scan_*.csv", "typo": "uot/*.csv"}
    globs |= {} if isinstance(server, servers.Http) else {"folder": "all"}
    dock.configure("".join(f"[sources.{name}]\n{server.section(glob)}" for name, glob in globs.items()))
    landed = dock.land()
    expected = ["deep/old 1/scan_2.csv", "deep/scan_1.csv", "flat/scan_1.csv", "folder/a/b.txt"][: len(globs)]
    assert (landed.loaded, landed.unreachable) == ([f"events/{name}" for name in expected], ["events/typo (URL)"])
    [(modified_at,)] = dock.raw("select modified_at from raw.deliveries where path = 'events/flat/scan_1.csv'")
    if isinstance(server, servers.S3):
        modified = server._client.head_object(Bucket="drop", Key="out/scan_1.csv")["LastModified"].timestamp()
    else:
        modified = (server.folder / "out/scan_1.csv").stat().st_mtime
    assert modified_at.replace(microsecond=0, tzinfo=UTC) == datetime.fromtimestamp(modified, UTC)

    dock.configure(f"[sources.flat]\n{server.section('out/scan_*.csv')}")
    server.put("out/scan_4.csv", scans(*range(20_000)))
    server.fetches.clear()
    server.stop_after(300_000)
    landed = dock.land()
    assert (landed.loaded, landed.refused, landed.unreachable) == ([], [], ["events/flat (URL)"])
    assert not server.is_running
    server.start()
    assert [dock.land().rows_read for _ in range(2)] == [20_000, 0]
    assert causes(dock) == {}
    assert server.fetches in ([], ["/out/scan_4.csv"] * 2)
    assert "w0rd" not in caplog.text
    assert not dock.holds("w0rd")


@on("Sftp", "Ftp")
def test_a_file_that_a_mailbox_hides_once_it_is_read_outlives_a_kill_and_a_refusal(dock, server, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    server.on_open = lambda file: file.unlink()
    server.put("out/a.csv", scans("A"))
    server.put("out/b.csv", scans("B").replace(b"shipment_id", b"ref"))
    server.put("out/c.csv", b"no,such,columns\n1,2,3\n")
    dock.configure(section := f"[sources.acme]\n{server.section('out/*.csv')}")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(readings, "record", die)
        dock.land()
    server.put("out/a.csv", scans("A2"))
    assert dock.land().refused == ["events/acme/b.csv", "events/acme/c.csv"]
    server.put("out/b.csv", scans("B2"))
    assert dock.land().refused == ["events/acme/b.csv", "events/acme/c.csv"]

    dock.configure(f'{section}columns = {{ shipment_id = "ref" }}')
    with dock.writer() as writer:
        set_withdrawn(writer, "events/acme/c.csv", True)
    assert dock.land().loaded == ["events/acme/b.csv"]
    assert (dock.shipments(), causes(dock)) == (["A", "A2", "B2", "B"], {})
    assert list(dock.home.raw.glob("fetched/*/*")) == []


@on("Ftp")
def test_a_refusal_ends_when_a_server_that_keeps_its_files_mends_or_removes_the_file(dock, server):
    dock.configure(f"[sources.acme]\n{server.section('*.csv')}")
    for name in "ab":
        server.put(f"{name}.csv", f"no,such,{name}\n1,2,3\n".encode())
    assert len(dock.land().refused) == 2
    server.put("a.csv", scans("A"))
    assert dock.land().refused == ["events/acme/b.csv"]
    (server.folder / "b.csv").unlink()
    assert (dock.land().refused, dock.shipments(), causes(dock)) == ([], ["A"], {})


@on("Sftp")
def test_an_sftp_server_is_sent_no_login_until_its_key_is_known(dock, server, tmp_path):
    import paramiko

    server.put("1.csv", scans("A"))
    server.put("10.csv", scans("not matched"))
    [key], second, other = server.keys, paramiko.RSAKey.generate(2048), paramiko.ECDSAKey.generate()
    server.keys.append(second)
    url = server.section("?.csv").partition("\n")[0]

    def attempt(host_key=None, known=None):
        (tmp_path / ".ssh").mkdir(exist_ok=True)
        name = paramiko.HostKeys.hash_host(f"[{HOST}]:{server.watched_port}")
        line = f"{name} {known.get_name()} {known.get_base64()}" if known else ""
        (tmp_path / ".ssh/known_hosts").write_text(f"@cert-authority *.example ssh-rsa AAAA\n\nx ssh-rsa A\n{line}\n")
        dock.configure(f"[sources.acme]\n{url}\n" + (f'host_key = "{host_key}"' if host_key else ""))
        dock.land()
        return causes(dock).get("events/acme (URL)")

    for refusal in (attempt(), attempt(known=other), attempt(other.fingerprint, known=key)):
        assert f'host_key = "{key.fingerprint}"' in refusal
    assert server.logins == []
    spellings = (second.fingerprint, f"{key.get_name()} {key.get_base64()} a comment", key.get_fingerprint().hex(":"))
    assert [attempt(known=second), *map(attempt, spellings)] == [None] * 4
    assert (dock.shipments(), set(server.logins)) == (["A"], {(USER, PASSWORD)})


def windows(file):
    return f"03-19-26  09:41PM {'<DIR>' if file.is_dir() else file.stat().st_size:>14}          {file.name}"


@on("Ftp")
@pytest.mark.parametrize(("style", "lacks"), [(windows, ()), (windows, ("SIZE", "MDTM")), ("unix", ("SIZE",))])
def test_an_ftp_server_may_list_in_any_common_style(dock, server, style, lacks):
    server.style, server.lacks = style, lacks
    file = server.put("out/week 12/day 1.csv", scans("A"))
    dock.configure(f"[sources.acme]\n{server.section('out')}")
    assert dock.land().loaded == ["events/acme/week 12/day 1.csv"]
    expected = None if "MDTM" in lacks else offers.file_time(file.stat().st_mtime)
    assert dock.raw("select modified_at from raw.deliveries") == [(expected,)]
    server.style = lambda file: f"{file.name};1  2/4  19-MAR-2026"
    dock.land()
    assert "neither Unix's nor Windows'" in causes(dock)["events/acme (URL)"]


@on("Sftp", "Ftp")
def test_a_folder_that_cannot_be_listed_is_a_finding_and_the_others_load(dock, server):
    for name in ("out/eu/a.csv", "out/us/b.csv", "out/archive/c.csv"):
        server.put(name, scans(name))
    dock.configure(f'[sources.acme]\n{server.section("out/*/*.csv")}ignore_files = ["archive"]')
    server.closed = {"/out"}
    assert dock.land().unreachable == ["events/acme (URL)"]
    server.closed = {"/out/eu", "/out/archive"}
    assert dock.land().loaded == ["events/acme/us/b.csv"]
    assert [(path, "Permission denied" in why) for path, why in causes(dock).items()] == [
        ("events/acme/eu (URL)", True)
    ]


@on("Sftp", "Ftp")
def test_a_file_that_grows_waits_and_is_a_finding_if_it_never_stops(dock, server):
    whole = scans("A")
    server.on_open = lambda file: server.put("a.csv", whole[: file.stat().st_size + 1])
    server.put("a.csv", whole[:-7])
    dock.configure(f"[sources.acme]\n{server.section('*.csv')}")
    assert (dock.land().growing, causes(dock)) == (["events/acme/a.csv"], {})
    dock.land()
    assert "changing in the last run too" in causes(dock)["events/acme/a.csv"]
    server.put("a.csv", whole)
    dock.land()
    assert (dock.live("revenue::varchar"), causes(dock)) == ([("1234.5000",)], {})


def answer(handler, body, status=200, **headers):
    handler.send_response(status)
    for name, value in ({"Content_Length": len(body)} | headers).items():
        if value is not None:
            handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()
    return io.BytesIO(body)


@on("Http")
@pytest.mark.parametrize("manner", ["always new", "no HEAD", "no length", "one download"])
def test_an_export_lands_once_and_its_link_is_kept_nowhere(dock, server, caplog, manner):
    caplog.set_level("DEBUG")
    moments = iter(range(int(time.time()), 2**40, 5))

    def export(handler):
        if (manner, handler.command) == ("no HEAD", "HEAD"):
            return answer(handler, b"", 403)
        if manner == "one download" and len(server.fetches) > (handler.command == "GET"):
            return answer(handler, b"", 410)
        headers = {"Content_Length": None} if manner == "no length" else {}
        return answer(handler, scans("A"), Last_Modified=formatdate(next(moments), usegmt=True), **headers)

    server.answer = export
    dock.configure(f"[sources.acme]\n{server.section(f'{TOKEN}/{TOKEN}.csv?select=*&key={TOKEN}')}")
    assert [dock.land().loaded for _ in range(2)] == [["events/acme/download"], []]
    assert server.fetches[0] == f"/{TOKEN}/{TOKEN}.csv?select=*&key={TOKEN}"
    assert causes(dock) == ({"events/acme (URL)": "the server answered with status 410."} if "one" in manner else {})
    dock.home.settings_file.unlink()
    assert (dock.holds(TOKEN), TOKEN in caplog.text) == (False, False)


@on("Http")
def test_a_web_server_that_refuses_or_wants_a_login_is_a_finding_without_the_link(dock, server, caplog):
    caplog.set_level("DEBUG")
    dock.configure(f"[sources.file]\n{server.section(f'{TOKEN}/a.csv')}[sources.glob]\n{server.section(f'{TOKEN}/*')}")
    for status, cause in ((403, "the server answered with status 403."), (200, "a login page, perhaps.")):
        server.answer = lambda handler, status=status: answer(handler, f"<html>{handler.path}".encode(), status)
        dock.land()
        assert [found.endswith(cause) for found in causes(dock).values()] == [True, True]
    dock.home.settings_file.unlink()
    assert (dock.holds(TOKEN), TOKEN in caplog.text, list(dock.home.raw.iterdir())) == (False, False, [])


@on("Http", "Ftp")
def test_a_login_goes_to_another_machine_in_the_clear_only_where_that_is_allowed(dock, server, monkeypatch):
    monkeypatch.setattr(addresses, "is_this_machine", lambda _: False)
    asked, login = [], f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"
    server.put("a.csv", scans("A"))
    server.answer = lambda handler: asked.append(handler.headers["Authorization"]) or answer(handler, scans("A"))
    section = server.section("a.csv").replace("http://", f"http://{servers.LOGIN}@")
    dock.configure(f"[sources.acme]\n{section}")
    dock.land()
    assert ("allow_cleartext = true" in causes(dock)["events/acme (URL)"], asked, server.fetches) == (True, [], [])
    dock.configure(f"[sources.acme]\n{section}allow_cleartext = true")
    dock.land()
    assert (dock.shipments(), set(asked) <= {login}) == (["A"], True)
