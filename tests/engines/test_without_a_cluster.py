"""What can be shown of other engines with none running."""

import socket
from collections import Counter

import pytest

from support.homes import delivered
from support.oracle import Oracle
from waybill.core.errors import UsageError
from waybill.trials import selftest
from waybill.warehouse.engines.engine import EngineError

TRINO = '[warehouse]\nengine = "trino"\nhost = "127.0.0.1"\nstaging_url = "file:///staging"\n'


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[warehouse]\nengine = "spark"', "warehouse.engine"),
        ('[warehouse]\nengine = "trino"', "needs host and staging_url"),
        ('[warehouse]\nengine = "bigquery"', "needs project"),
        ('[warehouse]\nhost = "trino.example.com"', 'host is for engine = "trino"'),
        ('[warehouse]\ncarrier_table = "a.b.c"', "carrier_table is for"),
        (f"{TRINO}maximum_bytes_billed = 1", 'is for engine = "bigquery"'),
        (f'{TRINO}password = "secret"', "unknown key password"),
        (f'{TRINO}shema = "x"', "did you mean schema"),
        (f'{TRINO}schema = "x\'; --"', "warehouse.schema"),
        (f'{TRINO}carrier_table = "carriers"', "warehouse.carrier_table"),
    ],
)
def test_a_wrong_setting_is_named(home, toml, message):
    home.configure(toml)
    with pytest.raises(UsageError, match=message):
        home.home.settings()


def test_the_selftests_history_has_one_question_and_every_cause_that_files_can_give():
    history = selftest.seeded_history(selftest.DEFAULT_SEED)
    oracle, asked = Oracle(history), set()
    for step in history.steps:
        oracle.apply(step)
        asked |= oracle.questions()
    assert (asked, oracle.questions()) == ({("line_order", "events/selftest/prices.csv")}, set())
    causes = {change[-1] for version in range(1, oracle.version + 1) for change in oracle.changes(version)}
    assert causes == {"new", "late", "correction", "void", "carrier_change", "reference_change", "withdrawal"}
    assert oracle.settings.timezone != "UTC" and oracle.settings.billable_events and oracle.settings.carrier_aliases


def test_maintain_has_nothing_to_do_on_duckdb_and_refuses_dates_out_of_order(home):
    assert "nothing to do" in home.cli("maintain").stdout
    assert "earlier date first" in home.cli("maintain", "2026-03-02", "2026-03-01", expect=2).stderr


@pytest.mark.trino
def test_the_comparison_finds_a_ten_thousandth_and_a_trino_that_is_down_loses_nothing(home, tmp_path):
    other = type(home).create(tmp_path / "other")
    home.night("2026-03-02", events=[delivered("S1", at="2026-03-01 12:00", revenue="1.0000")])

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        other.configure(f"{TRINO}port = {not_listening.getsockname()[1]}\ntls = false")
        with pytest.raises(EngineError, match="Check that it is up"):
            other.night("2026-03-02", events=[delivered("S1", at="2026-03-01 12:00", revenue="1.0001")])
    assert other.version == 0
    other.configure("")
    assert other.run("2026-03-02").version == 1

    agreement = {each.table: each.agrees for each in selftest.compare(home.home, other.home, None)}
    assert Counter(agreement[table] for table in ("fct_shipments", "ledger", "versions")) == {False: 3}
    assert agreement["dim_carrier"]
