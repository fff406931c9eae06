-- One row per version of a carrier that has records: half-open ranges that cover all time.
with counted as (
    select
        *,
        -- Systems write "always" as year 1 and the like. Of several such records, the last is in force.
        greatest(effective_start, {{ start_of_time() }}) as starts_at
    from {{ ref('stg_carriers') }}
    where dbt_valid_to is null and is_live and effective_start < {{ end_of_time() }}
),

ranked as (
    select
        *,
        row_number() over (
            partition by carrier_id, starts_at
            order by effective_start desc, ranked_at desc, delivery_order desc, line desc
        ) as place
    from counted
),

compared as (
    select
        *,
        row_number() over history = 1 as is_first,
        (
            carrier_name is distinct from lag(carrier_name) over history
            or service_level is distinct from lag(service_level) over history
            or is_deleted is distinct from lag(is_deleted) over history
        ) as differs
    from ranked
    where place = 1
    window history as (partition by carrier_id order by starts_at)
),

versions as (
    select
        carrier_id,
        carrier_name,
        service_level,
        is_deleted,
        delivery_id,
        case when is_first then {{ start_of_time() }} else starts_at end as effective_start,
        coalesce(
            lead(starts_at) over (partition by carrier_id order by starts_at), {{ end_of_time() }}
        ) as effective_end
    from compared
    where is_first or differs
),

keyed as (
    select
        *,
        {{ carrier_key('carrier_id', 'effective_start') }} as carrier_key
    from versions
)

select * from keyed
