version: 2

# The tables that Python keeps. A source with a Dagster asset key shows in the asset graph; the rest are bookkeeping.
sources:
  - name: raw
    description: What was delivered. Rows are only ever added.
    tables:
      - name: events
        description: One row per reading and line of a status file. `reason` is set where the row is quarantined.
        config: {meta: {dagster: {asset_key: [raw_events]}}}
      - name: carriers
        description: One row per reading and line of a carrier file.
        config: {meta: {dagster: {asset_key: [raw_carriers]}}}
      - name: costs
        description: One row per reading and line of finance's cost feed.
        config: {meta: {dagster: {asset_key: [raw_costs]}}}
      - name: reading_states
        description: One row per reading, with its delivery's place in the order and whether it counts now.

  - name: control
    description: What the run was asked to do.
    tables:
      - name: run
        description: One row of JSON, with the clock and the settings. Read it through `this_run()`.
      - name: backfills
        description: Ranges of event dates to rebuild, until a candidate that covers them is published.

  - name: published
    description: The state that the last published version was made from. Each candidate is computed against it.
    tables:
      - name: versions
        description: One row per published version.
        config: {meta: {dagster: {asset_key: [published_version]}}}
      - name: readings
        description: Every reading that the published version has taken into account, and whether it counted.
      - name: dim_carrier
        description: dim_carrier as of each version.
      - name: member_days
        description: int_member_days as of the last version.
      - name: fct_shipments
        description: The published fact.
      - name: shipment_changes
        description: The published change log.
