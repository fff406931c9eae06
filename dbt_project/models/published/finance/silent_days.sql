-- One row per carrier and day without events on which its habit, in that period and the month before, says it had some.
-- One that reports on most days is expected on each, apart from weekdays that it never uses. Any other is missed once
-- it has been quiet to the end for a week, and for longer than it ever was before.
{% set a_monday = "date '1900-01-01'" %}
{% set longest_period = 53 * 7 %}

with periods as (
    select
        period,
        cast({{ dbt.dateadd('month', -1, 'start_date') }} as date) as habit_starts,
        start_date as first_day,
        {{ add_days('end_date', 1) }} as next_first_day
    from {{ ref('periods') }}
),

reported as (
    select
        periods.*,
        days.carrier_id,
        days.event_date,
        lag(days.event_date) over (partition by periods.period, days.carrier_id order by days.event_date) as day_before
    from periods
    inner join {{ ref('daily_revenue') }} as days
        on periods.habit_starts <= days.event_date and periods.next_first_day > days.event_date
    where days.carrier_id is not null
),

habits as (
    select
        period,
        first_day,
        next_first_day,
        carrier_id,
        min(event_date) as first_report,
        max(event_date) as last_report,
        count(*) as days_reported,
        {{ time_between('min(event_date)', 'max(event_date)') }} + 1 as days_spanned,
        greatest(coalesce(max({{ time_between('day_before', 'event_date') }}), 0), 7) as longest_gap
    from reported
    group by period, first_day, next_first_day, carrier_id
),

weekdays as (
    select distinct
        period,
        carrier_id,
        mod({{ time_between(a_monday, 'event_date') }}, 7) as weekday
    from reported
),

calendar as (
    select
        habits.*,
        {{ add_days('habits.first_day', 'steps.step') }} as event_date,
        habits.days_reported >= 3 and 2 * habits.days_reported > habits.days_spanned as is_daily,
        {{ add_days('habits.last_report', 'habits.longest_gap + 1') }} as overdue_on
    from habits
    inner join ({{ steps(longest_period) }}) as steps
        on steps.step < {{ time_between('habits.first_day', 'habits.next_first_day') }}
)

select
    calendar.period,
    calendar.carrier_id,
    calendar.event_date,
    case when calendar.is_daily then calendar.event_date else greatest(calendar.event_date, calendar.overdue_on) end
        as noticed_after
from calendar
left join reported
    on calendar.period = reported.period and {{ same_carrier_day('calendar', 'reported') }}
left join weekdays
    on
        calendar.period = weekdays.period
        and calendar.carrier_id = weekdays.carrier_id
        and mod({{ time_between(a_monday, 'calendar.event_date') }}, 7) = weekdays.weekday
where
    reported.event_date is null
    and calendar.event_date > calendar.first_report
    and case
        when calendar.is_daily then calendar.days_spanned < 14 or weekdays.weekday is not null
        else calendar.event_date > calendar.last_report and calendar.overdue_on < calendar.next_first_day
    end
