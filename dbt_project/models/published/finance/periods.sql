-- Every period from the first in the books to the last that is booked to. The first sign-off covers all before it.
with signoffs as (
    select * from {{ source('finance', 'signoffs') }}
),

runs as (
    select * from {{ source('control', 'runs') }}
),

-- A cost line dated in the future opens no period.
known as (
    select event_date from {{ source('published', 'changes') }}
    where event_date >= {{ books_start() }}
    union all
    select event_date from {{ source('finance', 'reconciliation') }}
    where event_date <= (select cast(max(runs.clock) as date) from runs)
    union all
    select {{ add_days('signoffs.end_date', 'steps.step') }} as event_date from signoffs
    cross join ({{ steps(2) }}) as steps
),

span as (
    select
        min(event_date) as first_day,
        max(event_date) as last_day
    from known
),

periods as (
    select
        calendar.period,
        calendar.start_date,
        calendar.end_date
    from {{ source('finance', 'calendar') }} as calendar
    inner join span on calendar.end_date >= span.first_day and calendar.start_date <= span.last_day
),

first_signoff as (
    select min(end_date) as end_date from signoffs
)

select
    periods.period,
    case
        when signoffs.closed_by is not null then 'closed'
        when signoffs.signed_off_by is not null then 'signed_off'
        else 'open'
    end as status,
    signoffs.version,
    signoffs.signed_off_by,
    signoffs.closed_by,
    signing.clock as signed_off_at,
    closing.clock as closed_at,
    nullif(signoffs.period, periods.period) as covered_by,
    statements.sha256 as statement_sha256,
    periods.start_date,
    periods.end_date
from periods
cross join first_signoff
left join signoffs on greatest(periods.end_date, first_signoff.end_date) = signoffs.end_date
left join runs as signing on signoffs.signoff_run_id = signing.run_id
left join runs as closing on signoffs.close_run_id = closing.run_id
left join {{ source('finance', 'statements') }} as statements
    on periods.period = statements.period and statements.name like '%.html'
{{ stored_in_order(['periods.start_date']) }}
