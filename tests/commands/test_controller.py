"""The controller's month in Dagster's jobs."""

import pytest

from support.homes import delivered
from support.ui import failure

pytestmark = pytest.mark.slow


def test_an_overcharge_goes_from_the_draft_statement_through_its_claim_to_its_credit(home, open_ui):
    header = "invoice_id,carrier_id,event_date,shipment_id,amount\n"
    home.deliver(
        "costs/a.csv", f"{header}I-1,ACME,2026-03-14,A,26\nI-1,ACME,2026-03-14,B,23\nCN-1,ACME,2026-04-02,,-6\n"
    )
    home.night("2026-04-03", [delivered(name, "2026-03-10 10:00", revenue=30, cost=20) for name in "AB"])
    ui = open_ui(home)

    assert ui.act("draft_statement", month="2026-03").success
    assert ui.links("statement").keys() == {"statement-2026-03.html", "statement-2026-03.xlsx"}
    assert "`resolve`" in failure(ui.act("signoff", month="2026-03", by="ana"))

    assert ui.act("claim", carrier="ACME", by="ana").success
    assert [name.startswith("claim-1-ACME-") for name in ui.links("claims")] == [True]
    assert ui.act("apply_credit", invoice="CN-1", shipment_ids=["A"], by="ana").success
    assert ui.act("write_off", shipment_ids=["B"], by="ana", reason="agreed").success
    assert home.rows("select shipment_id, credited, status from claims order by 1") == [
        ("A", 6, "credited"),
        ("B", 0, "written_off"),
    ]

    assert ui.act("resolve", month="2026-03", by="ana", reason="claimed").success
    assert ui.act("signoff", month="2026-03", by="ana").success
    assert ui.act("close", month="2026-03", by="ben").success
    assert ui.act("journal_file", month="2026-03", format="xero").success
    assert ui.links("statement").keys() == {"journal-2026-03.csv"}
