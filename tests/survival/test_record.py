"""raw/ and published/ are the record: nothing that happens to private/, or to the clock, loses or changes it."""

import shutil
from collections import Counter
from datetime import timedelta
from functools import partial

import pytest

from support.evidence import command, contents
from support.homes import carrier, delivered
from support.killing import until_killed
from support.storage import shrink
from waybill import finance
from waybill.core import clock
from waybill.core.errors import WaybillError
from waybill.operations.recovery import recover
from waybill.warehouse.reader import read_published

pytestmark = pytest.mark.slow

FACTS = "select shipment_id, revenue from fct_shipments order by all"


def a_close_and_a_withdrawal(site):
    """The working state from before them is kept in older/."""
    site.deliver("reports/rates.csv", "lane,rate\nA,1\n")
    site.deliver("costs/a.csv", "carrier_id,event_date,amount,shipment_id,invoice_id\nACME,2026-01-30,8.5,S1,I1\n")
    site.deliver("events/wrong.csv", [delivered("W1", "2026-01-31 10:00", revenue=1, carrier="BOLT")])
    events = [delivered(f"S{number}", "2026-01-30 10:00", revenue=100, cost=8) for number in range(1, 5)]
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch)
        site.night("2026-02-03", events, [carrier("ACME", "Acme")])
        shutil.copytree(site.home.private, site.root / "older")
        with site.session("2026-02-05") as writer:
            finance.signoff(writer, "2026-01", "preparer")
            finance.close(writer, "2026-01", "approver")
        site.withdraw("2026-02-06", "events/wrong.csv")


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(a_close_and_a_withdrawal, tmp_path)


def every_table(site):
    with read_published(site.home) as reader:
        names = reader.column("show tables")
        assert {"ledger", "actions", "disputes", "report_versions"} <= set(names)
        return {name: Counter(map(str, reader.rows(f"from {name}"))) for name in names}


def the_record(site):
    return {file: digest for file, digest in contents(site).items() if "private" not in file.parts}


def lose(site):
    shutil.rmtree(site.home.private)


def damage(site):
    content = site.home.warehouse.read_bytes()
    site.home.warehouse.write_bytes(content[:16_384] + bytes(len(content) - 16_384))


def roll_back(site):
    lose(site)
    shutil.copytree(site.root / "older", site.home.private)


@pytest.mark.parametrize(("mishap", "state"), [(lose, "is missing"), (damage, "is damaged"), (roll_back, "is older")])
def test_every_writer_refuses_bad_working_state_and_recover_rebuilds_it(site, mishap, state):
    tables, record = every_table(site), the_record(site)
    mishap(site)
    for write in (site.run, site.pause):
        with pytest.raises(WaybillError, match=f"{state}.* nothing was changed. Run `waybill recover"):
            write("2026-02-07")
    assert the_record(site) == record
    assert "waybill recover" in command(site, "status")

    assert "rebuilt from the record" in command(site, "recover")
    assert every_table(site) == tables
    assert the_record(site).items() - record.items() == {
        (file, contents(site)[file]) for file in (site.home.catalog, site.home.record)
    }

    if mishap is roll_back:
        site.night("2026-02-07", [delivered("S1", "2026-01-30 10:00", revenue=101, cost=8)])
        assert site.rows(FACTS) == [("S1", 101), ("S2", 100), ("S3", 100), ("S4", 100)]
        assert site.rows("select period, sum(revenue) from ledger group by 1 order by 1") == [
            ("2026-01", 401),
            ("2026-02", 0),
        ]
        assert site.rows("select shipment_id, difference from disputes") == [("S1", 0.5)]
        assert site.value("select count(*) from report_versions") == 1


def test_a_truncated_file_makes_readers_unsafe_until_it_is_made_again_or_put_back(site):
    facts = site.rows(FACTS)
    day, logged = next(site.home.published.glob("days/*/*")), min(site.home.published.glob("changes/*"))
    content = logged.read_bytes()
    for file in (day, logged):
        file.write_bytes(file.read_bytes()[:-9])
    shown = command(site, "status")
    assert "not safe" in shown.lower()
    assert day.name in shown
    with pytest.raises(WaybillError, match=f"{logged.name} can't be made again.* from a backup"):
        recover(site.home)

    logged.write_bytes(content)
    recover(site.home)
    assert site.rows(FACTS) == facts
    assert "not safe" not in command(site, "status").lower()


def test_a_night_with_the_clock_a_year_ahead_is_refused_after_and_has_a_way_back(site, monkeypatch):
    today = clock.real_now()
    with monkeypatch.context() as patch:
        patch.setattr(clock, "real_now", lambda: today + timedelta(days=365))
        site.deliver("events/ahead.csv", [delivered("S5", "2026-02-06 10:00", revenue=5)])
        site.run()
    site.deliver("events/later.csv", [delivered("S5", "2026-02-06 10:00", revenue=6)])
    with pytest.raises(WaybillError, match=r"nothing was changed.* `waybill recover --clock`"):
        site.run()

    assert "back to now" in command(site, "recover", "--clock")
    site.run()

    assert site.rows(FACTS)[-1] == ("S5", 6), "the row from the future must not outrank its correction"
    assert site.value("select max(published_at) from versions") <= clock.real_now()
    assert site.value("select count(*) from actions where action = 'recover'") == 1


@pytest.mark.long
def test_recover_may_be_killed_anywhere(site, tmp_path):
    tables, deaths = every_table(site), tmp_path / "deaths"
    roll_back(site)
    deaths.touch()
    while until_killed(partial(recover, site.home), deaths):
        assert every_table(site) == tables
    assert every_table(site) == tables
    assert "_rebuild" in deaths.read_text()
    assert site.run("2026-02-07").outcome == "unchanged"
