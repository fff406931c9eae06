"""The demo's story: a week around a month end, played with the real commands on generated files."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from waybill.core.errors import WaybillError
from waybill.core.home import Home
from waybill.core.settings import Settings
from waybill.trials.synthetic.nights import DuplicateBill, LateBatch, Network, VolumeDiscount
from waybill.warehouse.reader import read_published

_NETWORK = Network(
    parcels_per_day=2_000,
    carriers=8,
    first_day=date(2026, 2, 26),
    resend_every=0,
    billing_days_behind=5,
    promised_dates=True,
    faults=(LateBatch(night=2), DuplicateBill(night=5), VolumeDiscount(night=7)),
)
_DISPUTES = "select carrier_id, shipment_id, kind, expected, billed, invoice_ids from disputes"
_BREAKS = "select kind, event_date, carrier_id, difference, owner from breaks where status = 'open'"
_LEDGER = "select period, is_adjustment, sum(revenue) as revenue from ledger group by all order by all"
_ACCRUALS = f"select * from accruals where carrier_id = '{_NETWORK.fleet[0].carrier_id}'"


@dataclass(frozen=True)
class Command:
    words: tuple[object, ...]
    now: datetime | None


def _type_in(*words: object, now: datetime | None = None) -> Command:
    return Command(words, now)


def story(home: Home) -> Iterator[str | Command]:
    """Headings, and the commands to run. The inbox fills as it goes, so run each before taking the next."""
    _prepare(home)

    def night(number: int, heading: str) -> Iterator[str | Command]:
        yield f"{_NETWORK.clock(number):%Y-%m-%d %H:%M}. {heading}"
        _NETWORK.write_night(home.inbox, number)
        yield _type_in("run", now=_NETWORK.clock(number))

    yield from night(0, "The first night. One carrier has no master record yet, and is inferred.")
    yield "A carrier sends the same file under another name, and the load is run again. Nothing doubles."
    first_file = home.inbox / "events" / f"{_NETWORK.day(0)}.csv"
    shutil.copy(first_file, first_file.with_stem(f"{first_file.stem}_resent"))
    yield _type_in("run", now=_NETWORK.clock(0) + timedelta(hours=8))

    yield from night(1, "Late rows and corrections for yesterday come with each day's events.")
    yield from night(2, "The largest carrier finds 40% of 26 February in a stuck queue. The missing record arrives.")
    yield "The day's revenue has moved. Why?"
    yield _type_in("explain", _NETWORK.day(0), "--carrier", _NETWORK.fleet[0].carrier_id, "--since", 2, "--limit", 1)
    yield from night(3, "A carrier is renamed as of yesterday noon, which re-keys just the facts since.")
    yield from night(4, "An ordinary night.")
    yield "This home declares a column, promised_date, and has a model of its own in project/."
    yield _type_in("sql", "select * from on_time limit 3")
    yield from night(5, "Invoices begin, each dated in its carrier's own way. One parcel is billed twice.")
    yield _type_in("sql", _DISPUTES)
    yield from night(6, "Day 5: finance closes February. Its last day has not been billed yet.")

    morning = _NETWORK.clock(6) + timedelta(hours=8)
    yield "A month can't be signed off while it has open breaks."
    yield _type_in("sql", _BREAKS)
    yield _type_in("resolve", "--month", "2026-02", "--by", "controller", "--reason", "with the carrier", now=morning)
    yield _type_in("signoff", "2026-02", "--by", "controller", now=morning)
    yield _type_in("close", "2026-02", "--by", "director", now=morning)

    yield from night(7, "More February rows arrive. February stays as it closed, and they are booked to March.")
    yield _type_in("sql", _LEDGER)
    yield "28 February has been billed too, at a discount. March trues the accrual up."
    yield _type_in("sql", _ACCRUALS)
    yield _type_in("statement", "2026-02", "--out", home.root / "statements")
    yield _type_in("journal", "2026-02", "--out", home.root / "journal-2026-02.csv")


def _prepare(home: Home) -> None:
    """Generated rows must never mix with real ones."""
    project = home.root / "project"
    is_used = any(path.is_file() for folder in (home.inbox, project) for path in folder.rglob("*"))
    is_used = is_used or home.settings() != Settings()
    if home.catalog.exists():
        with read_published(home) as reader:
            is_used = is_used or reader.value("select count(clock) from control.runs")
    if is_used:
        raise WaybillError(f"{home.root} is in use, and the demo needs a new home. Name a new folder with --home.")
    home.create()
    with home.settings_file.open("a", encoding="utf-8") as settings:
        settings.write('\n[columns.events]\npromised_date = "date"\n')
    own = Path(__file__).parent / "demo_project"
    shutil.copytree(own, project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
