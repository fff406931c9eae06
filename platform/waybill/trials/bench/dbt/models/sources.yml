sources:
  - name: raw
    tables:
      - name: events
        config:
          event_time: event_timestamp
  - name: analytics
    tables:
      - name: dim_carrier
