version: 2

unit_tests:
  - name: an_update_of_a_table_with_no_key_deletes_no_carrier
    model: carrier_records
    overrides: &run
      macros:
        this_run: {holdback_minutes: 60, columns: {carriers: {}}}
    given:
      - &readings
        input: source('raw', 'reading_states')
        format: csv
        rows: |
          reading_id,delivery_order,landed_at,is_live
          1,1,2026-03-01 01:00:00,true
          2,2,2026-03-02 01:00:00,true
          3,3,2026-03-02 02:00:00,true
          4,4,2026-03-03 01:00:00,true
      - input: source('raw', 'carriers')
        format: csv
        rows: |
          reading_id,line,carrier_id,carrier_name,_fivetran_id,_fivetran_deleted,_fivetran_synced
          1,2,LATER_STAMP,Old,a,true,2026-02-10 07:00:01
          1,3,LATER_STAMP,New,b,false,2026-02-10 07:00:00
          1,4,SAME_STAMP,New,b,false,2026-02-10 07:00:00
          1,5,SAME_STAMP,Old,a,true,2026-02-10 07:00:00
          1,6,OLD_STAMP,Old,a,false,2026-02-01 00:00:00
          2,2,OLD_STAMP,Old,a,true,2026-02-01 00:00:00
          2,3,OLD_STAMP,New,b,false,2026-03-01 12:00:00
          4,2,LATER_STAMP,Old,a,true,2026-02-10 07:00:01
          4,3,LATER_STAMP,New,b,true,2026-03-02 12:00:00
    expect:
      format: csv
      rows: |
        carrier_id,carrier_name,is_deleted,effective_start
        LATER_STAMP,New,false,2026-02-10 07:00:00
        LATER_STAMP,New,true,2026-03-02 12:00:00
        SAME_STAMP,New,false,2026-02-10 07:00:00
        OLD_STAMP,Old,false,2026-02-01 00:00:00
        OLD_STAMP,New,false,2026-03-01 12:00:00

  - name: a_deletion_under_an_old_stamp_is_held_back_from_when_it_was_seen_and_a_re_sync_undoes_it
    model: carrier_records
    overrides: *run
    given:
      - *readings
      - input: source('raw', 'carriers')
        format: csv
        rows: |
          reading_id,line,carrier_id,_fivetran_deleted,_fivetran_synced
          1,2,STAYS_GONE,false,2026-02-01 00:00:00
          2,2,STAYS_GONE,true,2026-02-01 00:00:00
          4,2,STAYS_GONE,true,2026-02-01 00:00:00
          1,3,SOON_BACK,false,2026-02-01 00:00:00
          2,3,SOON_BACK,true,2026-02-01 00:00:00
          3,3,SOON_BACK,false,2026-03-02 01:30:00
          1,4,SLOW_SYNC,false,2026-02-01 00:00:00
          2,4,SLOW_SYNC,true,2026-02-01 00:00:00
          4,4,SLOW_SYNC,false,2026-03-02 00:50:00
    expect:
      format: csv
      rows: |
        carrier_id,is_deleted,effective_start,_fivetran_synced
        STAYS_GONE,false,2026-02-01 00:00:00,2026-02-01 00:00:00
        STAYS_GONE,true,2026-03-02 01:00:00,2026-03-02 01:00:00
        SOON_BACK,false,2026-02-01 00:00:00,2026-02-01 00:00:00
        SOON_BACK,false,2026-03-02 01:30:00,2026-03-02 01:30:00
        SLOW_SYNC,false,2026-02-01 00:00:00,2026-02-01 00:00:00
        SLOW_SYNC,false,2026-03-02 00:50:00,2026-03-02 00:50:00

  - name: history_mode_deletes_a_carrier_where_no_row_follows_on_an_end
    model: carrier_records
    overrides: *run
    given:
      - *readings
      - input: source('raw', 'carriers')
        format: csv
        rows: |
          reading_id,line,carrier_id,_fivetran_deleted,effective_start,_fivetran_end
          1,2,A,false,2026-01-01 00:00:00,2026-01-09 23:59:59.999
          1,3,A,false,2026-01-10 00:00:00,2026-01-20 00:00:00
          1,4,A,false,2026-02-01 00:00:00,9999-12-31 23:59:59.999
          1,5,B,false,2026-01-01 00:00:00,2026-02-10 00:00:00
    expect:
      format: csv
      rows: |
        carrier_id,effective_start,deleted_at
        A,2026-01-01 00:00:00,
        A,2026-01-10 00:00:00,2026-01-20 00:00:00
        A,2026-02-01 00:00:00,
        B,2026-01-01 00:00:00,2026-02-10 00:00:00
