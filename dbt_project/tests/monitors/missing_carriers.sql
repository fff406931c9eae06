-- Fails when the candidate changes a day's facts with a blank carrier, and some remain: their money is no carrier's.
{% set settings = this_run().checks.get('missing_carriers', {}) %}

with touched as (
    select distinct event_date from {{ ref('int_changes') }}
    where carrier_id is null
),

measured as (
    select
        touched.event_date,
        daily.carrier_id,
        coalesce(daily.row_count, 0) as row_count
    from touched
    left join {{ ref('int_daily_revenue') }} as daily
        on touched.event_date = daily.event_date and daily.carrier_id is null
)

select
    event_date,
    carrier_id,
    row_count as value,
    row_count <= {{ settings.threshold or 0 }} as passed,
    {{ as_text('row_count') }} || case when row_count = 1 then ' row has' else ' rows have' end
    || ' a blank carrier_id' as detail
from measured
