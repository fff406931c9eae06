"""The user's project/definitions.py, beside Waybill's."""

import dagster as dg
import pytest

from support.homes import delivered
from support.ui import failure, materialized, values, write

OWN = """
import dagster as dg
from dagster_duckdb import DuckDBResource

MONTHS = dg.MonthlyPartitionsDefinition(start_date="2026-02-01", end_date="2026-04-01")


def count(warehouse, where="true"):
    with warehouse.get_connection() as connection:
        [(rows,)] = connection.execute(f"select count(*) from fct_shipments where {where}").fetchall()
    return dg.MaterializeResult(metadata={"rows": rows})


@dg.asset(deps=["fct_shipments"], partitions_def=MONTHS)
def by_month(context, warehouse: DuckDBResource):
    return count(warehouse, f"date_trunc('month', event_date) = '{context.partition_key}'")


@dg.asset(deps=["published_version"], partitions_def=MONTHS, tags={"waybill/nightly": "true"})
def newest_month(context, warehouse: DuckDBResource):
    return count(warehouse, f"date_trunc('month', event_date) = '{context.partition_key}'")


@dg.asset(deps=["fct_shipments"], tags={"waybill/nightly": ""})
def every_night(warehouse: DuckDBResource):
    return count(warehouse)


@dg.asset
def vandal(warehouse: DuckDBResource):
    with warehouse.get_connection() as connection:
        connection.execute("drop view fct_shipments")


defs = dg.Definitions(assets=[by_month, newest_month, every_night, vandal])
"""


def rows_in(ui, name):
    event = ui.instance.get_latest_materialization_event(dg.AssetKey(name))
    return event and (event.asset_materialization.partition, values(event.asset_materialization.metadata)["rows"])


def test_assets_of_any_partitions_read_the_newest_version_and_join_the_night_when_tagged(home, open_ui):
    write(home, "definitions.py", OWN)
    home.deliver("events/a.csv", [delivered(f"S{n}", f"2026-0{2 + n % 2}-01 10:00") for n in range(3)])
    ui = open_ui(home)

    assert ui.night().success
    assert [rows_in(ui, name) for name in ("every_night", "newest_month", "by_month")] == [
        (None, 3),
        ("2026-03-01", 1),
        None,
    ]
    assert ui.materialize("by_month", partition_key="2026-02-01").success
    assert rows_in(ui, "by_month") == ("2026-02-01", 2)
    assert not ui.materialize("vandal").success


@pytest.mark.long
@pytest.mark.slow
def test_the_command_runs_a_tagged_asset_and_fails_with_it_though_readers_have_the_version(home):
    write(home, "definitions.py", OWN.replace("return count(warehouse)", "raise ValueError('no pandas')"))
    home.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00")])
    assert "every_night failed: ValueError: no pandas" in home.cli("run", expect=1).stderr
    assert home.version == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef broken(:\n", "project/definitions.py, line 2, has a mistake: invalid syntax."),
        ("import sys\n\nsys.exit(3)", "project/definitions.py, line 3, has a mistake: SystemExit: 3."),
        ("definitions = []", "project/definitions.py has a mistake: it must set `defs` to a dagster.Definitions."),
        (OWN.replace("vandal", "raw_events"), "project/definitions.py has a mistake: DagsterInvalidDefinitionError"),
    ],
    ids=["syntax", "exit", "no defs", "a name of Waybill's"],
)
def test_a_mistake_is_shown_with_its_place(home, open_ui, text, message):
    write(home, "definitions.py", text)
    assert open_ui(home).graph.get(dg.AssetKey("mistake_in_project")).description.startswith(message)


def test_a_mistake_keeps_readers_where_they_are_and_leaves_the_jobs_for_on_call(home, open_ui):
    write(home, "definitions.py", "import no_such_module")
    home.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00")])
    ui = open_ui(home)

    night = ui.night()
    assert (ui.ending(night), home.version) == ((False, "failed"), 0)
    assert "project/definitions.py, line 1, has a mistake: ModuleNotFoundError" in failure(night)
    assert "raw_events" in materialized(night)
    assert ui.act("pause", reason="mending it").success
