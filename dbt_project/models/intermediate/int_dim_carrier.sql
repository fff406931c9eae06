-- One row per version of a carrier (Type 2), with a member for each carrier that only facts know, and one for facts
-- with a blank carrier.
{% set declared = this_run().columns.carriers %}

with ranges as (
    select * from {{ ref('int_carrier_ranges') }}
),

row_counts as (
    select
        carrier_id,
        row_count
    from {{ source('published', 'member_days') }}

    union all

    select
        carrier_id,
        row_delta as row_count
    from {{ ref('int_changes') }}
),

carriers_with_facts as (
    select carrier_id from row_counts
    where carrier_id is not null
    group by carrier_id
    having sum(row_count) > 0
),

without_records as (
    select carrier_id from carriers_with_facts
    where carrier_id not in (select carrier_id from ranges)

    union all

    select cast(null as {{ dbt.type_string() }}) as carrier_id
),

members as (
    select
        carrier_key,
        carrier_id,
        carrier_name,
        service_level,
        is_deleted,
        {%- for name in declared %}
        {{ adapter.quote(name) }},
        {%- endfor %}
        effective_start,
        effective_end,
        effective_end = {{ end_of_time() }} as is_current,
        false as is_inferred
    from ranges

    union all

    select
        {{ carrier_key('carrier_id', start_of_time()) }} as carrier_key,
        carrier_id,
        null as carrier_name,
        null as service_level,
        case when carrier_id is null then false end as is_deleted,
        {%- for name in declared %}
        null as {{ adapter.quote(name) }},
        {%- endfor %}
        {{ start_of_time() }} as effective_start,
        {{ end_of_time() }} as effective_end,
        true as is_current,
        carrier_id is not null as is_inferred
    from without_records
)

select * from members
