-- One row per version, date and carrier with first reports. An event is due in the load on the day after its own.
with first_reports as (
    select
        bookings.*,
        {{ business_date('versions.published_at', this_run()) }} as published_on
    from {{ ref('bookings') }} as bookings
    inner join {{ ref('versions') }} as versions on bookings.version = versions.version
    where not bookings.is_adjustment and bookings.cause in ('new', 'late')
)

select
    period,
    version,
    event_date,
    carrier_id,
    cast(
        case when cause = 'late' then greatest({{ time_between('event_date', 'published_on') }} - 1, 1) else 0 end
        as bigint
    ) as days_late,
    rows_changed as row_count
from first_reports
