-- Fails when a key that the candidate touched would have several fact rows: its revenue would count twice.
-- int_recount sees a key's rows on any date, as the index found them. A row that the index takes for its key's first
-- is also held against all that is published on its own date, which owes nothing to the index.
{% set run = this_run() %}
{% set change_set = ref('int_shipment_changes') %}
{% set first_rows = "cause in ('new', 'late', 'withdrawal')" %}
{% set published_dates %}
    select event_date from {{ ref('int_changes') }}
    where {{ first_rows }} and event_date in (select event_date from {{ source('published', 'member_days') }})
{% endset %}
{% set dates = values_of('event_date', published_dates) %}

with added as (
    select * from {{ change_set }}
    where sign = 1 and {{ first_rows }} and {{ on_dates(dates) }}
),

removed as (
    {%- for rows, condition in [(source('published', 'removed_rows'), 'true'), (change_set, 'sign = -1')] %}
    select
        added_version,
        reading_id,
        line
    from {{ rows }}
    where {{ condition }} and {{ on_dates(dates) }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

twice as (
    select
        event_date,
        carrier_id,
        shipment_id,
        row_count
    from {{ ref('int_recount') }}
    where side = 'twice'

    union all

    select
        added.event_date,
        added.carrier_id,
        added.shipment_id,
        1 as row_count
    from {{ source('published', 'added_rows') }} as facts
    inner join added
        on
            {{ same_key_parts('facts', 'added', run) }}
            and facts.event_date = added.event_date
            and {{ scan_time('facts.event_timestamp', 'facts.event_type', run) }}
            = {{ scan_time('added.event_timestamp', 'added.event_type', run) }}
    left join removed on {{ same_origin('facts', 'removed') }}
    where removed.line is null and {{ on_dates(dates, 'facts.event_date') }}
)

select
    event_date,
    carrier_id,
    sum(row_count) as value,
    false as passed,
    'a key has several rows, as for shipment ' || min(shipment_id) as detail
from twice
group by event_date, carrier_id
