"""`waybill lint-views`, on manifests with just the fields that it reads. tests/snapshot_tools tries dbt's own."""

import json

import pytest
import typer
from typer.testing import CliRunner

from waybill.cli.lint_views import lint_views as command
from waybill.core.errors import UsageError
from waybill.transform.lint_views import lint_views

LIMIT = "LIMIT without ORDER BY"
ROW_NUMBER = "a filter on row_number() without ORDER BY"
MACROS = {
    "dev_limit": "{% macro dev_limit(rows=5) %}{% if target.name == 'dev' %}limit {{ rows }}{% endif %}{% endmacro %}",
    "computed": "{% macro computed() %}{{ return(adapter.dispatch('computed')()) }}{% endmacro %}",
    "endless": "{% macro endless() %}{{ endless() }}{% endmacro %}",
}


def node(name, sql="select 1", *, materialized="view", reads=(), kind="model", field="compiled_code"):
    return {
        "resource_type": kind,
        "name": name,
        "package_name": "shop",
        "original_file_path": f"models/{name}.sql",
        "config": {"materialized": materialized},
        "depends_on": {"nodes": [f"model.shop.{parent}" for parent in reads]},
        field: sql,
    }


def reader(*reads, kind="model"):
    return node("reader", materialized="table", reads=reads, kind=kind)


@pytest.fixture
def manifest(tmp_path):
    def write(*nodes, adapter="duckdb"):
        document = {
            "metadata": {"adapter_type": adapter},
            "nodes": {f"{each['resource_type']}.shop.{each['name']}": each for each in nodes},
            "macros": {name: {"name": name, "package_name": "shop", "macro_sql": sql} for name, sql in MACROS.items()},
        }
        path = tmp_path / "manifest.json"
        path.write_text(json.dumps(document))
        return path

    return write


def causes(path):
    lint = lint_views(path)
    assert (lint.checked, lint.unparsed) == (1, [])
    return [cause for finding in lint.findings for cause in finding.causes]


def run(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("adapter", "sql", "cause"),
    [
        ("duckdb", "select * from t limit 10", LIMIT),
        ("duckdb", "from t limit 10%; -- the end", LIMIT),
        ("duckdb", "with few as (select * from t limit 10) select * from few order by id", LIMIT),
        ("duckdb", "select * from (select * from t order by id) as sorted limit 10", LIMIT),
        ("duckdb", "select id, rank() over (order by id) from t limit 10", LIMIT),
        ("duckdb", "select sum(x) over (), (select max(x) from u) from t limit 10", LIMIT),
        ("duckdb", "select id, count(*) from t group by id limit 10", LIMIT),
        ("duckdb", "select id from t union all select id from u limit 10", LIMIT),
        ("duckdb", "select * from t where id in (select id from u limit 10)", LIMIT),
        ("duckdb", "pivot (select * from t limit 10) on a using sum(b)", LIMIT),
        ("postgres", "select * from t fetch first row only", LIMIT),
        ("sqlserver", "select top 10 * from t order by (select null)", LIMIT),
        ("bigquery", "select id, array_agg(x limit 1) from t group by id", LIMIT),
        ("unheard_of", "select * from t limit 10", LIMIT),
        ("postgres", "select * from t offset 10", "OFFSET without ORDER BY"),
        ("postgres", "select distinct on (id) * from t", "DISTINCT ON without ORDER BY"),
        ("duckdb", "select * from t using sample 10 rows", "SAMPLE"),
        ("duckdb", "select * from t using sample 10% (system, 42)", "SAMPLE"),
        ("bigquery", "select * from `a-b.c.t` tablesample system (1 percent)", "SAMPLE"),
        ("snowflake", "select * from t sample (10 rows)", "SAMPLE"),
        ("postgres", "select * from t order by random() limit 10", "random()"),
        ("bigquery", "select * from t where rand() < 0.1", "random()"),
        ("trino", "select * from t order by uuid() limit 10", "uuid()"),
        ("postgres", "select * from t order by public.UUID_GENERATE_V4() limit 10", "uuid_generate_v4()"),
        ("duckdb", "select * from t qualify row_number() over (partition by id) = 1", ROW_NUMBER),
        ("trino", "select * from (select *, row_number() over (order by 1) as n from t) where n < 9", ROW_NUMBER),
    ],
)
def test_an_arbitrary_pick_is_found(manifest, adapter, sql, cause):
    assert causes(manifest(node("few", sql), reader("few"), adapter=adapter)) == [cause]


@pytest.mark.parametrize(
    "sql",
    [
        "select * from t order by id limit 10 offset 10",
        "select * from t order by 1 limit 10",
        "select * from t order by all limit 10",
        "(select * from t order by id) limit 10",
        "select id from t union all select id from u order by id limit 10",
        "select * from t limit 0",
        "select * from t limit all offset 0",
        "select * from t where exists (select * from u where u.id = t.id limit 1)",
        "select (select 1 from u limit 1), (select max(id) from u limit 1) from t",
        "select 'limit 10', \"limit\", random, sample_size, randomize(x) from samples -- order by random() limit 5",
        "select distinct on (id) * from t order by id, stamp desc",
        "select *, row_number() over () as n from t where id > 0",
        "select * from t window w as (order by stamp) qualify row_number() over w = 1",
        "values (1), (2)",
    ],
)
def test_a_query_that_only_looks_like_one_passes(manifest, sql):
    assert causes(manifest(node("fine", sql), reader("fine"))) == []


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ config(materialized='view') }}\nselect * from {{ ref('t') }} limit {{ var('rows') }}", [LIMIT]),
        ("select * from {{ source('a', 't') }} {% if target.name == 'dev' %} limit 9 {% endif %}", [LIMIT]),
        ("select * from t {% if a %}{% elif b %}{% if c %}{% else %} limit 9 {% endif %}{% endif %}", [LIMIT]),
        ("select * from t {{ 'limit ' ~ rows if target.name == 'dev' }}", [LIMIT]),
        ("select * from t {{ dev_limit(rows=9) }}", [LIMIT]),
        ("select * from t {{ shop.dev_limit() }}", [LIMIT]),
        ("{% set few %}select * from t limit 9{% endset %}select * from ({{ few }}) as few", [LIMIT]),
        ("select * from t tablesample bernoulli ({{ var('percent') }})", ["SAMPLE"]),
        ("with a as ({{ computed() }}) select id, sum(x) from a where random() < 1\n{{ computed() }}\n", ["random()"]),
        ("select {% for c in cs %}{{ c }}_id{% if not loop.last %},{% endif %}{% endfor %} from t limit 9", [LIMIT]),
        ("select * from t order by {{ var('key') }} {{ dev_limit() }} {# limit 9 #}", []),
        ("select * from t {% if dev %}order by id{% endif %} {% if dev %}limit 9{% endif %}", []),
        ("{% set day = run_query('select day from t limit 1') %}select {{ endless() }} from t", []),
    ],
)
def test_a_model_that_is_not_compiled_is_read_through_its_jinja(manifest, template, expected):
    path = manifest(node("model", template, field="raw_code"), reader("model"), adapter="postgres")
    assert causes(path) == expected


def test_only_views_and_ephemeral_models_that_a_model_reads_are_named(manifest):
    few = "select * from t limit 10"
    path = manifest(
        node("a_view", few),
        node("an_ephemeral", few, materialized="ephemeral"),
        node("an_old_view", few, field="compiled_sql"),
        node("a_table", few, materialized="table"),
        node("only_tested", few),
        node("innocent", f"with __dbt__cte__an_ephemeral as ({few}) select * from u", reads=["an_ephemeral"]),
        reader("a_view", "an_old_view", "a_table", "innocent"),
        reader("only_tested", kind="test"),
    )
    assert [finding.model.name for finding in lint_views(path).findings] == ["a_view", "an_ephemeral", "an_old_view"]


def test_the_command_names_the_view_its_fault_and_its_readers_and_exits_1(manifest, tmp_path):
    path = manifest(node("few", "select * from t limit 10"), node("other", reads=["few"]), reader("few"))
    result = run(path, "--home", tmp_path / "no-home")
    assert result.exit_code == 1
    assert result.stdout == "models/few.sql: few (view) has LIMIT without ORDER BY, and is read by other, reader.\n"
    assert "Materialize it as a table" in result.stderr
    assert not (tmp_path / "no-home").exists()


def test_models_that_cannot_be_parsed_are_named_in_a_warning_and_are_no_finding(manifest):
    broken = [
        node("bad_sql", "select * from (t"),
        node("open_quote", "select 'x"),
        node("bad_jinja", "select {{ 1", field="raw_code"),
        node("all_macro", "{{ computed() }}", field="raw_code"),
    ]
    result = run(manifest(*broken, reader(*[each["name"] for each in broken])))
    assert (result.exit_code, result.stdout) == (0, "")
    for each in broken:
        assert f"{each['name']} was not checked in full" in result.stderr
    assert "run `dbt compile`" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "can't be read: No such file"),
        (b'{\n"nodes": ', "is not JSON: line 2"),
        (b"\x1f\x8b\x08\xff", "is not JSON text"),
        (b"[]", "is not a dbt manifest: its content has the wrong type"),
        (b'{"metadata": {}, "results": []}', "is not a dbt manifest: nodes is missing"),
        (b'{"nodes": {"model.shop.a": {"columns": {}}}}', "nodes > model.shop.a > resource_type is missing"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_name_the_cause_and_the_remedy(tmp_path, content, message):
    path = tmp_path / "manifest.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(UsageError, match=f"manifest.json .*{message}.*Run `dbt compile`"):
        lint_views(path)
