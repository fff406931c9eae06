"""Which files become deliveries. None of this needs dbt."""

import gzip

import pytest

from reports.shelf import A, B
from waybill.core.errors import UsageError
from waybill.landing import store
from waybill.landing.withdrawals import set_withdrawn
from waybill.publishing.reports import keys
from waybill.warehouse.writer import open_writer

PAGE = "<!doctype html><title>Sign in</title>"


def test_bytes_are_skipped_only_when_equal_to_the_paths_latest(shelf, tmp_path):
    loaded = []
    for content in (A, A, B, A):
        shelf.put(content)
        loaded.append(shelf.land().loaded)
    assert loaded == [["reports/rates.csv"], [], ["reports/rates.csv"], ["reports/rates.csv"]]
    sha256 = shelf.site.value("select sha256 from raw.deliveries where feed = 'reports' and delivery_id = 2")
    store.fetch(shelf.site.home, sha256, "rates", tmp_path / "kept")
    assert (tmp_path / "kept").read_text() == B


def test_a_refused_file_is_one_delivery_that_is_tried_again_until_it_is_withdrawn(shelf):
    shelf.put(PAGE)
    shelf.put(A, "sound.csv")
    assert [shelf.land().refused for _ in range(2)] == [["reports/rates.csv"]] * 2
    assert shelf.deliveries() == [("reports/rates.csv", "refused"), ("reports/sound.csv", "loaded")]
    with open_writer(shelf.site.home, "test") as writer:
        set_withdrawn(writer, "reports/rates.csv", True)
    assert shelf.land().warnings == []


def test_a_refusal_ends_when_its_file_is_overwritten_or_removed(shelf):
    shelf.put(PAGE)
    removed = shelf.put(PAGE, "removed.csv")
    shelf.put(PAGE, "still.csv")
    shelf.land()
    shelf.put(A)
    removed.unlink()
    shelf.land()
    with shelf.site.private() as private:
        assert private.column("select path from raw.deliveries where refusal is not null and is_in_inbox") == [
            "reports/still.csv"
        ]


def test_a_report_is_named_by_its_path_without_the_ending(shelf):
    shelf.put(gzip.compress(A.encode()), "packed.csv.GZ")
    for file in ("2026.03 rates.tsv", "bare", "eu/rates.csv", "~$rates.xlsx", "rates.csv.part"):
        shelf.put(A, file)
    shelf.land()
    assert shelf.site.rows("select report_name from control.next_report_captures order by all") == [
        (name,) for name in ("2026.03 rates", "bare", "eu/rates", "packed")
    ]


def test_doubtful_setups_warn(shelf, server):
    shelf.site.configure(f'[reports.typo]\nkey = ["lane"]\n[reports.both]\nurl = "{server.serve("/r", A)}"\n')
    for file in ("both.csv", "twice.csv", "twice.txt"):
        shelf.put(B, file)
    landed = shelf.land()
    assert landed.loaded == ["reports/both (URL)", "reports/twice.csv", "reports/twice.txt"]
    assert [warning[:44] for warning in landed.warnings] == [
        "reports/both.csv is not read, because the re",
        "2 files in inbox/reports/ are the report twi",
        "The report typo is in waybill.toml, but has ",
    ]


def test_each_name_has_a_folder_of_its_own_under_published_reports(home):
    names = ["../up", "..", ".", "", "/etc", "a/b", "a%2Fb", "a\\b", "a\0", "100%", "é" * 200, "é" * 201]
    files = [keys.location(home.home, name, 1) for name in names]
    for file in files:
        file.parent.mkdir(parents=True)
    assert {file.resolve().parents[1] for file in files} == {home.home.published / "reports"}


@pytest.mark.parametrize("setting", ['url = "file:///secret"', "timeout_seconds = 0", "size_limit_mb = 1000"])
def test_a_bad_setting_is_named_without_its_value(home, setting):
    home.configure(f"[reports.rates]\n{setting}\n")
    with pytest.raises(UsageError, match=f"reports.rates.{setting.split()[0]}") as error:
        home.home.settings()
    assert "secret" not in str(error.value)
