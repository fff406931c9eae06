"""Reports from a URL, against a server on loopback."""

import socket

import pytest
import zstandard

from reports.shelf import A, B
from waybill.core.errors import FileRefusedError
from waybill.core.home import Home
from waybill.core.settings.reports import ReportSettings
from waybill.landing.origins.links import download
from waybill.landing.origins.offers import UnreachableError
from waybill.publishing.reports import watch

SECRET = "s3cr3t-t0ken"


@pytest.fixture
def fetch(tmp_path):
    def get(url, **settings):
        download(Home(tmp_path).create(), ReportSettings(url=url, **settings), tmp_path / "copy")
        return (tmp_path / "copy").read_text()

    return get


def test_a_login_goes_to_another_machine_over_http_only_where_that_is_allowed(server, fetch, monkeypatch):
    monkeypatch.setattr("waybill.landing.origins.addresses.is_this_machine", lambda _: False)
    url = server.serve("/r", A).replace("//", "//me:secret@")
    with pytest.raises(FileRefusedError, match="allow_cleartext = true"):
        fetch(url)
    assert (len(server.requests), fetch(url, allow_cleartext=True)) == (0, A)


def test_redirects_are_followed_with_their_cookies_and_take_no_password_to_another_host(server, fetch):
    server.serve("/start", status=307, Location="/on", Set_Cookie="visit=1")
    server.serve("/on", status=302, Location=f"http://localhost:{server.server_port}/end")
    server.serve("/end", A)
    assert fetch(server.url.replace("//", "//me:p%40ss@") + "/start?sheet=Köln Süd#gid=0") == A
    first, second, third = server.requests
    assert (first.path, first.headers["Authorization"]) == (
        "/start?sheet=K%C3%B6ln%20S%C3%BCd&gid=0",
        "Basic bWU6cEBzcw==",
    )
    assert (second.headers["Cookie"], third.headers["Authorization"]) == ("visit=1", None)


def test_a_redirect_never_leads_to_a_local_file(server, fetch, tmp_path):
    (tmp_path / "local.csv").write_text(A)
    with pytest.raises(UnreachableError):
        fetch(server.serve("/r", status=302, Location=(tmp_path / "local.csv").as_uri()))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 404, "body": A}, "status 404"),
        ({"status": 206, "body": A}, "not with the whole report"),
        ({"status": 302, "Location": "/r"}, "redirects more than 10 times"),
        ({"body": A, "Content_Length": 1000}, "cut short"),
        ({"body": "5\r\na,b\n1\r\n", "Content_Length": None, "Transfer_Encoding": "chunked"}, "cut short"),
    ],
)
def test_a_failed_download_is_unreachable(server, fetch, answer, cause):
    with pytest.raises(UnreachableError, match=cause):
        fetch(server.serve("/r", **answer))


def test_a_closed_port_and_a_failed_handshake_are_unreachable(server, fetch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UnreachableError, match="connection failed"):
            fetch(f"http://127.0.0.1:{closed.getsockname()[1]}/r")
    with pytest.raises(UnreachableError):
        fetch(server.url.replace("http", "https"), timeout_seconds=1)


@pytest.mark.parametrize("trickles", [False, True])
def test_the_time_out_covers_the_whole_download(server, fetch, trickles):
    def answer(handler):
        if trickles:
            handler.send_response(200)
            handler.end_headers()
        while not server.stopping.wait(0.02):
            handler.wfile.write(b"1,2\n" if trickles else b"")

    server.pages["/r"] = answer
    with pytest.raises(UnreachableError, match=r"timeout_seconds of 0\.3"):
        fetch(f"{server.url}/r", timeout_seconds=0.3)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"body": "\n<!DOCTYPE html><p>Sign in", "Content_Type": "text/csv"}, "login page"),
        ({"body": "Please sign in\n<form>\n</form>", "Content_Type": "text/html"}, "login page"),
        ({"body": '{"error": "sign in"}', "Content_Type": "application/json"}, "error message"),
        ({"body": "1,2\n" * 300_000}, "size_limit_mb of 1"),
        ({"body": "1,2\n" * 300_000, "Content_Length": None}, "size_limit_mb of 1"),
    ],
)
def test_what_is_not_the_report_is_refused(server, fetch, answer, cause):
    with pytest.raises(FileRefusedError, match=cause):
        fetch(server.serve("/r", **answer), size_limit_mb=1)


def test_csv_that_is_called_html_is_still_read(server, fetch):
    assert fetch(server.serve("/r", "<5 kg,rate\n1,2\n", Content_Type="text/html")) == "<5 kg,rate\n1,2\n"


def test_a_variable_must_be_set_and_give_a_web_address(fetch, monkeypatch, tmp_path):
    monkeypatch.delenv("RATES", raising=False)
    with pytest.raises(FileRefusedError, match="environment variable RATES"):
        fetch("${RATES}")
    monkeypatch.setenv("RATES", tmp_path.as_uri())
    with pytest.raises(FileRefusedError, match="not a valid http or https address"):
        fetch("${RATES}")


def test_only_a_sound_download_makes_a_version_and_its_url_is_kept_nowhere(shelf, server, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("TOKEN", SECRET)
    shelf.site.configure(f'[reports."../rates"]\nurl = "{server.url}/r?key=${{TOKEN}}"\n')
    login = f'<html><a href="{server.url}/r?key={SECRET}">Sign in</a>'
    for answer in ({"body": A}, {"status": 503}, {"body": login}, {"body": login + " "}, {"body": A + "\r\n"}):
        server.serve("/r", **answer)
        shelf.capture()

    assert server.requests[0].path == f"/r?key={SECRET}"
    assert shelf.downstream() == {"%2E.%2Frates/1.csv": "lane\nA\nB\n"}
    assert shelf.deliveries() == [("reports/../rates (URL)", "loaded"), ("reports/../rates (URL)", "refused")]
    assert "The report ../rates could not be fetched: the server answered with status 503." in caplog.text
    kept = {
        file: file.read_bytes() for file in shelf.site.root.rglob("*.*") if file.is_file() and file.suffix != ".toml"
    }
    unpacked = [zstandard.open(file).read() for file in kept if file.suffix == ".zst"]
    for content in (caplog.text.encode(), *kept.values(), *unpacked):
        assert SECRET.encode() not in content
        assert server.url.encode() not in content


def test_the_watch_sees_new_content_at_a_url_and_downloads_nothing_known(shelf, server):
    def look_at(*body, **answer):
        server.serve("/r", *body, **answer)
        return watch.look(shelf.site.home)

    shelf.site.configure(f'[reports.rates]\nurl = "{server.url}/r"\n')
    assert list(look_at(A, ETag='"1"').changed) == ["rates"]
    shelf.land()
    assert (look_at(A, ETag='"1"').changed, server.requests[-1].answered) == ({}, 304)
    assert look_at("lane,rate\nB,2\nA,1\n").changed == {}
    assert list(look_at(B).changed) == ["rates"]
    assert look_at(status=500).unreachable == {"rates": "the server answered with status 500"}
    assert list(look_at("<html>1").changed) == ["rates"]
    shelf.land()
    assert look_at("<html>2").changed == {}
    assert list(look_at(A, ETag='"1"').changed) == ["rates"]


def test_a_link_that_dies_or_returns_starts_one_run_which_records_since_when(shelf, server):
    shelf.site.configure(f'[reports.rates]\nurl = "{server.serve("/r", status=404)}"\n')
    assert list(watch.look(shelf.site.home).changed) == ["rates"]
    shelf.land("2026-03-01")
    assert watch.look(shelf.site.home).changed == {}
    assert shelf.site.rows("select path, kind, day(first_seen) from raw.unloaded") == [
        ("reports/rates (URL)", "link", 1)
    ]
    server.serve("/r", A)
    shelf.land("2026-03-02")
    assert shelf.site.rows("from raw.unloaded") == []


def test_a_short_retry_after_is_waited_for_and_a_long_one_leaves_the_server_alone(server, fetch):
    def busy_once(handler):
        server.serve("/r", A)
        handler.send_response(429)
        handler.send_header("Retry-After", "1")
        handler.end_headers()

    server.pages["/r"] = busy_once
    assert fetch(f"{server.url}/r") == A
    server.serve("/r", status=503, Retry_After="3600")
    for cause in ("status 503", "left alone"):
        with pytest.raises(UnreachableError, match=cause):
            fetch(f"{server.url}/r")
    assert len(server.requests) == 3
