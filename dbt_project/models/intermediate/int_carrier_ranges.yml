version: 2

unit_tests:
  - name: a_declared_attribute_and_a_deletion_each_start_a_version_and_equal_neighbours_merge
    model: int_carrier_ranges
    overrides:
      macros:
        # A name that the model also uses for itself.
        this_run: {columns: {carriers: {place: text}}}
    given:
      - input: ref('stg_carriers')
        format: csv
        rows: |
          record_id,carrier_id,is_deleted,is_live,effective_start
          1,A,false,true,2026-01-01 00:00:00
          2,A,false,true,2026-01-10 00:00:00
          3,A,false,true,2026-01-20 00:00:00
          4,A,false,false,2026-01-25 00:00:00
      - input: ref('carrier_records')
        format: sql
        rows: |
          select '1' as record_id, 'north' as declared_place, cast(null as timestamp) as deleted_at
          union all select '2', 'north', null
          union all select '3', 'south', timestamp '2026-02-01 00:00:00'
          union all select '4', 'west', null
    expect:
      format: csv
      rows: |
        place,is_deleted,effective_start,effective_end
        north,false,1900-01-01 00:00:00,2026-01-20 00:00:00
        south,false,2026-01-20 00:00:00,2026-02-01 00:00:00
        south,true,2026-02-01 00:00:00,9999-12-31 00:00:00
