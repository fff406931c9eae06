unit_tests:
  - name: the_winner_has_the_highest_priority_then_the_latest_stamp_then_the_latest_arrival
    model: int_rivals
    overrides:
      macros:
        this_run: &run
          {repeating_events: [], single_events: ["*"], billable_events: [], id_reuse_days: false, columns: {events: {}}}
    given:
      - input: ref('stg_events')
        format: csv
        rows: |
          shipment_id,line,priority,ranked_at,arrival,revenue,ignore_resent_rows,is_live,is_contested
          priority,1,0,2026-03-01,1,1,false,true,true
          priority,2,-1,2026-03-09,2,2,false,true,true
          stamp,3,0,2026-03-02,1,1,false,true,true
          stamp,4,0,2026-03-01,2,2,false,true,true
          arrival,5,0,2026-03-01,1,1,false,true,true
          arrival,6,0,2026-03-01,2,2,false,true,true
          withdrawn,7,0,2026-03-01,1,1,false,true,true
          withdrawn,8,0,2026-03-02,2,2,false,false,true
          resent,9,0,2026-03-01,1,1,true,true,true
          resent,10,0,2026-03-02,2,2,true,true,true
          resent,11,0,2026-03-03,3,1,true,true,true
    expect:
      format: csv
      rows: |
        line,place
        1,1
        2,2
        3,1
        4,2
        5,2
        6,1
        7,1
        9,2
        10,1
        11,3

  - name: rows_are_cut_where_two_neighbours_are_more_than_a_gap_apart
    model: int_rivals
    overrides:
      macros:
        this_run: {<<: *run, single_events: [], id_reuse_days: 10}
    given:
      - input: ref('stg_events')
        format: csv
        rows: |
          event_type,line,event_timestamp,arrival,ignore_resent_rows,is_live,is_contested
          scan,1,2026-03-01 10:00:00,1,false,true,true
          scan,2,2026-03-01 10:00:01,2,false,true,true
          scan,3,2026-03-01 10:00:01,3,false,true,true
          delivered,4,2026-03-01 10:00:00,4,false,true,true
          delivered,5,2026-03-11 10:00:00,5,false,true,true
          delivered,6,2026-03-21 10:00:00,6,false,true,true
          delivered,7,2026-03-26 10:00:00,7,false,false,true
          delivered,8,2026-03-31 10:00:01,8,false,true,true
    expect:
      format: csv
      rows: |
        line,stretch,place
        1,2026-03-01 10:00:00,1
        2,2026-03-01 10:00:01,2
        3,2026-03-01 10:00:01,1
        4,2026-03-01 10:00:00,3
        5,2026-03-01 10:00:00,2
        6,2026-03-01 10:00:00,1
        8,2026-03-31 10:00:01,1

  - name: each_amount_is_the_best_one_stated_above_the_best_void
    model: int_rivals
    overrides:
      macros:
        this_run: *run
    given:
      - input: ref('stg_events')
        format: csv
        rows: |
          shipment_id,line,arrival,revenue,carrier_cost,is_void,ignore_resent_rows,is_live,is_contested
          two_sources,1,1,10,,false,false,true,true
          two_sources,2,2,,8,false,false,true,true
          cleared,3,1,10,8,false,false,true,true
          cleared,4,2,0,,false,false,true,true
          back_again,5,1,10,8,false,false,true,true
          back_again,6,2,10,8,true,false,true,true
          back_again,7,3,,1,false,false,true,true
    expect:
      format: csv
      rows: |
        line,key_revenue,key_carrier_cost
        1,10,8
        2,10,8
        3,0,8
        4,0,8
        5,,1
        6,,1
        7,,1
