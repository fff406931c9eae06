-- Every month from the first in the books to the last that is booked to. The first sign-off covers all before it.
with signoffs as (
    select * from {{ source('finance', 'signoffs') }}
),

runs as (
    select * from {{ source('control', 'runs') }}
),

-- A cost line dated in the future opens no month.
known as (
    select {{ period_of('event_date') }} as period from {{ source('published', 'changes') }}
    where event_date >= {{ books_start() }}
    union all
    select {{ period_of('event_date') }} as period from {{ source('finance', 'reconciliation') }}
    where event_date <= (select cast(max(runs.clock) as date) from runs)
    union all
    select period from signoffs
    union all
    select period from {{ ref('ledger_windows') }}
),

span as (
    select
        min(period) as first_period,
        max(period) as last_period
    from known
),

months as (
    select {{ period_of(start_of('span.first_period', 'steps.step')) }} as period
    from span
    cross join ({{ steps(2400) }}) as steps
    where {{ start_of('span.first_period', 'steps.step') }} <= {{ start_of('span.last_period') }}
),

first_signoff as (
    select min(period) as period from signoffs
)

select
    months.period,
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
    nullif(signoffs.period, months.period) as covered_by,
    statements.sha256 as statement_sha256
from months
cross join first_signoff
left join signoffs on greatest(months.period, first_signoff.period) = signoffs.period
left join runs as signing on signoffs.signoff_run_id = signing.run_id
left join runs as closing on signoffs.close_run_id = closing.run_id
left join {{ source('finance', 'statements') }} as statements
    on months.period = statements.period and statements.name like '%.html'
{{ stored_in_order(['months.period']) }}
