"""A run that dies at any step loses no version and makes none twice."""

import shutil

import pytest

from reports.shelf import A, B, Shelf
from support.homes import Site
from waybill.core.home import Home
from waybill.operations import pipeline
from waybill.publishing.reports import keys, versions, watch
from waybill.transform import builds


def version_a(site):
    Shelf(site).put(A)
    Shelf(site).capture("2026-03-01")


class Killed(BaseException):
    """Like a kill, it gives the run no chance to record its failure or to write the catalog."""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "step"),
    [(builds, "build"), (versions, "_publish"), (keys, "move_into_place")],
    ids=["before the snapshot", "after the snapshot", "within the downstream file"],
)
def test_a_version_survives_though_its_run_died_and_its_file_was_overwritten(prepared, tmp_path, module, step):
    def die(*_, **__):
        raise Killed

    shelf = Shelf(prepared(version_a, tmp_path))
    shelf.put(B)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(module, step, die)
        patch.setattr(pipeline, "finish", die)
        shelf.capture("2026-03-02")
    assert list(watch.look(shelf.site.home).changed) == ["rates"]

    shelf.put(A)
    shelf.capture("2026-03-03")
    moved = Shelf(Site(Home(shutil.move(shelf.site.root, tmp_path / "moved [1]"))))
    assert [moved.show("rates", "--at", f"2026-03-0{day}T01:00") for day in (1, 2, 3)] == [A, B, A]
    assert moved.downstream() == {
        "rates/1.csv": "lane\nA\nB\n",
        "rates/2.csv": "lane\nA\nC\n",
        "rates/3.csv": "lane\nA\nB\n",
    }
    assert watch.look(moved.site.home) == watch.Outlook()
