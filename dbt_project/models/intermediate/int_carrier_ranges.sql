-- One row per version of a carrier that has records: half-open ranges that cover all time.
{% set attributes = carrier_attributes(prefix='declared_') %}

-- The staged snapshot says which records count. Declared attributes are looked up, since a home may drop one or
-- change its type, and a snapshot's column can do neither.
with counted as (
    select
        staged.carrier_id,
        staged.carrier_name,
        staged.service_level,
        staged.is_deleted,
        {% for name in declared_carrier_attributes(prefix='declared_') %}
        records.{{ name }},
        {% endfor %}
        records.deleted_at,
        staged.delivery_id,
        -- Systems write "always" as year 1 and the like. Of several such records, the last is in force.
        greatest(staged.effective_start, {{ start_of_time() }}) as starts_at,
        row_number() over (
            partition by staged.carrier_id, greatest(staged.effective_start, {{ start_of_time() }})
            order by staged.effective_start desc, staged.ranked_at desc, staged.delivery_order desc, staged.line desc
        ) as place
    from {{ ref('stg_carriers') }} as staged
    left join {{ ref('carrier_records') }} as records on staged.record_id = records.record_id
    where staged.dbt_valid_to is null and staged.is_live and staged.effective_start < {{ end_of_time() }}
),

states as (
    select
        carrier_id,
        {{ attributes | join(', ') }},
        delivery_id,
        starts_at
    from counted
    where place = 1 and (deleted_at is null or deleted_at > starts_at)

    union all

    select
        carrier_id,
        {% for name in attributes %}
        {{ 'true as ' if name == adapter.quote('is_deleted') }}{{ name }},
        {% endfor %}
        delivery_id,
        greatest(deleted_at, starts_at) as starts_at
    from counted
    where place = 1 and deleted_at is not null
),

compared as (
    select
        *,
        row_number() over history = 1 as is_first,
        {{ differs_from_row_before(attributes, 'history') }} as differs
    from states
    window history as (partition by carrier_id order by starts_at)
),

versions as (
    select
        *,
        case when is_first then {{ start_of_time() }} else starts_at end as effective_start,
        coalesce(
            lead(starts_at) over (partition by carrier_id order by starts_at), {{ end_of_time() }}
        ) as effective_end
    from compared
    where is_first or differs
),

keyed as (
    select
        carrier_id,
        {% for name in carrier_attributes() %}
        {{ attributes[loop.index0] }} as {{ name }},
        {% endfor %}
        delivery_id,
        effective_start,
        effective_end,
        {{ carrier_key('carrier_id', 'effective_start') }} as carrier_key
    from versions
)

select * from keyed
