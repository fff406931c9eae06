"""The user's dbt models and tests, as assets and checks."""

import dagster as dg
import pytest

from support.homes import delivered
from support.ui import failure, materialized, values, write

pytestmark = pytest.mark.slow

FILES = {
    "models/any/folder/by_carrier.sql": "{{ config(materialized='table') }} "
    "select carrier_id, count(*) as parcels from {{ ref('facts') }} group by 1",
    "models/facts.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('fct_shipments') }}",
    "models/schema.yml": """
models:
  - name: by_carrier
    columns:
      - {name: carrier_id, description: Whose., data_tests: [not_null]}
""",
    "tests/two_refs.sql": "select 1 from {{ ref('by_carrier') }} having sum(parcels) != "
    "(select sum(row_count) from {{ ref('daily_revenue') }})",
    "tests/no-refs.sql": "{{ config(severity='warn') }} select 1 as always",
}


@pytest.mark.long
def test_models_are_assets_and_each_test_is_a_check_that_can_block(home, open_ui):
    for name, text in FILES.items():
        write(home, name, text)
    home.deliver("events/a.csv", [delivered("S1", "2026-03-01 10:00")])
    ui = open_ui(home)
    model = ui.graph.get(dg.AssetKey("by_carrier"))
    assert (model.group_name, model.parent_keys) == ("project", {dg.AssetKey("fct_shipments")})
    assert {key.name for key in model.check_keys} == {"not_null_by_carrier_carrier_id", "two_refs"}

    assert ui.ending(ui.night()) == (True, "published")
    shown = values(ui.instance.get_latest_materialization_event(model.key).asset_materialization.metadata)
    assert shown["dagster/row_count"] == 1
    assert [(column.name, column.type, column.description) for column in shown["dagster/column_schema"].columns] == [
        ("carrier_id", "VARCHAR", "Whose."),
        ("parcels", "BIGINT", None),
    ]
    assert (ui.check("two_refs").passed, ui.check("no_refs", "published_version").passed) == (True, False)

    home.deliver("events/b.csv", [delivered("S2", "2026-03-01 10:00", carrier=None)])
    night = ui.night()
    assert (ui.ending(night), home.version) == ((False, "blocked"), 1)
    assert "not_null_by_carrier_carrier_id failed" in failure(night)
    assert not {"by_carrier", "daily_revenue", "published_version"} & set(materialized(night))
    assert {"raw_events", "deliveries"} <= set(materialized(night))
    assert not ui.check("not_null_by_carrier_carrier_id").passed
