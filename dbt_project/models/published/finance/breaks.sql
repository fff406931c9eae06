-- int_breaks, as last settled. A break belongs to its own period, or to the first that was open when it opened.
with breaks as (
    select * from {{ source('finance', 'breaks') }}
),

last_run as (
    select max(clock) as clock from {{ source('control', 'runs') }}
),

first_open as (
    select
        breaks.break_id,
        {{ add_days('max(signoffs.end_date)', 1) }} as start_date
    from breaks
    inner join {{ source('finance', 'signoffs') }} as signoffs on breaks.opened_run_id > signoffs.signoff_run_id
    group by breaks.break_id
),

booked as (
    select
        breaks.break_id,
        greatest(breaks.event_date, coalesce(first_open.start_date, breaks.event_date)) as event_date
    from breaks
    left join first_open on breaks.break_id = first_open.break_id
),

own as (
    {{ periods_of('booked') }}
)

select
    breaks.break_id,
    breaks.kind,
    breaks.event_date,
    breaks.carrier_id,
    breaks.difference,
    breaks.owner,
    breaks.opened_at,
    breaks.status,
    -- The exponent makes it a float. Trino would round a decimal quotient up before it is cut.
    cast(floor(
        {{ time_between('breaks.opened_at', 'coalesce(breaks.settled_at, last_run.clock)', 'second') }} / 864e2
    ) as bigint) as age_days,
    breaks.overbilled_shipments,
    breaks.settled_at,
    breaks.resolved_by,
    breaks.reason,
    breaks.overbilled_day,
    breaks.overdue,
    own.period
from breaks
cross join last_run
inner join booked on breaks.break_id = booked.break_id
left join own on booked.event_date = own.event_date
{{ stored_in_order(['breaks.break_id']) }}
