"""An export's folder, as its readers and its owner meet it."""

import errno
import re
import shutil
from datetime import timedelta
from pathlib import Path

import duckdb
import pytest
from fsspec.implementations.local import LocalFileSystem

from sources import servers
from support import books
from support.exports import Folder, export, published
from waybill.core.errors import UsageError
from waybill.core.settings import parse_settings
from waybill.exporting import folder as folders

GUIDE = (Path(__file__).parents[2] / "docs" / "exports.md").read_text()
FACTS = 'tables = ["fct_shipments"]\n'


def files_in(folder):
    return {str(file.relative_to(folder.url)): file.stat().st_mtime_ns for file in Path(folder.url).rglob("*.*")}


@pytest.mark.long
@pytest.mark.slow
def test_a_moved_folder_is_read_as_the_guide_shows_and_has_the_statements(site, folder, tmp_path, monkeypatch):
    settings = f'[exports.share]\n{folder.section}tables = ["fct_shipments", "disputes", "statements"]'
    site.configure(settings)
    export(site.home, "share", "2026-03-04")
    first, written = folder.manifest(), files_in(folder)
    assert first["statements"] == [f"statements/drafts/statement-2026-03.{kind}" for kind in ("html", "xlsx")]
    assert export(site.home, "share", "2026-03-04").bytes_sent == 0
    assert files_in(folder) == written

    site.configure("")
    site.run("2026-04-10")
    books.resolve(site, "2026-04-10 02:00", 1)
    books.signoff(site, "2026-04-11", "2026-03")
    site.configure(settings)
    books.close(site, "2026-04-12", "2026-03")
    old, new = (set(manifest["tables"]["fct_shipments"]) for manifest in (first, folder.manifest()))
    assert sorted(re.search(r"\d+-\d+-(\d+)", path)[1] for path in old ^ new) == ["02", "02", "04"]
    assert old <= files_in(folder).keys()

    moved = Path(shutil.move(folder.url, tmp_path / "moved"))
    assert Folder(str(moved)).tables() == published(site.home, ["fct_shipments", "disputes"])
    monkeypatch.chdir(moved)
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], names := {})
    assert (len(names["shipments"]), names["shipments"].revenue.sum()) == (30, 301)
    totals = duckdb.connect().execute(re.search(r"```sql\n(set variable.*?)```", GUIDE, re.DOTALL)[1]).fetchall()
    assert totals == [("ACME", 301)]
    page = "statements/statement-2026-03.html"
    assert (moved / page).read_bytes() == (site.home.published / page).read_bytes()
    assert not list(moved.glob("statements/drafts/*2026-03*"))


def test_only_waybills_own_files_are_touched_and_lost_ones_come_back(site, folder, monkeypatch):
    root = Path(folder.url)
    mine = [root / name for name in ("notes.txt", "versions/mine.parquet", "statements/statement-2026-03.html")]
    for file in mine:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
    site.configure(f'[exports.share]\n{folder.section}tables = ["fct_shipments", "Versions"]')
    export(site.home, "share")
    lost, cut, _ = (root / path for path in folder.manifest()["tables"]["fct_shipments"])
    lost.unlink()
    cut.write_bytes(b"PAR1")
    site.configure(f"[exports.share]\n{folder.section}{FACTS}")
    assert export(site.home, "share").rows_sent == 20
    assert folder.tables() == published(site.home, ["fct_shipments"])
    assert len(list(root.glob("versions/*"))) == 2

    monkeypatch.setattr(folders, "KEPT_FOR_READERS", timedelta())
    export(site.home, "share")
    assert list(root.glob("versions/*")) == [mine[1]]
    assert {file.read_text() for file in mine} == {"mine"}

    shutil.rmtree(root)
    assert export(site.home, "share").rows_sent == 30
    with monkeypatch.context() as patch:
        patch.setattr(folders.Edition, "home_id", "0" * 12)
        assert "another home's export" in export(site.home, "share").problem
    (root / "manifest.json").write_text("{}")
    assert "manifest.json or _waybill.json that is not as Waybill writes it" in export(site.home, "share").problem
    assert (root / "manifest.json").read_text() == "{}"


def test_each_mistake_has_its_remedy(site, folder, monkeypatch):
    def problem(section):
        site.configure(f"[exports.share]\n{section}")
        return export(site.home, "share").problem

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert "Waybill reads or keeps" in problem('url = "inbox/events/out"')
    assert "needs the environment variable NO_SUCH_SHARE" in problem('url = "${NO_SUCH_SHARE}/waybill"')
    assert "Check its address" in problem('url = "s4://bucket"')
    assert "no folder that can be written" in problem('url = "http://127.0.0.1:1/share"')
    assert "Did you mean fct_shipments?" in problem(f'{folder.section}tables = ["fct_shipment"]')
    assert "event_fates is never exported" in problem(f'{folder.section}tables = ["event_fates"]')
    monkeypatch.setattr(LocalFileSystem, "put_file", full)
    assert problem(folder.section) == "the target is full. Make room in the target, or send less with `tables`."


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[exports.a]", "either `url`"),
        ('[exports.a]\nurl = "postgresql://me:s3cret@db/bi"', "as `database`"),
        ('[exports."../a"]\nurl = "x"', "can't name an export"),
        ('[exports.a]\nurl = "x"\n[exports.b]\nurl = "x/"', "the same place"),
    ],
)
def test_settings_that_cannot_work_are_refused(text, said):
    with pytest.raises(UsageError, match=said) as refusal:
        parse_settings(text, "waybill.toml")
    assert "s3cret" not in str(refusal.value)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [servers.Sftp, servers.Ftp])
def test_a_file_server_is_filled_once_it_has_the_right_login(site, kind, tmp_path, monkeypatch):
    server = kind(tmp_path / "server")
    server.is_writable = True
    with server:
        site.configure(f"[exports.share]\n{FACTS}{server.section('out/waybill')}")
        monkeypatch.setenv("PASSWORD", "wr0ng-s3cret")
        problem = export(site.home, "share").problem
        assert "Check the user and the password" in problem
        assert "wr0ng" not in problem
        monkeypatch.setenv("PASSWORD", servers.PASSWORD)
        assert export(site.home, "share").problem is None
        site.configure(site.home.settings_file.read_text().replace("fct_shipments", "versions"))
        assert export(site.home, "share").problem is None
    assert Folder(str(server.folder / "out/waybill")).tables() == published(site.home, ["versions"])
