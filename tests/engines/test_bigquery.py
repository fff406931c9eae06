"""Whole loads through dbt-bigquery, with ZetaSQL in BigQuery's place. None of this has reached Google's service."""

import re

import pytest
import sqlglot
from sqlglot import exp

from waybill.core.settings.warehouse import WarehouseSettings
from waybill.trials import selftest
from waybill.warehouse.engines.engine import connect

pytestmark = pytest.mark.bigquery

CAP = 5_000_000_000


@pytest.fixture(scope="module")
def played(tmp_path_factory, parsed_project):
    from engines.stand_in import standing_in

    folder = tmp_path_factory.mktemp("bigquery")
    settings = WarehouseSettings(engine="bigquery", project="no-such-project", maximum_bytes_billed=CAP)
    with standing_in() as client:
        client.home = selftest.play(folder / "tried", settings, selftest.DEFAULT_SEED)
        client.reference = selftest.play(folder / "reference", WarehouseSettings(), selftest.DEFAULT_SEED)
        client.engine = connect(settings, folder)
        yield client


def test_the_seeded_history_gives_duckdbs_tables(played):
    comparisons = selftest.compare(played.reference, played.home, played.engine)
    differing = [each for each in comparisons if not each.agrees]
    assert {
        (each.table, each.where): (each.expected - each.found, each.found - each.expected) for each in differing
    } == {}
    assert {each.table for each in comparisons if each.found} >= {"fct_shipments", "ledger", "reconciliation", "breaks"}


def test_every_model_and_check_that_runs_in_the_engine_was_built(played, parsed_project):
    built = {name.split()[1].removeprefix("checks__") for name in played.sql.tables}
    assert {node.name for node in parsed_project.nodes.values() if node.stage != "reports"} <= built


def test_the_fact_and_the_log_are_partitioned_and_clustered(played):
    for name in ("fct_shipments", "history__change_log"):
        assert played.sql.tables[f"waybill_work {name}"].layout == "partition by event_date cluster by carrier_id"


def test_merging_and_recounting_name_their_dates_as_constants(played):
    pattern = r"(merge into|insert into) \S+`fct_shipments`|create or replace table \S+`int_member_days`"
    statements = [sql for sql, _ in played.statements if re.search(pattern, sql)]
    assert len(statements) == 8
    assert [sql for sql in statements if "event_date in (date '" not in sql] == []


def test_no_join_is_of_a_kind_that_zetasql_takes_and_bigquery_is_known_to_refuse(played):
    """An outer join needs an equality between its sides, and no join's condition may hold a subquery."""
    for sql in {sql for sql, _ in played.statements}:
        for join in sqlglot.parse_one(sql, "bigquery").find_all(exp.Join):
            if condition := join.args.get("on"):
                assert not condition.find(exp.Select), join.sql()
                terms = condition.flatten() if isinstance(condition, exp.And) else [condition]
                equalities = (term for term in terms if isinstance(term, exp.EQ))
                is_keyed = any(term.left.find(exp.Column) and term.right.find(exp.Column) for term in equalities)
                assert is_keyed or not join.side, join.sql()


def test_every_statement_carries_the_cap_on_bytes_billed(played):
    assert {cap for _, cap in played.statements} == {CAP}


@pytest.mark.parametrize(
    "sql",
    ["select 1 where false", "select 1 union select 2", "select cast(1 as double)", "select date '2026-01-01' = 1"],
)
def test_the_stand_in_refuses_what_bigquery_refuses(played, sql):
    with pytest.raises(Exception, match="INVALID_ARGUMENT"):
        played.engine.run(sql)
