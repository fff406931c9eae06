"""A team's own columns, models and tests, in its home."""

import shutil
from decimal import Decimal

import duckdb
import pytest
from python_calamine import CalamineWorkbook

from support.evidence import command, contents
from waybill.core.checks import DBT_PROJECT
from waybill.core.errors import WaybillError
from waybill.landing.rereading import reread
from waybill.operations import pipeline

HEADER = "shipment_id,event_type,event_timestamp,carrier_id,hub_id,revenue,weight,order\n"
SETTINGS = '[columns.events]\nweight = "integer"\norder = "text"\n'
FILES = {
    "models/by hub/depots.sql": """
        {{ config(materialized='table') }}
        select hub_id, count(*) as parcels, sum(weight) as weight from {{ ref('fct_shipments') }} group by hub_id
    """,
    "models/busiest.sql": "select hub_id from {{ ref('depots') }} order by parcels desc, hub_id limit 1",
    "models/schema.yml": """
        models:
          - name: depots
            columns:
              - {name: hub_id, data_tests: [unique, not_null]}
          - name: fct_shipments
            columns:
              - {name: weight, data_tests: [{not_null: {config: {severity: warn}}}]}
    """,
    "tests/light_enough.sql": """
        select shipment_id from {{ ref('changed_shipments') }} inner join {{ ref('depots') }} using (hub_id)
        where changed_shipments.weight > {{ total() }}
    """,
    "seeds/hubs.csv": "hub_id,city\nH1,Leeds\n",
    "macros/total.sql": "{% macro total() %}1000{% endmacro %}",
}
DEPOTS = "from depots order by hub_id"


def write(site, name, text):
    (site.home.project / name).parent.mkdir(parents=True, exist_ok=True)
    (site.home.project / name).write_text(text.replace("\n        ", "\n"))


def a_home_with_a_project(site):
    site.configure(SETTINGS)
    for name, text in FILES.items():
        write(site, name, text)
    rows = "S1,delivered,2026-03-01 10:00,A,H1,1,10,=1+1\nS2,delivered,2026-03-01 11:00,A,H2,2,heavy,007\n"
    site.deliver("events/a.csv", HEADER + rows)
    site.run("2026-03-02")


@pytest.fixture
def site(prepared, tmp_path):
    return prepared(a_home_with_a_project, tmp_path)


@pytest.mark.slow
def test_models_are_published_with_their_version_and_a_failing_test_keeps_readers_where_they_were(site):
    assert site.rows(DEPOTS) == [("H1", 1, 10), ("H2", 1, None)]
    assert site.rows("select city from depots inner join hubs using (hub_id)") == [("Leeds",)]
    assert site.rows("select typeof(weight) from depots limit 1") == [("HUGEINT",)]
    assert site.rows(
        "select check_name, passed, severity from check_results where check_name like 'not%' order by 1"
    ) == [
        ("not_null_depots_hub_id", True, "block"),
        ("not_null_fct_shipments_weight", False, "warn"),
    ]

    site.deliver("events/b.csv", f"{HEADER}S3,delivered,2026-03-02 10:00,A,H2,3,2000,\n")
    [reason] = site.run("2026-03-03").reasons
    assert "light_enough (project/tests/light_enough.sql) found 1 row, such as shipment_id = S3" in reason
    assert (site.version, site.rows("from busiest")) == (1, [("H1",)])

    site.deliver("events/c.csv", f"{HEADER}S3,delivered,2026-03-02 10:00,A,H2,3,20,\n")
    assert site.run("2026-03-04").outcome == "published"
    assert (site.rows(DEPOTS), site.rows("from busiest")) == ([("H1", 1, 10), ("H2", 2, 20)], [("H2",)])
    assert site.rows(DEPOTS, version=1) == site.rows(DEPOTS)
    assert "H2 3.00 20" in command(site, "trace", "S3")


@pytest.mark.long
@pytest.mark.slow
def test_a_mistake_names_its_file_and_stops_only_publication_and_a_changed_model_makes_no_version(site):
    write(site, "models/busiest.sql", "select no_such_column from {{ ref('depots') }}")
    with pytest.raises(WaybillError, match=r"(?s)project/models/busiest\.sql.*no_such_column"):
        site.withdraw("2026-03-03", "events/a.csv")
    site.pause("2026-03-03 02:00")
    assert "project/models/busiest.sql" in command(site, "status")
    assert site.rows("select status from deliveries") == [("withdrawn",)]
    assert site.rows("from busiest") == [("H1",)]

    shutil.rmtree(site.home.project / "models")
    shutil.rmtree(site.home.project / "tests")
    write(
        site,
        "models/billed.sql",
        "{{ config(materialized='table') }} select count(*) as days from {{ ref('reconciliation') }}",
    )
    assert site.restore("2026-03-04", "events/a.csv").outcome == "held"
    assert site.rows("from busiest") == [("H1",)]
    assert site.resume("2026-03-05").outcome == "unchanged"
    assert (site.version, site.rows("from billed")) == (1, [(1,)])
    with pytest.raises(duckdb.CatalogException):
        site.rows("from busiest")

    site.deliver("events/b.csv", f"{HEADER}S3,delivered,2026-03-02 10:00,A,H2,3,20,\n")
    site.run("2026-03-06")
    assert site.rows("from billed") == [(2,)], "the books are kept after publication, and the model must follow them"


@pytest.mark.slow
def test_a_column_declared_later_is_null_until_its_source_is_read_again(home):
    home.deliver("events/acme/a.csv", f"{HEADER}S1,delivered,2026-03-01 10:00,A,H1,1,10,x\n")
    home.run("2026-03-02")
    home.configure(SETTINGS)
    assert home.run("2026-03-03").outcome == "unchanged"
    assert home.rows('select weight, "order" from fct_shipments') == [(None, None)]
    with home.session("2026-03-04") as writer:
        reread(writer, "acme")
        pipeline.load(writer)
    assert home.rows('select cause, weight, "order" from shipment_changes where version = 2 order by sign') == [
        ("rebuild", None, None),
        ("rebuild", 10, "x"),
    ]
    assert home.rows("select weight from fct_shipments", version=1) == [(None,)]


def test_dbt_runs_over_both_projects_with_its_unit_tests_and_changes_nothing_that_is_used(site):
    def used():
        return {
            file: digest for file, digest in contents(site).items() if not {"dbt", "target", "logs"} & set(file.parts)
        }

    before = used()
    shown = site.cli("dbt", "build").stdout
    assert "ERROR=0" in shown
    for name in ("depots", "light_enough", "conservation", "each_difference_from_the_published_row_has_its_cause"):
        assert name in shown
    assert used() == before


@pytest.mark.long
@pytest.mark.slow
def test_dbt_documents_and_tests_without_a_build_and_a_parse_error_names_its_file(site):
    site.cli("dbt", "docs", "generate")
    assert "Declared in waybill.toml" in (site.home.project / "target/manifest.json").read_text()
    assert "ERROR=0" in site.cli("dbt", "test", "--exclude", "test_type:unit").stdout
    for text, words in (("{{ ref('nothing') }}", "nothing"), ("from {{ ref('int_winners') }}", "is internal")):
        write(site, "models/wrong.sql", text)
        with pytest.raises(WaybillError, match=rf"(?s)models/wrong\.sql.*{words}"):
            site.run("2026-03-03")


@pytest.mark.slow
@pytest.mark.long
def test_an_edited_rule_restates_history_in_one_run_and_diff_shows_it_first(home, tmp_path):
    home.deliver(
        "events/a.csv", f"{HEADER}S1,delivered,2026-03-01 02:00,A,H1,1,,\nS2,delivered,2026-03-01 12:00,A,H1,2,,\n"
    )
    home.run("2026-03-02")
    for folder in ("platform", "dbt_project"):
        shutil.copytree(DBT_PROJECT.parent / folder, tmp_path / folder)
    rules = tmp_path / "dbt_project/macros/rules/facts.sql"
    rules.write_text(
        rules.read_text().replace("cast({{ utc_time }} as date)", "cast({{ utc_time }} - interval 6 hour as date)")
    )
    edited = {"PYTHONPATH": str(tmp_path / "platform")}

    home.pause("2026-03-03")
    home.cli("run", "--now", "2026-03-03 02:00", expect=3, env=edited)
    preview = command(home, "diff", "--format", "csv")
    assert preview.splitlines() == [
        "version,event_date,carrier_id,cause,rows_changed,row_delta,revenue_delta,cost_delta",
        "2,2026-02-28,A,rebuild,1,1,1.0000,0.0000",
        "2,2026-03-01,A,rebuild,1,-1,-1.0000,0.0000",
    ]
    home.cli("resume", "--now", "2026-03-03 03:00", env=edited)
    assert home.rows_by_date() == {"2026-02-28": 1, "2026-03-01": 1}
    assert command(home, "diff", 1, 2, "--format", "csv") == preview
    assert "No held candidate" in command(home, "diff")
    home.cli("verify", env=edited)


@pytest.mark.slow
def test_a_query_is_written_by_its_files_ending_and_text_stays_text(site, tmp_path):
    columns = '"order", revenue, sum(weight) as weight, 12345678901234567 as long'
    query = f"select {columns} from fct_shipments group by all order by 2"
    for ending in ("parquet", "csv", "xlsx"):
        assert "Wrote 2 rows" in command(site, "sql", query, "--out", tmp_path / f"it's.{ending}")
    rows = duckdb.execute("from read_parquet(?)", [str(tmp_path / "it's.parquet")]).fetchall()
    assert rows == site.rows(query)
    assert isinstance(rows[0][2], Decimal)
    exact = command(site, "sql", query, "--format", "csv") + "\n"
    assert (tmp_path / "it's.csv").read_text() == exact.replace("\n=1+1", "\n'=1+1") != exact
    assert CalamineWorkbook.from_path(tmp_path / "it's.xlsx").get_sheet_by_index(0).to_python()[1:] == [
        ["=1+1", 1, 10, "12345678901234567"],
        ["007", 2, "", "12345678901234567"],
    ]
    for out, words in (
        (tmp_path / "a.txt", "must end in"),
        (site.home.inbox / "events/a.csv", "Name a file elsewhere"),
    ):
        with pytest.raises(WaybillError, match=words):
            command(site, "sql", query, "--out", out)
