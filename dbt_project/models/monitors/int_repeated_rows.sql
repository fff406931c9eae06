-- One row per unpublished reading, date and carrier with rows that were delivered before.
-- A duplicate has the key of an earlier line of its file, or the key and values of a row in an earlier file.
-- A reverting row repeats an earlier one, has no updated_at, and so wins over the correction that came between.
{% set run = this_run() %}
{% set key = 'shipment_id, event_type' %}
{% set values = event_values() | join(', ') ~ ', is_void' %}

with contested as (
    select
        key_hash,
        first_reading_id
    from {{ ref('int_pending_keys') }}
    where is_contested
),

arrived as (
    select
        key_hash,
        count(*) = 1 and count(updated_at) = 1 as is_one_stamped_row
    from {{ source('raw', 'events') }}
    where
        reading_id in (
            select reading_id from {{ ref('stg_event_readings') }}
            where is_live and pending_cause is not null
        )
        and key_hash in (select key_hash from contested)
        and reason is null
    group by key_hash
),

corrected as (
    select distinct key_hash from {{ ref('shipment_changes') }}
    where cause in ('correction', 'void')
),

-- One stamped row that changes the fact is a plain correction. Most nights have nothing else, and read no history.
suspects as (
    select
        contested.key_hash,
        contested.first_reading_id
    from arrived
    inner join contested on arrived.key_hash = contested.key_hash
    left join corrected on arrived.key_hash = corrected.key_hash
    where not (arrived.is_one_stamped_row and corrected.key_hash is not null)
),

readings_since as (
    select * from {{ ref('stg_event_readings') }}
    where is_live and reading_id >= (select min(first_reading_id) from suspects)
),

suspect_rows as (
    select {{ key }}, {{ values }}, updated_at, reading_id, line
    from {{ source('raw', 'events') }}
    where
        key_hash in (select key_hash from suspects)
        and reading_id in (select reading_id from readings_since)
        and reason is null
),

delivered as (
    select
        suspect_rows.*,
        readings_since.ignore_resent_rows,
        readings_since.pending_cause is not null as is_unpublished,
        coalesce(suspect_rows.updated_at, readings_since.landed_at) as ranked_at,
        readings_since.delivery_order * 4294967296 + suspect_rows.line as arrival
    from suspect_rows
    inner join readings_since on suspect_rows.reading_id = readings_since.reading_id
),

-- A row's `original` is the arrival of the first row with its key and values.
traced as (
    select
        *,
        min(arrival) over (partition by {{ key }}, {{ values }}) as original,
        line > min(line) over (partition by {{ key }}, reading_id) as repeats_key_in_file,
        ignore_resent_rows and updated_at is null
        and arrival > min(arrival) over (partition by {{ key }}, {{ values }}, updated_at) as keeps_old_rank
    from delivered
),

ranked as (
    select
        *,
        lead(original) over best_first as beaten_original,
        first_value(original) over best_first as winning_original
    from traced
    window best_first as (partition by {{ key }}, keeps_old_rank order by ranked_at desc, arrival desc)
),

judged as (
    select
        reading_id,
        carrier_id,
        shipment_id,
        {{ business_date('event_timestamp', run) }} as event_date,
        -- A source with ignore_resent_rows is known to send its earlier files' rows again.
        repeats_key_in_file or (arrival > original and not ignore_resent_rows) as is_duplicate,
        arrival > original and updated_at is null and not keeps_old_rank
        and original = winning_original and original != beaten_original as is_reverting
    from ranked
    where is_unpublished
),

counted as (
    select
        reading_id,
        event_date,
        carrier_id,
        count(case when is_duplicate then 1 end) as duplicate_rows,
        count(case when is_reverting then 1 end) as reverting_rows,
        min(case when is_reverting then shipment_id end) as reverted_shipment_id
    from judged
    where is_duplicate or is_reverting
    group by reading_id, event_date, carrier_id
)

select * from counted
