-- Fails when facts name a carrier that has no record: they count, but under no name. The date is the carrier's first.
{% set settings = this_run().checks.get('inferred_carriers', {}) %}

select
    min(event_date) as event_date,
    carrier_id,
    sum(row_count) as value,
    sum(row_count) <= {{ settings.threshold or 0 }} as passed,
    carrier_id || ' has no carrier record for its ' || {{ as_text('sum(row_count)') }}
    || case when sum(row_count) = 1 then ' row' else ' rows' end as detail
from {{ ref('daily_revenue') }}
where carrier_id in (select carrier_id from {{ ref('dim_carrier') }} where is_inferred)
group by carrier_id
