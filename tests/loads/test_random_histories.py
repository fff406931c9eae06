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
from waybill.trials.synthetic.histories import Answer, BackUp, CloseMonth, CopyBack, Night, Withdraw, random_history

SHORT = (2, (Night, BackUp, Night, Withdraw, CopyBack, Answer))
"""The seed and the steps of the history that the quick tests play."""
ANSWERED_LATE = 57
ACTS = {"answer by command", "waiting file withdrawn", "correction after a copy"}
SEEDS = (1, 11, 22)
if "WAYBILL_SEEDS" in os.environ:
    FIRST, LAST = map(int, os.environ["WAYBILL_SEEDS"].split("-"))
    SEEDS = range(FIRST, LAST + 1)


def test_a_short_history_equals_a_fresh_computation_after_every_step(home, monkeypatch):
    play_and_compare(home, monkeypatch, *SHORT)


@pytest.mark.slow
class _LongHistory:
    def test_the_tables_equal_a_fresh_computation_after_every_step(self, home, monkeypatch):
        play_and_compare(home, monkeypatch, self.seed)


# A class for each seed, since xdist shares the slow tests out by class.
globals().update({f"TestSeed{seed}": type(f"TestSeed{seed}", (_LongHistory,), {"seed": seed}) for seed in SEEDS})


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
    return seen | {"adjustment" for *_, is_adjustment in oracle.ledger() if is_adjustment}


@pytest.mark.skipif("WAYBILL_SEEDS" in os.environ, reason="other seeds may come to anything")
def test_the_usual_histories_reach_every_question_cause_and_fate():
    """A change to the generator draws other histories, and may need other seeds."""
    assert reached(random_history(*SHORT)) >= ACTS
    assert set().union(*(reached(random_history(seed)) for seed in SEEDS)) >= {
        *(*ACTS, "answer by hand"),
        *("billable_events", "scan_or_correction", "shared_ids", "resent_rows", "line_order", "file_order"),
        *("new", "late", "correction", "void", "withdrawal", "carrier_change", "rebuild", "adjustment"),
        *("current", "superseded", "quarantined", "withdrawn", "waiting"),
    }


def play_and_compare(home, monkeypatch, seed, *steps):
    """Days are compacted at once, and now and then the working state is lost."""
    shrink(monkeypatch)
    history, chance = random_history(seed, *steps), random.Random(seed)
    home.configure(history.settings_toml)
    oracle = Oracle(history)
    facts_by_version, closed_ledgers = {}, {}
    for step in history.steps:
        play(home, step, oracle)
        oracle.apply(step)
        if isinstance(step, BackUp):
            backed_up = dict(facts_by_version), dict(closed_ledgers)
        if isinstance(step, CopyBack):
            facts_by_version, closed_ledgers = backed_up
        if chance.random() < 0.15:
            shutil.rmtree(home.home.private)
            recover(home.home)
        assert_matches(home, oracle)

        if isinstance(step, CloseMonth):
            closed_ledgers[step.month] = ledger_up_to(home, step.month)
        assert {month: ledger_up_to(home, month) for month in closed_ledgers} == closed_ledgers
        if oracle.version and oracle.version not in facts_by_version:
            facts_by_version[oracle.version] = facts(home)
            assert_changes_bridge(home, oracle.version)

    assert len(facts_by_version) > 1
    assert {version: facts(home, version) for version in facts_by_version} == facts_by_version
    assert any(home.home.published.glob("days/*/*"))
    assert verify(home.home).findings.faults == []


def facts(home, version=None):
    return Counter(home.rows("from fct_shipments", version=version))


def ledger_up_to(home, month):
    return Counter(home.rows("from ledger where period <= ?", month))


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
