"""`waybill demo`."""

from datetime import date

from waybill.cli import console
from waybill.cli.loads import run_job
from waybill.cli.options import HomeOption
from waybill.home import Home


def demo(folder: HomeOption = None) -> None:
    """Fill a new home from generated files over several nights, and show what happened."""
    from waybill.synthetic.nights import Network

    home = Home.locate(folder).create()
    network = Network(parcels_per_day=2000, carriers=8, first_day=date(2026, 2, 26))
    for night in range(4):
        network.write_night(home.inbox, night)
        console.say(*run_job(home, "demo", network.clock(night), job="nightly_load").lines)
