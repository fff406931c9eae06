"""No setting rewrites a published version."""

import pytest

from support.storage import shrink
from waybill.evidence.verification import verify
from waybill.operations.copies import write_catalog

EVENTS = "shipment_id,event_type,event_timestamp,carrier_id,revenue,zone\n"
SHOWN = (
    "select tier from dim_carrier where carrier_id is not null order by carrier_id",
    "select zone from fct_shipments where shipment_id < 'S3' order by shipment_id",
    "select zone from shipment_changes where version = 1 order by shipment_id",
)
AS_PUBLISHED = [[("gold",), ("007",)], [("north",), ("02",)], [("north",), ("02",)]]
COSTS = "select memo from invoice_lines"


def declare(site, kind):
    names = {"carriers": "tier", "events": "zone", "costs": "memo"} if kind else {}
    site.configure("".join(f'[columns.{feed}]\n{name} = "{kind}"\n' for feed, name in names.items()))


def shown(site, version=None):
    return [site.rows(query, version=version) for query in SHOWN]


@pytest.mark.long
@pytest.mark.slow
def test_columns_may_be_retyped_and_dropped_and_every_version_keeps_its_values(home, monkeypatch):
    shrink(monkeypatch)
    declare(home, "text")
    home.deliver("carriers/a.csv", "carrier_id,carrier_name,tier\nACME,Acme,gold\nBOLT,Bolt,007\n")
    home.deliver("costs/a.csv", "carrier_id,event_date,amount,invoice_id,memo\nACME,2026-03-01,1,I1,fuel\n")
    home.deliver(
        "events/a.csv", f"{EVENTS}S1,delivered,2026-03-01 10:00,ACME,1,north\nS2,delivered,2026-03-01 10:00,BOLT,1,02\n"
    )
    home.run("2026-03-09")
    assert shown(home) == AS_PUBLISHED

    # This night corrects a row and compacts its day, while neither can be read as it was published.
    declare(home, "integer")
    home.deliver(
        "events/b.csv", f"{EVENTS}S2,delivered,2026-03-01 10:00,BOLT,2,2\nS3,delivered,2026-03-01 11:00,ACME,1,3\n"
    )
    home.run("2026-03-10")
    as_integers = shown(home)
    assert as_integers[:2] == [[(None,), (7,)], [(None,), (2,)]]
    assert shown(home, 1) == AS_PUBLISHED

    declare(home, None)
    write_catalog(home.home, "init")
    assert (shown(home, 1), shown(home, 2)) == (AS_PUBLISHED, as_integers)

    declare(home, "text")
    write_catalog(home.home, "init")
    assert verify(home.home).findings.faults == []
    home.run("2026-03-11")
    assert (shown(home, 1), shown(home, 2)) == (AS_PUBLISHED, as_integers)
    assert shown(home)[:2] == [[("gold",), ("007",)], [("north",), ("2",)]]
    assert home.rows(COSTS) == [("fuel",)]
    findings = verify(home.home).findings
    assert findings.faults == []
    assert "dim_carrier, 3 rows: equal to a fresh computation" in findings.passed
