-- Fails when a fact has an amount in a currency without a rate for its date: the amount is missing from the totals.
{% set dates = dates_to_measure('missing_rates') %}

with lacking as (
    {{ candidate_facts(dates, lacks_its_rate()) }}
),

amounts as (
    {%- for amount, currency in amount_columns().items() %}
    select
        event_date,
        carrier_id,
        shipment_id,
        {{ currency }} as foreign_currency
    from lacking
    where {{ lacks_its_rate(amount) }}
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

findings as (
    select
        event_date,
        carrier_id,
        count(*) as value,
        foreign_currency || ' has no rate for that date or the seven days before, so the totals lack '
        || {{ counted('count(*)', 'amount') }} || ', such as that of ' || min(shipment_id) as detail
    from amounts
    group by event_date, carrier_id, foreign_currency
)

{{ findings_by_date('findings', dates, this_run().checks.get('missing_rates', {}).get('threshold')) }}
