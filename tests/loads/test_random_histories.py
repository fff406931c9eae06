"""After every step of a random history, the published tables equal an independent computation.

WAYBILL_SEEDS=100-140 plays more of them.
"""

import os
import random
import shutil
from collections import Counter

import pytest

from support.comparison import assert_matches, play
from support.oracle import Oracle
from support.storage import shrink
from waybill.evidence.verification import verify
from waybill.operations.recovery import recover
from waybill.trials.synthetic.histories import CloseMonth, random_history

FIRST, LAST = map(int, os.environ.get("WAYBILL_SEEDS", "1-1").split("-"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_tables_equal_a_fresh_computation_after_every_step(home, monkeypatch, seed):
    """Days are compacted at once, and now and then the working state is lost."""
    shrink(monkeypatch)
    history, chance = random_history(seed), random.Random(seed)
    home.configure(history.settings_toml)
    oracle = Oracle(history)
    facts_by_version, closed_ledgers = {}, {}
    for step in history.steps:
        play(home, step)
        oracle.apply(step)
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
