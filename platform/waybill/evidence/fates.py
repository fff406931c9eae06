"""The fate of each delivered event row: current, superseded, void, quarantined or withdrawn.

Which row wins is not decided here. The dbt model int_winners is asked.
"""

from collections import Counter

from waybill.core.home import Home
from waybill.evidence import dbt_sql
from waybill.evidence.access import read_private

READINGS_NOW = "raw.reading_states"


def readings_as_of(run_id: int) -> str:
    """raw.reading_states as it stood at the end of a run."""
    return f"""(
        with undone as (
            select delivery_id, not arg_min(is_withdrawn, rowid) as was_withdrawn
            from raw.withdrawals where run_id > {run_id} group by delivery_id
        ),
        stood as (
            select states.* replace (
                coalesce(undone.was_withdrawn, states.is_withdrawn) as is_withdrawn,
                states.reading_id = max(states.reading_id) over (partition by states.delivery_id) as is_latest
            )
            from raw.reading_states as states
            left join undone on states.delivery_id = undone.delivery_id
            where states.reading_id in (select reading_id from raw.readings where run_id <= {run_id})
        )
        select * replace (is_latest and not is_withdrawn as is_live) from stood
    )"""


READINGS_PUBLISHED = """(
    select states.* replace (
        published.is_live as is_live,
        not bool_or(published.is_live) over same_delivery as is_withdrawn,
        states.reading_id = max(states.reading_id) over same_delivery as is_latest
    )
    from raw.reading_states as states
    inner join published.readings as published on states.reading_id = published.reading_id
    window same_delivery as (partition by states.delivery_id)
)"""
"""raw.reading_states as the published version took it into account."""


def rows_with_fates(events: str = "raw.events", readings: str = READINGS_NOW) -> str:
    """A query for each delivered row once, as last read. `events` must have all rows of any key that it has."""
    keys = f"""(
        select key_hash, count(*) > 1 as is_contested, min(reading_id) as first_reading_id
        from {events} where reason is null group by key_hash
    )"""
    winners = dbt_sql.model(
        "int_winners", {"raw.events": events, "raw.reading_states": readings, "int_pending_keys": keys}
    )
    return f"""
        select
            readings.delivery_id, readings.path, readings.landed_at, readings.delivery_order,
            events.* exclude (key_hash),
            case
                when events.reason is not null then 'quarantined'
                when not readings.is_live then 'withdrawn'
                when winners.line is null then 'superseded'
                when winners.is_void then 'void'
                else 'current'
            end as fate
        from {events} as events
        inner join {readings} as readings on events.reading_id = readings.reading_id and readings.is_latest
        left join {winners} as winners on events.reading_id = winners.reading_id and events.line = winners.line
    """


def cost_lines_with_fates(costs: str, readings: str = READINGS_NOW) -> str:
    """The same for cost lines, by the model stg_cost_lines. `costs` must have all lines of any shipment that it has."""
    groups = dbt_sql.model(
        "stg_cost_lines",
        {"raw.costs": costs, "raw.reading_states": readings},
        days_to_compare=lambda: f"select distinct event_date, carrier_id from {costs}",
    )
    same_group = " and ".join(
        f"costs.{column} is not distinct from grouped.{column}"
        for column in ("reading_id", "event_date", "carrier_id", "invoice_id", "shipment_id")
    )
    return f"""
        select
            readings.delivery_id, readings.path, readings.landed_at, readings.delivery_order, costs.*,
            case
                when costs.reason is not null then 'quarantined'
                when not readings.is_live then 'withdrawn'
                when grouped.is_replaced then 'superseded'
                else 'current'
            end as fate
        from {costs} as costs
        inner join {readings} as readings on costs.reading_id = readings.reading_id and readings.is_latest
        left join {groups} as grouped on {same_group}
    """


def count_fates(home: Home) -> Counter[str]:
    """Of every event row that has landed, published or not."""
    with read_private(home) as warehouse:
        return Counter(dict(warehouse.rows(f"select fate, count(*) from ({rows_with_fates()}) group by fate")))
