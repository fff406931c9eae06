"""Rows that have two readings wait with a question, and its answer gives the right numbers.

To save loads, each story has a source, a carrier and ids of its own, and all are told in one home.
"""

import os
import tomllib

import pytest

from support.books import close, ledger, signoff
from support.homes import delivered, event
from waybill.core.errors import UsageError
from waybill.evidence.verification import verify
from waybill.landing.file_names import show_the_order, sort_key
from waybill.operations import on_call

AT = "2026-11-02 10:00"
COMMENTED = "# Ours.\nholdback_minutes = 30  # the sync is quick\n\n[sources.rolling]  # weekly\ndecimal = '.'\n"


def revenue(site):
    return dict(site.rows("select carrier_id, sum(revenue) from fct_shipments group by 1"))


def waiting(site):
    return {path for (path,) in site.rows("select path from deliveries where status = 'waiting'")}


def text_of(site, kind):
    return site.value("select text from questions where kind = ?", kind)


def three_nights_of_doubtful_files(site):
    site.configure(COMMENTED)
    site.deliver("events/c1/1102.csv", [delivered("100234", AT, carrier="C1", revenue=10)])
    site.deliver("events/rolling/1102.csv", [delivered("R1", AT, carrier="R", revenue=100)])
    site.deliver("events/scans/1102.csv", [event("P1", "picked_up", "2026-11-02 02:00", carrier="P", revenue=10)])
    lines = [event("O1", "shipped", AT, carrier="O", revenue=amount) for amount in (4, 6)]
    site.deliver("events/orders/lines.csv", lines)
    for saved, (name, amount) in enumerate((("31-10-2026", 100), ("01-11-2026", 10)), 1_790_000_000):
        file = site.deliver(f"events/daily/export_{name}.csv", [delivered("D1", AT, carrier="D", revenue=amount)])
        os.utime(file, (saved, saved))
    site.run("2026-11-03")
    site.deliver("events/rolling/1103.csv", [delivered("R1", AT, carrier="R", revenue=10)])
    site.deliver("events/c2/1103.csv", [delivered("100234", "2026-11-03 00:10", carrier="C2", revenue=7)])
    site.run("2026-11-04")
    again = [delivered("R1", AT, carrier="R", revenue=100), delivered("R2", AT, carrier="R", revenue=5)]
    site.deliver("events/rolling/1104.csv", again)
    scans = [event("P1", "in_transit", f"2026-11-03 0{hour}:00", carrier="P", revenue=10) for hour in (1, 2)]
    site.deliver("events/scans/1104.csv", [*scans, delivered("P1", "2026-11-04 10:00", carrier="P", revenue=10)])
    site.deliver("events/plain/1104.csv", [delivered("F1", AT, carrier="F", revenue=1)])
    site.run("2026-11-05")


@pytest.fixture
def doubtful(prepared, tmp_path):
    return prepared(three_nights_of_doubtful_files, tmp_path)


def test_doubtful_files_wait_and_count_for_nothing_while_the_rest_is_published(doubtful):
    assert doubtful.questions() == ["line_order", "file_order", "shared_ids", "billable_events", "resent_rows"]
    assert revenue(doubtful) == {"C1": 10, "R": 10, "P": 10, "F": 1}
    assert waiting(doubtful) == {
        *("events/orders/lines.csv", "events/daily/export_31-10-2026.csv", "events/daily/export_01-11-2026.csv"),
        *("events/c2/1103.csv", "events/scans/1104.csv", "events/rolling/1104.csv"),
    }
    assert doubtful.rows("select distinct fate from event_fates where shipment_id = 'R2'") == [("waiting",)]
    assert doubtful.rows("select source, paths, answers from questions where kind = 'shared_ids'") == [
        ("c2", ["events/c2/1103.csv"], ["per_carrier", "global", "alias"])
    ]
    assert "never added up" in text_of(doubtful, "line_order")
    assert "events/orders/lines.csv, line 3: O1 has 6.00 on shipped, and 4.00" in text_of(doubtful, "line_order")
    assert "At stake: 90.00 USD." in text_of(doubtful, "resent_rows")
    assert "on picked_up in a published row" in text_of(doubtful, "billable_events")

    status = doubtful.cli("status", "--now", "2026-11-05T02:00").stdout
    assert f"waybill answer 4 delivered --home {doubtful.root}" in status
    assert status.endswith(f"Next: waybill answer 1 ANSWER --home {doubtful.root}\n")


@pytest.mark.slow
def test_answers_write_their_settings_and_publish_the_right_numbers(doubtful):
    with doubtful.session("2026-11-05 02:00") as writer:
        with pytest.raises(UsageError, match=r'"sum" is no answer to question 1.*\n  true: '):
            on_call.answer(writer, 1, "sum")
        with pytest.raises(UsageError, match=r"Question 9 is not open\. The open ones are 1, 2, 3, 4, 5"):
            on_call.answer(writer, 9, "true")
        on_call.answer(writer, 1, "false", all_sources=True)
        for question_id, answer in ((2, "modified"), (4, "Delivered"), (5, "true")):
            on_call.answer(writer, question_id, answer, by="on call")

    finished = doubtful.cli("run", "--now", "2026-11-05T03:00", expect=4)
    assert "Question 3 (shared_ids): events/c2/1103.csv waits" in finished.stdout
    assert "have changed" not in finished.stderr
    assert revenue(doubtful) == {"C1": 10, "R": 15, "P": 10, "F": 1, "O": 6, "D": 10}

    # Each is late, or not, by when it landed.
    causes = "select carrier_id, cause from changes where version = 4 and carrier_id != 'P' order by all"
    assert doubtful.rows(causes) == [("D", "new"), ("O", "new"), ("R", "late")]

    doubtful.answer("2026-11-05 04:00", "shared_ids", "per_carrier")
    assert revenue(doubtful) == {"C1": 10, "C2": 7, "R": 15, "P": 10, "F": 1, "O": 6, "D": 10}
    assert doubtful.rows("select carrier_id, cause from changes where version = 5") == [("C2", "new")]
    assert (doubtful.questions(), waiting(doubtful)) == ([], set())
    assert doubtful.rows("select status, count(*) from questions group by 1") == [("answered", 5)]
    assert doubtful.value("select count(*) from actions where action = 'answer' and done_by = 'on call'") == 3

    written = doubtful.home.settings_file.read_text()
    assert all(line in written for line in COMMENTED.splitlines())
    assert tomllib.loads(written) == {
        "holdback_minutes": 30,
        "billable_events": ["delivered", "shipped"],
        "shipment_ids": "per_carrier",
        "sources": {
            "rolling": {"decimal": ".", "ignore_resent_rows": True},
            "daily": {"file_order": "modified"},
            "*": {"newest_first": False},
        },
    }
    assert verify(doubtful.home).findings.faults == []


@pytest.mark.slow
def test_settings_written_by_hand_and_withdrawals_end_questions_too(doubtful):
    doubtful.configure(
        'billable_events = []\n[carrier_aliases]\nc2 = "c1"\n'
        "[sources]\norders.newest_first = true\nrolling = { decimal = '.', ignore_resent_rows = false }"
    )
    doubtful.withdraw("2026-11-05 02:00", "events/daily/export_31-10-2026.csv")

    # Now that every type's money counts, it matters whether those two scans are two.
    assert doubtful.questions() == ["scan_or_correction"]
    assert revenue(doubtful) == {"C1": 7, "R": 105, "P": 10, "F": 1, "O": 4, "D": 10}

    doubtful.answer("2026-11-05 03:00", "scan_or_correction", "single")
    assert revenue(doubtful)["P"] == 30


@pytest.mark.slow
def test_two_sources_a_stray_void_and_old_history_are_asked_about_and_clear_cases_are_not(home):
    home.deliver("events/direct/a.csv", [event("S1", "DL", AT, carrier="DONE", revenue=10)])
    home.deliver("events/tracker/a.csv", [delivered("S1", AT, carrier="DOne", revenue=10)])
    home.deliver("events/erp/a.csv", [delivered("S2", AT, carrier="E", revenue=5)])
    home.deliver("events/wms/a.csv", [delivered("S2", AT, carrier="E", revenue=6)])
    stray = [event("S3", "held", AT, carrier="V"), event("S3", "held", "2026-11-02 11:00", carrier="V", is_void=True)]
    home.deliver("events/voids/a.csv", stray)
    clear = [
        event("fees", "picked_up", AT, revenue=1, cost=2),
        delivered("fees", AT, revenue=2, cost=3),
        event("retyped", "returned", AT, revenue=4),
        event("retyped", "returned", AT, is_void=True),
        delivered("retyped", AT, revenue=4),
        delivered("relabelled", AT, carrier="OLD", revenue=8, updated="2026-11-02 11:00"),
        delivered("relabelled", AT, revenue=9, updated="2026-11-02 12:00"),
    ]
    home.deliver("events/clear/2026-11-01.csv", [*clear, delivered("fixed", AT, revenue=100)])
    home.deliver("events/clear/2026-11-02.csv", [delivered("fixed", AT, revenue=10)])
    history = [event("twice", "picked_up", f"2026-11-02 0{hour}:00") for hour in (1, 2)]
    for number in (1, 2):
        home.deliver(f"events/tracking/{number}.csv", [*history, event("twice", "scan", f"2026-11-02 1{number}:00")])
    home.run("2026-11-03")
    assert home.questions() == ["billable_events", "scan_or_correction", "file_order"]
    assert revenue(home) == {"ACME": 26}

    with home.session("2026-11-03 02:00") as writer:
        for question_id, answer in enumerate(("delivered", "single", "erp"), 1):
            on_call.answer(writer, question_id, answer)
    home.run("2026-11-03 03:00")
    assert revenue(home) == {"ACME": 26, "DONE": 10, "E": 5}

    signoff(home, "2026-12-05", "2026-11")
    close(home, "2026-12-05", "2026-11")
    old = [delivered("old", "2019-05-01 10:00", revenue=500), event("new", "refunded", AT, revenue=-1)]
    home.night("2026-12-06", events=old)
    assert home.rows("select kind, answers from questions where status = 'open'") == [
        ("old_history", ["2026-11-01", "2019-05-01"])
    ]
    assert home.rows("select subject from raw.warnings") == [("money on refunded",)]

    home.answer("2026-12-07", "old_history", "2026-11-01")
    assert revenue(home)["ACME"] == 526
    assert ledger(home) == {("2026-11", False): (41, 5)}


@pytest.mark.parametrize(
    ("one", "other", "is_clear"),
    [
        ("2026-10-31.csv", "2026-11-01.csv", True),
        ("x_20261031_2359.csv", "x_20261101_0001.csv", True),
        ("2026/10/31/a.csv", "2026/11/01/a.csv", True),
        ("2026-10-31_7.csv", "2026-11-01_1.csv", True),
        ("part9.csv", "part10.csv", True),
        ("run8_2026-10-31.csv", "run9_2026-11-01.csv", True),
        ("31-10-2026.csv", "01-11-2026.csv", False),
        ("12.31.25.csv", "01.01.26.csv", False),
        ("31102026.csv", "01112026.csv", False),
        ("31_10.csv", "01_11.csv", False),
        ("status.csv", "status (1).csv", False),
        ("draft.csv", "final.csv", False),
        ("30 Oct 2026.csv", "30 Nov 2026.csv", False),
    ],
)
def test_names_show_an_order_only_by_a_year_first_date_or_a_counter(one, other, is_clear):
    in_order = sorted((f"events/a/{one}", f"events/a/{other}"), key=sort_key)
    assert show_the_order(*in_order) == is_clear
    assert not is_clear or in_order[0].endswith(one)
