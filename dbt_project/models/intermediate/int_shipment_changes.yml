unit_tests:
  - name: each_difference_from_the_published_row_has_its_cause
    model: int_shipment_changes
    overrides:
      macros:
        this_run: &run
          {published_version: 4, now: "2026-03-03 01:00:00", batch: 0, timezone: UTC,
           restate_all: false, billable_events: [], repeating_events: [], single_events: [d], id_reuse_days: false,
           columns: {events: {}}}
    given:
      - {input: ref('int_carrier_ranges'), rows: []}
      - {input: "ref('int_routes')", format: sql, rows: select 1}
      - {input: "ref('int_quotes')", format: sql, rows: select 1}
      - {input: "ref('int_exchange_rates')", format: sql, rows: select 1}
      - {input: "ref('int_pending_spans')", format: sql, rows: select 1}
      - {input: "source('published', 'member_days')", format: sql, rows: select 1}
      - input: ref('stg_first_events')
        format: csv
        rows: |
          shipment_id,event_type,event_timestamp,is_void,pending_cause,is_live,last_published_on
          today,d,2026-03-02 00:00:00,false,arrival,true,2026-03-02
          yesterday,d,2026-03-01 23:59:59,false,arrival,true,2026-03-02
          void_at_once,d,2026-03-02 10:00:00,true,arrival,true,2026-03-02
          never_counted,d,2026-03-02 10:00:00,false,,false,2026-03-02
          restored,d,2026-03-02 10:00:00,false,withdrawal,true,2026-03-02
      - input: ref('int_winners')
        format: csv
        rows: |
          shipment_id,event_type,event_timestamp,revenue,is_void,pending_cause,had_row,has_arrival,stretch,is_contested,reading_id,line
          same,d,2026-03-01 10:00:00,1,false,arrival,true,true,1900-01-01,true,2,1
          dearer,d,2026-03-01 10:00:00,2,false,arrival,true,true,1900-01-01,true,2,1
          moved,d,2026-03-02 10:00:00,1,false,arrival,true,true,1900-01-01,true,2,1
          voided,d,2026-03-01 10:00:00,1,true,arrival,true,true,1900-01-01,true,2,1
          back_again,d,2026-03-01 10:00:00,1,false,arrival,true,true,1900-01-01,true,2,1
          rekeyed,d,2026-03-01 10:00:00,1,false,,true,false,1900-01-01,true,2,1
          reread,d,2026-03-01 10:00:00,3,false,rebuild,false,false,1900-01-01,false,1,6
          as_published,d,2026-03-01 10:00:00,1,false,,false,false,1900-01-01,false,1,100
          lost,d,2026-03-01 10:00:00,1,false,,false,false,1900-01-01,false,1,200
      - input: ref('int_pending_keys')
        rows:
          - {shipment_id: withdrawn, event_type: d, scanned_at: "1900-01-01", withdrawal_delivery_id: 7, delivery_id: 7}
      - input: source('scope', 'facts')
        format: csv
        rows: |
          shipment_id,event_type,event_timestamp,event_date,revenue,carrier_key,line,reading_id
          same,d,2026-03-01 10:00:00,2026-03-01,1,0,1,1
          dearer,d,2026-03-01 10:00:00,2026-03-01,1,0,2,1
          moved,d,2026-03-01 10:00:00,2026-03-01,1,0,3,1
          voided,d,2026-03-01 10:00:00,2026-03-01,1,0,4,1
          rekeyed,d,2026-03-01 10:00:00,2026-03-01,1,99,5,1
          reread,d,2026-03-01 10:00:00,2026-03-01,1,0,6,1
          withdrawn,d,2026-03-01 10:00:00,2026-03-01,1,0,7,1
          as_published,d,2026-03-01 10:00:00,2026-03-01,1,0,100,1
    expect:
      format: csv
      rows: |
        shipment_id,sign,cause,is_replaced
        today,1,new,false
        yesterday,1,late,false
        restored,1,withdrawal,false
        dearer,1,correction,false
        dearer,-1,correction,true
        moved,1,correction,false
        moved,-1,correction,false
        voided,-1,void,false
        back_again,1,correction,false
        rekeyed,1,carrier_change,false
        rekeyed,-1,carrier_change,true
        reread,1,rebuild,false
        reread,-1,rebuild,true
        withdrawn,-1,withdrawal,false
        lost,1,rebuild,false

  - name: a_fact_has_its_business_date_and_only_billable_money
    model: int_shipment_changes
    overrides:
      macros:
        this_run: {<<: *run, timezone: America/New_York, billable_events: [delivered]}
    given:
      - {input: ref('int_carrier_ranges'), rows: []}
      - {input: "ref('int_routes')", format: sql, rows: select 1}
      - {input: "ref('int_quotes')", format: sql, rows: select 1}
      - {input: "ref('int_exchange_rates')", format: sql, rows: select 1}
      - {input: "ref('int_pending_spans')", format: sql, rows: select 1}
      - {input: "source('published', 'member_days')", format: sql, rows: select 1}
      - {input: ref('int_winners'), rows: []}
      - {input: ref('int_pending_keys'), rows: []}
      - {input: "source('scope', 'facts')", rows: []}
      - input: ref('stg_first_events')
        format: csv
        rows: |
          event_type,event_timestamp,revenue,is_void,pending_cause,is_live
          delivered,2025-11-01 03:30:00,5,false,arrival,true
          picked_up,2025-11-03 04:30:00,5,false,arrival,true
    expect:
      format: csv
      rows: |
        event_type,event_date,revenue
        delivered,2025-10-31,5
        picked_up,2025-11-02,
