-- Every month from the first with facts to the last that is booked to. The first sign-off covers all before it.
with known_days as (
    select event_date from published.changes
    union all
    select cast(period || '-01' as date) from finance.signoffs
    union all
    select frozen_before from finance.ledger_windows
),

months as (
    select
        strftime(
            unnest(generate_series(date_trunc('month', min(event_date)), max(event_date), interval 1 month)), '%Y-%m'
        ) as period
    from known_days
),

first_signoff as (
    select min(period) as period from finance.signoffs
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
left join finance.signoffs as signoffs on greatest(months.period, first_signoff.period) = signoffs.period
left join control.runs as signing on signoffs.signoff_run_id = signing.run_id
left join control.runs as closing on signoffs.close_run_id = closing.run_id
left join finance.statements as statements on months.period = statements.period and statements.name like '%.html'
order by months.period
