"""The home's own Dagster assets. `defs` is merged with Waybill's."""

import dagster as dg
from dagster_duckdb import DuckDBResource


@dg.asset(deps=["on_time"], tags={"waybill/nightly": ""}, kinds={"pandas"}, group_name="warehouse")
def carrier_scorecard(warehouse: DuckDBResource) -> dg.MaterializeResult[None]:
    """Each carrier's share of deliveries on time, worst first. Its tag makes it a part of every night."""
    with warehouse.get_connection() as connection:
        days = connection.execute("select * from on_time").df()
    totals = days.groupby("carrier_id")[["delivered", "on_time"]].sum()
    shares = (totals["on_time"] / totals["delivered"]).sort_values().round(3)
    return dg.MaterializeResult(metadata={"on_time": dg.MetadataValue.json(shares.to_dict())})


defs = dg.Definitions(assets=[carrier_scorecard])
