"""What makes a version, and what is kept of it."""

import csv
import io
from datetime import datetime

import pytest

from formats.files import public_data, workbook
from reports.shelf import A, B, Shelf
from support.homes import delivered
from waybill.cli.loads import run_job
from waybill.core.errors import UsageError, WaybillError
from waybill.landing import deliveries
from waybill.landing.formats import Table
from waybill.landing.withdrawals import set_withdrawn
from waybill.operations import pipeline
from waybill.operations.summary import summarize
from waybill.publishing.reports import diff
from waybill.transform import dbt_runner

pytestmark = pytest.mark.slow

ODD_NAME = 'it\'s "{{ 1 }}" [a]*?; 100%'
ODD = 'a\'b,"x""y",{{ this }},../up,fingerprint,,a\'b\n\'); drop --,"1\n2",{% raw %},"é,\n",=1+1,\\,007\n'


def parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def two_nights(site):
    """Each report shows one kind of change, so that two calls of dbt serve them all."""
    shelf = Shelf(site)
    site.configure('[reports.keyed]\nkey = ["To", "from"]\n[reports.renamed]\nkey = ["lane"]\n')
    changes = {
        "edited": ("a,b,c\n1,4,7\n2,5,8\n3,6,9\n", "a,b,c\n999,4,7\n2,5,8\n3,6,9\n"),
        "shorter": (A, "lane,rate\nB,2\n"),
        "wider": (A, "lane,rate,note\nA,1,\nB,2,\n"),
        "renamed": (A, "route,rate\nA,1\nB,2\n"),
        "repeats": ("k\na\nb\nb\n", "k\na\nc\nc\n"),
        "shifted": ("x,y\nA-,B\n", "x,y\nA,-B\n"),
        "reordered": (A, "lane;rate\r\nB;2\r\nA;1".encode("utf-16")),
        "emptied": (A, "lane,rate\n"),
        "ragged": ("a,b\n1\n1,2\n1,2,3\n4,5\n",) * 2,
        "keyed": ("from,rate,to\nX,1,Y\nZ,2\nX,1,Y\n",) * 2,
        ODD_NAME: (ODD,) * 2,
        "eu/rates": (A,) * 2,
    }
    for night, now in enumerate(("2026-03-01", "2026-03-02")):
        for name, contents in changes.items():
            shelf.put(contents[night], f"{name}.csv")
        shelf.put(workbook(Rates=[["lane", "rate"], ["A", "1"], ["B", "2"]]), "book.xlsx")
        shelf.capture(now)


@pytest.fixture(scope="module")
def kept(prepared, tmp_path_factory):
    return Shelf(prepared(two_nights, tmp_path_factory.mktemp("kept")))


@pytest.fixture
def mine(prepared, tmp_path):
    return Shelf(prepared(two_nights, tmp_path))


def test_one_changed_value_closes_three_snapshot_rows_and_opens_three(kept):
    first, second = datetime(2026, 3, 1, 1), datetime(2026, 3, 2, 1)
    with kept.site.private() as private:
        assert private.rows(
            "select dbt_valid_from, dbt_valid_to, count(*) from analytics.snap_reports "
            "where report_name = 'edited' group by all order by all"
        ) == [(first, second, 3), (second, None, 3)]


def test_other_rows_or_columns_make_a_version_and_other_bytes_do_not(kept):
    counts = dict(kept.site.rows("select report_name, count(distinct fingerprint) from report_versions group by all"))
    changed = {"edited", "shorter", "wider", "renamed", "repeats", "shifted"}
    assert {name for name, _, _ in kept.versions()} > changed | {"reordered", "emptied"}
    assert {name for name, number, _ in kept.versions() if number == 2} == changed
    assert {name for name, count in counts.items() if count == 2} == changed


def test_a_fingerprint_depends_on_the_table_alone_and_never_changes(kept):
    assert kept.site.rows(
        "select distinct fingerprint from report_versions where report_name in ('book', 'eu/rates', 'reordered')"
    ) == [("197e1bdf8896c5f4cfab974e1d0ba8ab",)]


def test_a_removed_row_is_gone_from_the_latest_version_only(kept):
    assert (kept.show("shorter"), kept.show("shorter", "--report-version", 1)) == ("lane,rate\nB,2\n", A)


def test_old_versions_keep_their_columns_when_one_is_added(kept):
    assert (kept.show("wider", "--report-version", 1), kept.show("wider")) == (A, "lane,rate,note\nA,1,\nB,2,\n")


def test_short_and_long_rows_come_back_in_their_order(kept):
    assert kept.show("ragged") == "a,b\n1\n1,2\n1,2,3\n4,5\n"


def test_odd_names_and_cells_stay_text(kept):
    assert kept.show(ODD_NAME) == ODD
    assert kept.downstream()[f"{ODD_NAME}/1.csv"] == "a'b\n'); drop --\n"


def test_at_gives_the_version_in_force(kept):
    assert kept.show("shorter", "--at", "2026-03-02T01:59:59+01:00") == A
    assert kept.show("shorter", "--at", "2026-03-02T01:00") == "lane,rate\nB,2\n"


@pytest.mark.parametrize(
    ("words", "error", "message"),
    [
        (["show", "../edited"], WaybillError, "No report named ../edited .* The reports are book, edited"),
        (["show", "edited", "--report-version", 0], WaybillError, "no version 0. Its latest is version 2"),
        (["show", "edited", "--at", "2026-02-01"], WaybillError, "first was captured at 2026-03-01 01:00"),
        (["show", "edited", "--at", "noon"], UsageError, '--at "noon" is not a time'),
        (["show", "edited", "--at", "2026-03-02", "--report-version", 1], UsageError, "not both"),
        (["diff", "edited", 1, 3], WaybillError, "no version 3"),
    ],
)
def test_asking_for_what_is_not_there_says_what_is(kept, words, error, message):
    with pytest.raises(error, match=message):
        kept.command(*words)


def test_diff_lists_rows_removed_and_added(kept):
    assert kept.command("diff", "edited", 1, 2).stdout == "change,a,b,c\nremoved,1,4,7\nadded,999,4,7\n"
    assert kept.command("diff", "repeats", 2, 1).stdout == "change,k\nremoved,c\nremoved,c\nadded,b\nadded,b\n"
    wider = kept.command("diff", "wider", 1, 2)
    assert (wider.stdout, wider.stderr) == (
        "change,lane,rate,note\n",
        "1 column added: note.\n0 rows removed, 0 added.\n",
    )


def test_diff_matches_columns_by_name_and_hides_no_cell():
    old = Table(["k", "v", "v", "gone"], [["a", "1", "2", ""], ["b", "1", "2", "x"], ["c", "1", "2", "", "extra"]])
    found = diff.compare(old, Table(["v", "v", "k"], [["1", "2", "a"], ["1", "2", "b"]]))
    assert (found.columns, found.added) == (["v", "v", "k", "gone"], [("1", "2", "b", "")])
    assert found.removed == [("1", "2", "b", "x"), ("1", "2", "c", "", "extra")]


def test_each_version_has_one_downstream_file_with_its_keys(kept):
    files = kept.downstream()
    assert len(files) == len(kept.versions())
    assert (files["edited/1.csv"], files["edited/2.csv"]) == ("a\n1\n2\n3\n", "a\n999\n2\n3\n")
    assert files["keyed/1.csv"] == "to,from\nY,X\n,Z\nY,X\n"
    assert files["eu%2Frates/1.csv"] == "lane\nA\nB\n"


def test_a_lost_downstream_file_is_written_again_and_a_missing_key_warns(mine, caplog):
    (mine.site.home.published / "reports/renamed/2.csv").unlink()
    mine.capture()
    assert mine.downstream()["renamed/2.csv"] == "route\nA\nB\n"
    assert "Version 2 of the report renamed has no column lane, so its downstream file has route" in caplog.text


def test_nothing_calls_dbt_or_rewrites_a_file_when_no_report_changed(mine, monkeypatch):
    def stamps():
        return {file: file.stat().st_mtime_ns for file in mine.site.home.published.glob("report*/**/*.*")}

    before = stamps()
    monkeypatch.delattr(dbt_runner, "build")
    mine.put("lane,rate\nB,2\nA,1\n", "eu/rates.csv")
    (mine.site.home.inbox / "reports/edited.csv").unlink()
    assert mine.capture() == []
    assert stamps() == before != {}


def test_a_report_read_between_clearing_and_refilling_warns_and_makes_no_version(mine, caplog):
    before = mine.versions()
    mine.put("", "shorter.csv")
    mine.capture()
    assert "The report shorter is empty" in caplog.text
    assert "The report emptied is empty" in caplog.text
    mine.put("lane,rate\nB,2\n", "shorter.csv")
    mine.capture()
    assert (mine.versions(), mine.show("emptied")) == (before, A)


def test_a_withdrawal_brings_back_the_content_before_as_the_next_version_though_the_snapshot_is_lost(mine):
    with mine.site.private() as private:
        private.execute("drop table analytics.snap_reports")
    wrong = mine.site.value("select max(delivery_id) from deliveries where path = 'reports/shorter.csv'")
    with mine.site.session() as writer:
        set_withdrawn(writer, str(wrong), True)
    assert mine.capture() == ["Captured version 3 of the report shorter: 2 rows."]
    assert mine.show("shorter") == A


def test_reports_are_captured_while_publication_is_held(shelf):
    shelf.site.pause("2026-03-02")
    shelf.site.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00")])
    shelf.put(B)
    shelf.put("<html>Sign in</html>", "page.csv")
    run = shelf.site.cli("run", "--now", "2026-03-02T02:00", expect=3)
    assert "Captured version 1 of the report rates: 2 rows." in run.stdout
    assert "Refused 1 file: reports/page.csv." in run.stdout
    assert (shelf.site.version, shelf.show(), shelf.downstream()) == (0, B, {"rates/1.csv": "lane\nA\nC\n"})


def test_reports_are_captured_when_the_shipment_load_fails(shelf, monkeypatch):
    def fail(writer, feed, names=None, land=deliveries.land):
        if feed != "reports":
            raise WaybillError("the disk is full")
        return land(writer, feed, names)

    monkeypatch.setattr("waybill.landing.deliveries.land", fail)
    shelf.put(A)
    summary = run_job(shelf.site.home, "run", None, job="nightly_load")
    assert (summary.problem, list(shelf.downstream())) == ("The run failed: the disk is full", ["rates/1.csv"])


def test_a_refused_report_gives_exit_status_4_and_leaves_its_last_version(mine):
    mine.put("<html>Sign in</html>", "shorter.csv")
    with mine.site.session() as writer:
        pipeline.load(writer)
        assert summarize(writer, has_landed=True).exit_status == 4
    assert mine.show("shorter") == "lane,rate\nB,2\n"


def test_nine_real_files_make_eight_versions_with_seven_fingerprints(shelf):
    files = sorted(public_data("report_versions").iterdir())
    for day, file in enumerate(files, 1):
        shelf.put(file.read_bytes(), "sp500.csv")
        shelf.capture(f"2026-03-{day:02}")
    assert shelf.site.rows("select count(*), count(distinct fingerprint) from report_versions") == [(8, 7)]
    del files[2]  # It has the rows of the one before.
    for number, file in enumerate(files, 1):
        assert parsed(shelf.show("sp500", "--report-version", number)) == parsed(file.read_text(encoding="utf-8"))
    assert [row[0] for row in parsed(shelf.command("diff", "sp500", 7, 8).stdout)] == ["change", "removed"]
    assert len(shelf.downstream()) == 8
