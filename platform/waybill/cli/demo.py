"""`waybill demo`: a week around a month end, played with the real commands on generated files."""

import shutil
from datetime import date, datetime, timedelta

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption
from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.core.wording import command
from waybill.warehouse.reader import read_published

_BREAKS = "select kind, event_date, carrier_id, difference, owner from breaks where status = 'open'"
_LEDGER = "select period, is_adjustment, sum(revenue) as revenue from ledger group by all order by all"


def demo(context: typer.Context, folder: HomeOption = None) -> None:
    """Fill a new home from generated files over several nights, and show what happened."""
    from waybill.trials.synthetic.nights import LateBatch, Network, OverbilledInvoice

    home = Home.locate(folder)
    _require_unused(home)
    home.create()
    network = Network(
        parcels_per_day=2_000,
        carriers=8,
        first_day=date(2026, 2, 26),
        resend_every=0,
        billing_days_behind=3,
        faults=(LateBatch(night=2), OverbilledInvoice(night=4)),
    )

    def type_in(*words: object, now: datetime | None = None) -> None:
        console.say(f"$ {command(*words)}")
        options = ["--home", str(home.root), *(["--now", now.isoformat()] if now else [])]
        if status := context.find_root().command.main([*map(str, words), *options], standalone_mode=False):
            raise typer.Exit(status)

    def night(number: int, story: str) -> None:
        _heading(f"{network.clock(number):%Y-%m-%d %H:%M}. {story}")
        network.write_night(home.inbox, number)
        type_in("run", now=network.clock(number))

    night(0, "The first night. One carrier has no master record yet, and is inferred.")

    _heading("A carrier sends the same file under another name, and the load is run again. Nothing doubles.")
    first_file = home.inbox / "events" / f"{network.day(0)}.csv"
    shutil.copy(first_file, first_file.with_stem(f"{first_file.stem}_resent"))
    type_in("run", now=network.clock(0) + timedelta(hours=8))

    night(1, "Late rows and corrections for yesterday come with each day's events.")
    night(2, "The largest carrier finds 40% of 26 February in a stuck queue. The missing record arrives.")
    _heading("The day's revenue has moved. Why?")
    type_in("explain", network.day(0), "--carrier", network.fleet[0].carrier_id, "--since", 2, "--limit", 1)
    night(3, "A carrier is renamed as of yesterday noon, which re-keys just the facts since. Invoices begin.")
    night(4, "One invoice is too high.")
    night(5, "An ordinary night.")
    night(6, "Day 5: finance closes February.")

    morning = network.clock(6) + timedelta(hours=8)
    _heading("A month can't be signed off while it has open breaks.")
    type_in("sql", _BREAKS)
    type_in("resolve", "--month", "2026-02", "--by", "controller", "--reason", "agreed with the carrier", now=morning)
    type_in("signoff", "2026-02", "--by", "controller", now=morning)
    type_in("close", "2026-02", "--by", "director", now=morning)

    night(7, "More February rows arrive. February stays as it closed, and they are booked to March.")
    type_in("sql", _LEDGER)
    type_in("statement", "2026-02", "--out", home.root / "statements")

    _heading("Next, look around:")
    console.say(*(f"  {command(*words, '--home', home.root)}" for words in (["status"], ["verify"], ["ui"])))


def _heading(text: str) -> None:
    console.say("")
    typer.secho(text, bold=True)


def _require_unused(home: Home) -> None:
    """Generated rows must never mix with real ones."""
    is_used = any(path.is_file() for path in home.inbox.rglob("*")) or home.settings() != Settings()
    if home.catalog.exists():
        with read_published(home) as reader:
            is_used = is_used or reader.value("select count(clock) from history.runs")
    if is_used:
        raise WaybillError(f"{home.root} is in use, and the demo needs a new home. Name a new folder with --home.")
