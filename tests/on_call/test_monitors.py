"""Each monitor passes on good rows and fails on bad ones. To save loads, one night plants several unrelated faults."""

from datetime import date

import pytest
import typer

from support.homes import delivered, event
from support.on_call import CARRIERS, day_of, eight_good_days, failures, measured
from waybill.cli import app
from waybill.core.checks import DBT_PROJECT, declarations
from waybill.core.errors import UsageError
from waybill.core.settings.checks import Checks

NINTH, EIGHTH = date(2026, 3, 9), date(2026, 3, 8)


def where(site, check):
    return {(day, carrier_id) for day, carrier_id, _ in failures(site).get(check, [])}


def test_every_monitor_passes_at_its_threshold(site):
    assert failures(site) == {}
    site.deliver("events/acme.csv", day_of(9, "ACME", 90) + day_of(7, "ACME", 10, start=100))
    site.deliver("events/bolt.csv", day_of(9, "BOLT", 95) + day_of(9, "BOLT", 5))
    site.deliver("events/crow.csv", [*day_of(9, "CROW", 99, scale=100), event("X", "", "2026-03-09 12:00")])
    site.deliver("events/dart.csv", day_of(9, "DART", scale=9))

    assert site.run("2026-03-10").outcome == "published"

    assert failures(site) == {}
    ran = {name for (name,) in site.rows("select check_name from check_results")}
    assert Checks.model_fields.keys() - ran == {"missing_rates", "unrated_parcels"}, (
        "it has no tariff or other currency"
    )
    assert measured(site, "late_events") == [0.1]
    assert measured(site, "duplicate_rate") == [0.05]
    assert measured(site, "quarantine_rate") == [0.01]
    assert max(measured(site, "amount_variance")) == 9


def a_night_just_past_each_threshold(site):
    eight_good_days(site)
    site.deliver("events/acme.csv", day_of(9, "ACME", 89) + day_of(7, "ACME", 11, start=100))
    site.deliver("events/bolt.csv", day_of(9, "BOLT", 94) + day_of(9, "BOLT", 3) + day_of(8, "BOLT", 3))
    site.deliver("events/crow.csv", [*day_of(9, "CROW", 98), event("X", "", "2026-03-09 12:00")])
    site.deliver("events/others.csv", day_of(9, "NEWCO", 1) + day_of(9, None, 2) + day_of(3, "ACME", 2)[1:])
    site.deliver("events/padding.csv", day_of(9, "CROW", 30, start=100))
    site.run("2026-03-10")


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("late_events", [(date(2026, 3, 7), "ACME", "11 of 100 rows came late")]),
        (
            "duplicate_rate",
            [
                (date(2026, 3, 3), "ACME", "1 of 4 rows of events/others.csv were delivered before"),
                (EIGHTH, "BOLT", "6 of 100 rows of events/bolt.csv were delivered before"),
                (NINTH, "BOLT", "6 of 100 rows of events/bolt.csv were delivered before"),
            ],
        ),
        ("quarantine_rate", [(None, None, "1 of 99 rows of events/crow.csv are quarantined")]),
        ("inferred_carriers", [(NINTH, "NEWCO", "NEWCO has no carrier record for its 1 row")]),
        ("missing_carriers", [(NINTH, None, "2 rows have a blank carrier_id")]),
        ("freshness", [(NINTH, "DART", "DART reports daily, and has no event after 2026-03-08")]),
    ],
)
def test_a_monitor_warns_just_past_its_threshold(prepared, tmp_path, check, expected):
    site = prepared(a_night_just_past_each_threshold, tmp_path)
    assert failures(site)[check] == expected
    assert site.version == 2


def test_settings_move_each_threshold_and_can_make_a_monitor_hold(site):
    site.configure(
        """
        [checks]
        row_count_variance = { threshold = 0.1, severity = "hold" }
        freshness = { ignore_carriers = ["DART", "O'Neil"] }
        late_events = { threshold = 0.01, ignore_carriers = ["ACME"] }
        duplicate_rate = { threshold = 0.5 }
        quarantine_rate = { threshold = 0.5 }
        inferred_carriers = { threshold = 1 }
        missing_carriers = { threshold = 2 }
        reverted_rows = { threshold = 1 }  # of an earlier release
        amount_variance = { threshold = 2, min_rows = 50, severity = "warn" }
        """
    )
    site.deliver("events/acme.csv", day_of(9, "ACME", 89) + day_of(7, "ACME", 11, start=100))
    site.deliver("events/bolt.csv", day_of(9, "BOLT", 94) + day_of(9, "BOLT", 6) + day_of(8, "BOLT", 2, start=100))
    site.deliver("events/crow.csv", [*day_of(9, "CROW", 50, scale=2), event("X", "", "2026-03-09 12:00")])
    site.deliver("events/others.csv", day_of(9, "NEWCO", 1) + day_of(9, None, 2) + day_of(3, "ACME", 2)[1:])

    publication = site.run("2026-03-10")

    assert publication.reasons == ("row_count_variance failed on 2026-03-09: 236 rows against a usual 400",)
    assert set(failures(site)) == {"row_count_variance", "late_events", "amount_variance"}
    assert where(site, "late_events") == {(EIGHTH, "BOLT")}


def test_a_small_day_warns_once_it_has_ended_and_amounts_ten_times_too_small_hold(site):
    rows = [row for day in (9, 10) for name in CARRIERS for row in day_of(day, name, 49)]
    site.deliver("events/small.csv", day_of(7, "BOLT", start=100, scale=0.1))

    assert site.night("2026-03-10 20:00", events=rows + day_of(7, "ACME", 300, start=100)).outcome == "held"

    # The seventh has doubled too, but is in the first week.
    assert failures(site)["row_count_variance"] == [(NINTH, None, "196 rows against a usual 400")]
    too_small = "the median revenue of 100 rows in events/small.csv is about 10 times below the usual"
    assert failures(site)["amount_variance"] == [(date(2026, 3, 7), "BOLT", too_small)]


def test_amounts_in_cents_hold_publication(held):
    in_cents = "the median revenue of 100 rows in events/acme/in cents.csv is about 100 times the usual"
    assert failures(held) == {"amount_variance": [(EIGHTH, "ACME", in_cents), (NINTH, "ACME", in_cents)]}
    assert held.version == 1


def test_freshness_and_a_cost_files_quarantine_are_checked_on_a_night_without_events(site):
    site.run("2026-03-09 20:00")
    assert failures(site) == {}
    assert measured(site, "freshness") == [26]

    site.deliver("costs/march.csv", "carrier_id,event_date,amount\nACME,2026-03-01,\nBOLT,2026-03-01,0\n")
    assert site.run("2026-03-09 20:01").outcome == "unchanged"

    assert failures(site)["freshness"] == [(EIGHTH, None, "the newest event is from 2026-03-08 18:00 UTC")]
    assert failures(site)["quarantine_rate"] == [(None, None, "1 of 2 rows of costs/march.csv are quarantined")]


def test_quiet_sundays_and_carriers_that_are_occasional_deleted_or_long_gone_are_expected(home):
    home.configure('[checks.row_count_variance]\nbaseline = "weekday"')
    sizes = {day: 10 if day % 7 == 1 else 50 for day in range(1, 17)} | {16: 10}
    days = {"WEEKDAYS": (9, 10, 11, 12, 13), "ENDED": range(1, 16), "GONE": range(1, 9), "QUIET": range(1, 10)}
    home.deliver("carriers/all.csv", "carrier_id,carrier_name,_fivetran_deleted\nENDED,Ended,true\n,Nameless,false\n")
    home.deliver("events/acme.csv", [row for day, size in sizes.items() for row in day_of(day, "ACME", size)])

    home.night("2026-03-17", events=[row for name in days for day in days[name] for row in day_of(day, name, 1)])

    assert where(home, "row_count_variance") == {(date(2026, 3, 16), None)}
    assert where(home, "freshness") == {(date(2026, 3, 10), "QUIET")}
    assert failures(home)["quarantine_rate"] == [(None, None, "1 of 2 rows of carriers/all.csv are quarantined")]


def test_on_a_first_load_costs_in_cents_hold_and_a_source_that_is_known_to_resend_has_no_duplicates(home):
    for day, cost in ((1, 8), (2, 800), (3, 8), (4, 8)):
        home.deliver(f"events/{day}.csv", day_of(day, "BOLT", cost=cost))
    home.configure("sources.known.ignore_resent_rows = true\nsources.plain.ignore_resent_rows = false")
    at = "2026-03-01 12:00"
    for source in ("plain", "known"):
        first = [delivered(f"{source}-{name}", at, revenue=10) for name in ("back", "void", "same", "stamped", "again")]
        home.deliver(f"events/{source}/1.csv", first)
        fixes = [delivered(f"{source}-{name}", at, revenue=12) for name in ("back", "stamped", "again")]
        home.deliver(f"events/{source}/2.csv", [*fixes, delivered(f"{source}-void", at, is_void=True)])
        stamped = delivered(f"{source}-stamped", at, revenue=10, updated="2026-03-02 02:00")
        home.deliver(f"events/{source}/3.csv", [*first[:3], stamped, first[4]])
        home.deliver(f"events/{source}/4.csv", [delivered(f"{source}-again", at, revenue=13)])

    assert home.run("2026-03-05").outcome == "held"

    assert (date(2026, 3, 2), "BOLT") in where(home, "amount_variance")
    assert (date(2026, 3, 4), "BOLT") not in where(home, "amount_variance")
    assert [detail for *_, detail in failures(home)["duplicate_rate"]] == [
        "5 of 5 rows of events/plain/3.csv were delivered before"
    ]


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ("[checks.late_events]\nthreshold = 10", "checks.late_events.threshold"),
        ("[checks.freshness]\nsilent_days = 1.5", "checks.freshness.silent_days"),
        ('[checks.row_count_variance]\nbaseline = "monthly"', "trailing"),
        ("[checks.amount_variance]\nthreshold = 0.5", "checks.amount_variance.threshold"),
        ('[checks.freshness]\nseverity = "off"', "checks.freshness.severity"),
        ('[checks.duplicate_keys]\nseverity = "warn"', "duplicate_keys"),
    ],
)
def test_a_bad_setting_is_named(home, toml, named):
    home.configure(toml)
    with pytest.raises(UsageError, match=named):
        home.home.settings()


def test_every_check_declares_its_asset_and_commands_that_exist():
    checks = {file.stem for file in (DBT_PROJECT / "tests").glob("*/*.sql") if file.parent.name != "generic"}
    assert set(declarations()) == checks
    commands = typer.main.get_command(app).commands
    values = dict.fromkeys(("check", "file", "delivery_ids", "first_date", "last_date"), "x")
    for name, declared in declarations().items():
        assert declared.asset and declared.same_finding and declared.actions, name
        assert {action.command.format(**values).split()[0] for action in declared.actions} <= set(commands)
