"""One small home in which every cause and every fate occurs, for the tests of the commands that explain it."""

import hashlib
from decimal import Decimal

from typer.testing import CliRunner

from support.homes import carrier, delivered, event
from waybill.cli import app
from waybill.landing.withdrawals import set_withdrawn
from waybill.operations import pipeline

COSTS = "carrier_id,event_date,amount,shipment_id,invoice_id\n"
ODD_ID = 'it\'s {{ 1 }}, "odd"'


def a_week(site):
    """Three versions, then a pause with one delivery and one withdrawal waiting."""
    site.configure('timezone = "Europe/Berlin"\nstart_date = 2026-01-01\n')
    site.deliver(
        "carriers/first.csv", [carrier("ACME", "Acme", "2026-01-01", service_level="ground"), carrier("IDLE", "Idle")]
    )
    site.deliver(
        "events/acme/0301.csv",
        [
            delivered("S1", "2026-03-01 10:00", revenue=10, cost=6),
            event("S1", "picked_up", "2026-02-28 09:00"),
            delivered("S2", "2026-03-01 11:00", revenue=20, cost=12),
            delivered("S3", "2026-03-01 12:00", revenue=30, cost=18),
            delivered("S4", "2026-03-01 18:00", revenue=40, cost=24),
            delivered("S5", "2026-03-01 13:00", revenue=5, carrier=None),
            delivered(ODD_ID, "2026-02-28 13:00", revenue=1, carrier="BOLT"),
            event("S1", "scanned", "2026-03-01 09:00", revenue=1, currency="EURO"),
        ],
    )
    site.deliver("events/bolt/0301.csv", [delivered("B1", "2026-03-01 14:00", revenue=700, carrier="BOLT")])
    site.deliver("costs/first.csv", f"{COSTS}ACME,2026-03-01,4,S1,I1\nACME,2026-03-01,1,S1,I1\nACME,2026-03-01,9,,I1\n")
    site.deliver("events/broken.csv", "not,a,status,file\n1,2,3,4\n")
    site.run("2026-03-02")

    site.deliver("carriers/second.csv", [carrier("ACME", "Acme", start="2026-03-01 17:00", service_level="express")])
    site.deliver(
        "events/acme/0302.csv",
        [
            delivered("S1", "2026-03-01 10:00", revenue=Decimal("12.5"), cost=6),
            delivered("S2", "2026-03-01 23:30", revenue=20, cost=12),
            delivered("S3", "2026-03-01 12:00", is_void=True),
            delivered("L1", "2026-03-01 15:00", revenue=7, cost=3),
            event("S1", "picked_up", "2026-02-28 09:00"),
        ],
    )
    site.deliver("costs/second.csv", f"{COSTS}ACME,2026-03-01,6,S1,I1\nACME,2026-03-01,18,S3,I1\n")
    site.run("2026-03-03")

    with site.session("2026-03-04") as writer:
        set_withdrawn(writer, "events/bolt/0301.csv", True, by="ops", reason="wrong customer")
        pipeline.load(writer, land=False)

    site.pause("2026-03-05")
    site.deliver("carriers/third.csv", [carrier("BOLT", "Bolt")])
    site.deliver("events/acme/0305.csv", [delivered("S4", "2026-03-01 18:00", revenue=44, cost=24)])
    with site.session("2026-03-06") as writer:
        set_withdrawn(writer, "events/acme/0302.csv", True)
        assert pipeline.load(writer).outcome == "held"


def command(site, *words):
    """Run a command in this process, and return its output with each run of spaces as one."""
    result = CliRunner().invoke(app, [*map(str, words), "--home", str(site.root)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return "\n".join(" ".join(line.split()) for line in result.output.splitlines())


def contents(site):
    """Every file of a home but its locks."""
    files = (file for file in site.root.rglob("*") if file.is_file() and file.suffix != ".lock")
    return {file: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
