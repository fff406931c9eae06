-- The sums of each build of int_parcels. A build never changes, so each is summed once.
with covering as (
    {{ with_cover('build > ' ~ last_build()) }}
),

-- Audited in a foreign currency, the variance is valued at the bill's rate, and the rest of the bill settles the cost.
valued as (
    select
        *,
        case
            when audit_currency is null or expected is null then null
            when event_date = parcel_day and currency = audit_currency
                then converted_bill - {{ at_bills_rate('(billed - expected + accrued)') }} - covered
            else -covered
        end as realized,
        case
            when belonging = 'unnamed' or expected is not null then null
            when is_voided then 'voided'
            when belonging = 'parcel' then 'unaudited'
            else belonging
        end as kind
    from covering
),

summed as (
    select
        build,
        event_date,
        carrier_id,
        currency,
        parcel_day,
        version,
        {{ net('invoiced') }} as invoiced,
        {{ net('covered') }} as covered,
        {{ net('original_covered') }} as original_covered,
        {{ net('realized') }} as realized,
        {{ net('fees') }} as fees,
        {% for kind in ('unaudited', 'voided', 'ambiguous', 'not_shipped') -%}
        {{ net("case when kind = '" ~ kind ~ "' then invoiced - fees end") }} as {{ kind }},
        {% endfor -%}
        cast(sum(
            case
                when belonging != 'parcel' or event_date != parcel_day then 0
                when lacks_rate or (kind = 'unaudited' and (charges != 0 or credits != 0)) then sign
                else 0
            end
        ) as bigint) as unaudited_rows,
        {% for side in ('charges', 'credits') -%}
        {{ net("case when belonging = 'unnamed' and " ~ side ~ ' != 0 then invoiced end') }} as unnamed_{{ side }},
        {{ net("case when belonging = 'unnamed' then " ~ side ~ ' end') }} as original_unnamed_{{ side }},
        {% endfor -%}
        cast(sum(case when belonging = 'parcel' or not lacks_rate or invoiced != 0 then sign else 0 end) as bigint)
            as row_count,
        cast(sum(case when belonging in ('parcel', 'unnamed') and charges > 0 then sign else 0 end) as bigint)
            as charged_rows
    from valued
    group by build, event_date, carrier_id, currency, parcel_day, version
)

select * from summed
