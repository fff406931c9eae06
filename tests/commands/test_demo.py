import pytest

from support.homes import Site
from waybill.core.home import Home


@pytest.mark.slow
def test_the_demo_tells_the_whole_story(tmp_path, parsed_project):
    site = Site(Home(tmp_path / "demo"))
    told = site.cli("demo").stdout

    assert "Landed nothing new." in told
    assert (site.version, site.rows("from questions")) == (8, [])
    assert {"new", "late", "correction", "void", "carrier_change"} == {
        row[0] for row in site.rows("select cause from changes")
    }
    assert site.rows("select distinct kind from breaks where status = 'resolved' order by all") == [
        ("cost",),
        ("restatement",),
    ]
    [(parcel, kind)] = site.rows("select shipment_id, kind from disputes")
    assert (parcel in told, kind) == (True, "duplicate")
    assert site.rows("select period from periods where status = 'closed'") == [("2026-02",)]
    assert site.value("select count(*) from ledger where is_adjustment and period = '2026-03'") > 0
    assert site.value("select sum(variance) from accruals where period = '2026-03'") < 0
    assert site.value("select count(*) = count(promised_date) from fct_shipments")
    assert site.value("select count(*) from on_time") > 0
    assert sorted(file.suffix for file in (site.root / "statements").iterdir()) == [".html", ".xlsx"]
    assert "in use" in site.cli("demo", expect=1).stderr
