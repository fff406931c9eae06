-- Fails when facts name a carrier that has no record: they count, but under no name. The date is the carrier's first.
{% set settings = this_run().checks.get('inferred_carriers', {}) %}

select
    min(event_date) as event_date,
    carrier_id,
    sum(row_count) as value,
    sum(row_count) <= {{ settings.threshold or 0 }} as passed,
    carrier_id || ' has no carrier record for its ' || {{ counted('sum(row_count)', 'row') }} as detail
from {{ ref('int_daily_revenue') }}
where carrier_id in (select carrier_id from {{ ref('int_dim_carrier') }} where is_inferred)
group by carrier_id
