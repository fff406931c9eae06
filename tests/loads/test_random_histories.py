"""After every step of a random history, the published tables equal an independent computation.

WAYBILL_SEEDS=100-140 plays more of them.
"""

import os

import pytest

from support.comparison import assert_matches, play
from support.oracle import Oracle
from waybill.synthetic.histories import random_history

FIRST, LAST = map(int, os.environ.get("WAYBILL_SEEDS", "1-3").split("-"))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_tables_equal_a_fresh_computation_after_every_step(home, seed):
    history = random_history(seed)
    home.configure(history.settings_toml)
    oracle = Oracle(history)
    for step in history.steps:
        play(home, step)
        oracle.apply(step)
        assert_matches(home, oracle)
    assert oracle.version > 1
