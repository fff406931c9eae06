"""Samples of a star schema: orders, their customers, and the customers' regions."""

from hashlib import md5

import pytest

from snapshot_tools.engines import on_every_engine
from snapshot_tools.projects import DbtError
from waybill.transform.lint_views import lint_views

pytestmark = pytest.mark.slow

ORDERS = [(f"O{number}", line, number % 300) for number in range(400) for line in (1, 2)]


@pytest.fixture
def star(db):
    db.create("orders", "order_id varchar, line integer, customer_id integer", [*ORDERS, (None, 1, 0)])
    db.create("customers", "id integer, region integer", [(number, number % 50) for number in range(300)])
    db.create("regions", "region integer", [(number,) for number in range(50)])


def lot(*values):
    return md5(",".join(f'"{value}"' for value in values).encode()).hexdigest()


def distinct(db, column, table):
    return db.column(f"select distinct {column} from {table} order by 1")


def test_extracts_of_a_sampled_view_disagree_and_those_of_a_drawn_sample_agree(db, dbt, star):
    dbt.build("plain_sample+", "+cut_regions")

    # Two draws of 20 among 300 customers agree less than once in 10^25 times.
    assert distinct(db, "customer_id", "plain_orders") != distinct(db, "id", "plain_customers")

    drawn = db.column("select order_id from drawn")
    assert len(drawn) == 20
    assert sorted(db.rows("select * from cut_orders")) == sorted(row for row in ORDERS if row[0] in drawn)
    assert db.column("select id from cut_customers order by 1") == distinct(db, "customer_id", "cut_orders")
    assert db.column("select region from cut_regions order by 1") == distinct(db, "region", "cut_customers")


@on_every_engine
def test_the_draw_depends_on_the_seed_and_the_keys_alone(db, dbt, star):
    dbt.build("drawn", "+cut_lines")

    order_ids = sorted({row[0] for row in ORDERS}, key=lambda order_id: lot("o'clock", order_id))
    assert sorted(db.column("select order_id from drawn")) == sorted(order_ids[:20])
    lines = sorted(ORDERS, key=lambda row: lot(7, row[0], row[1]))
    assert sorted(db.rows("select * from cut_lines")) == sorted(lines[:30])


def test_a_draw_in_a_view_is_refused(dbt):
    with pytest.raises(DbtError, match="Set materialized='table'"):
        dbt.build("drawn_in_a_view")


def test_the_lint_finds_the_sampled_view_in_the_manifest_that_dbt_writes(dbt, star, tmp_path):
    dbt.run("compile", "--select", "plain_sample")
    dbt.manifest.write(str(tmp_path / "manifest.json"))

    [finding] = lint_views(tmp_path / "manifest.json").findings
    assert (finding.model.name, finding.causes) == ("plain_sample", ["random()"])
    assert finding.model.readers == ["plain_customers", "plain_orders"]
    assert "{{" not in finding.model.compiled_sql
