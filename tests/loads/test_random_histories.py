"""After every step of a random history, the published tables equal an independent computation.

WAYBILL_SEEDS=100-140 plays more of them.
"""

import os
import random
import shutil
from collections import Counter
from itertools import chain, count, takewhile

import pytest

from support.comparison import assert_matches, play
from support.homes import Site
from support.oracle import Oracle
from support.storage import shrink
from waybill.evidence.verification import verify
from waybill.operations.recovery import recover
from waybill.trials.synthetic.histories import (
    Answer,
    BackUp,
    Claim,
    CloseMonth,
    CopyBack,
    Night,
    Pause,
    Restore,
    Resume,
    SignOff,
    Withdraw,
    random_history,
)

SHORT = random_history(683, (Night, Pause, Night, Resume, CloseMonth, Withdraw), priced=True, fiscal=True)
"""The history that the quick tests play."""
LONG = {
    "Plain": random_history(1, 9),
    "Priced": random_history(
        48, (Night, Night, Claim, SignOff, Withdraw, Night, CloseMonth, Withdraw, Restore), priced=True
    ),
}
ANSWERED_LATE = 57
if "WAYBILL_SEEDS" in os.environ:
    FIRST, LAST = map(int, os.environ["WAYBILL_SEEDS"].split("-"))
    LONG = {
        f"Seed{seed}": random_history(seed, priced=seed % 4 > 0, fiscal=seed % 3 == 0)
        for seed in range(FIRST, LAST + 1)
    }


def test_a_short_history_equals_a_fresh_computation_after_every_step(home, monkeypatch):
    play_and_compare(home, monkeypatch, SHORT)


@pytest.mark.long
@pytest.mark.slow
class _LongHistory:
    def test_the_tables_equal_a_fresh_computation_after_every_step(self, home, monkeypatch):
        play_and_compare(home, monkeypatch, self.history)


# A class for each, since xdist shares the slow tests out by class.
globals().update({f"Test{name}": type(f"Test{name}", (_LongHistory,), {"history": LONG[name]}) for name in LONG})


@pytest.mark.long
@pytest.mark.slow
def test_the_same_files_give_the_same_tables_whether_a_setting_came_before_them_or_as_an_answer(home, tmp_path):
    history = random_history(ANSWERED_LATE, (Night,) * 3, operations=False, asks=True)
    nights, oracle, kinds = history.steps, Oracle(history), set()
    home.configure(history.settings_toml)
    answers = (Answer(nights[-1].now, by_hand=False, seed=seed) for seed in count())
    for step in chain(nights, takewhile(lambda _: home.questions(), answers)):
        play(home, step, oracle)
        oracle.apply(step)
        kinds.update(home.questions())
    assert len(kinds) == 5

    forewarned = Site.create(tmp_path / "forewarned")
    forewarned.configure(home.home.settings_file.read_text())
    for night in nights:
        play(forewarned, night)

    assert forewarned.rows("from questions") == []
    for query in (
        "select * exclude (restated_at) from fct_shipments",
        *(f"from {table}" for table in ("dim_carrier", "daily_revenue", "event_fates", "quarantine", "deliveries")),
        "from ledger",
    ):
        assert Counter(home.rows(query)) == Counter(forewarned.rows(query)), query


def reached(history):
    """What a history comes to, by the model."""
    oracle, seen = Oracle(history), set()
    for step in history.steps:
        waiting, version = {delivery.file.path for delivery in oracle.waiting}, oracle.version
        before = oracle.published_facts()
        oracle.apply(step)
        causes = {change[-1] for change in oracle.changes(oracle.version)}
        if isinstance(step, Answer) and len(oracle.waiting) < len(waiting):
            seen.add("answer by hand" if step.by_hand else "answer by command")
        if isinstance(step, Withdraw) and step.path in waiting:
            seen.add("waiting file withdrawn")
        if "copy" in seen and oracle.version > version and "correction" in causes:
            seen.add("correction after a copy")
        seen.update(["copy"] if isinstance(step, CopyBack) else [], (kind for kind, _ in oracle.questions()))
        seen.update(causes, (fate for *_, fate in oracle.fates()))
        if oracle.version > version and "reference_change" in causes:
            seen.update(restatements(oracle, before, step), ["reference_change after a close"] * ("close" in seen))
        seen.update(status for *_, status in (*oracle.parcel_audit(), *oracle.claims()))
        seen.update(["close"] * isinstance(step, SignOff | CloseMonth))
    seen.update("exchange" for *_, exchange, _ in oracle.accruals(step.now.date()).values() if abs(exchange) > 0.01)
    return seen | {"adjustment" for *_, is_adjustment in oracle.ledger() if is_adjustment}


def restatements(oracle, before, step):
    """How a tariff or a rate has just moved the costs."""
    if isinstance(step, Withdraw):
        yield "withdrawn tariff" if step.path.startswith("tariffs/") else "withdrawn rate"
        return
    moved = {key for _, key, *_, cause in oracle.changes(oracle.version) if cause == "reference_change"}
    old, new = ({fact[:2]: fact for fact in facts} for facts in (before, oracle.published_facts()))
    for key in moved:
        if old[key].original_carrier_cost != new[key].original_carrier_cost:
            yield "late tariff" if old[key].original_carrier_cost is None else "corrected tariff"
        elif old[key].carrier_cost != new[key].carrier_cost:
            yield "late rate" if old[key].carrier_cost is None else "corrected rate"


@pytest.mark.skipif("WAYBILL_SEEDS" in os.environ, reason="other seeds may come to anything")
def test_the_usual_histories_reach_every_question_cause_and_fate():
    """A change to the generator draws other histories, and may need other seeds."""
    assert reached(SHORT) >= {"reference_change after a close", "exchange"}
    assert set().union(*map(reached, (SHORT, *LONG.values()))) >= {
        *("answer by command", "waiting file withdrawn", "correction after a copy"),
        *(f"{how} {what}" for how in ("late", "corrected", "withdrawn") for what in ("tariff", "rate")),
        *("correct", "over_billed", "under_billed", "duplicate", "unaudited", "voided"),
        *("claimed", "credited", "written_off"),
        *("billable_events", "scan_or_correction", "shared_ids", "resent_rows", "line_order", "file_order"),
        *("new", "late", "correction", "void", "withdrawal", "carrier_change", "rebuild", "adjustment"),
        *("current", "superseded", "quarantined", "withdrawn", "waiting"),
    }


def play_and_compare(home, monkeypatch, history):
    """Days are compacted at once, and now and then the working state is lost."""
    shrink(monkeypatch)
    chance = random.Random(history.settings_toml)
    home.configure(history.settings_toml)
    oracle = Oracle(history)
    facts_by_version, closed_books = {}, {}
    for step in history.steps:
        play(home, step, oracle)
        oracle.apply(step)
        if isinstance(step, BackUp):
            backed_up = dict(facts_by_version), dict(closed_books)
        if isinstance(step, CopyBack):
            facts_by_version, closed_books = backed_up
        if chance.random() < 0.15:
            shutil.rmtree(home.home.private)
            recover(home.home)
        assert_matches(home, oracle)

        if isinstance(step, SignOff) or (isinstance(step, CloseMonth) and step.month not in closed_books):
            closed_books[step.month] = books_up_to(home, step.month)
        assert {month: books_up_to(home, month) for month in closed_books} == closed_books
        if oracle.version and oracle.version not in facts_by_version:
            facts_by_version[oracle.version] = facts(home)
            assert_changes_bridge(home, oracle.version)

    assert len(facts_by_version) > 1
    assert {version: facts(home, version) for version in facts_by_version} == facts_by_version
    assert any(home.home.published.glob("days/*/*"))
    assert verify(home.home).findings.faults == []


def facts(home, version=None):
    return Counter(home.rows("from fct_shipments", version=version))


def books_up_to(home, month):
    frozen = "select period from periods where end_date <= (select end_date from periods where period = ?)"
    return [
        Counter(home.rows(f"from {table} where period in ({frozen})", month))
        for table in ("ledger", "accruals", "journal")
    ]


def assert_changes_bridge(home, last):
    """Bridging each version from the one before it covers every pair."""
    totals = "select event_date, carrier_id, 1, revenue, carrier_cost from fct_shipments"
    logged = "select event_date, carrier_id, row_delta, revenue_delta, cost_delta from changes where version > ?"
    for first in {0, last - 1}:
        before = home.rows(totals, version=first) if first else []
        assert summed(before + home.rows(logged, first)) == summed(home.rows(totals))


def summed(rows):
    sums = Counter()
    for event_date, carrier_id, *measures in rows:
        for place, value in enumerate(measures):
            sums[event_date, carrier_id, place] += value or 0
    return {key: value for key, value in sums.items() if value}
