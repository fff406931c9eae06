# Read by `dagster dev` in this folder when DAGSTER_HOME is not set. Each home has its own copy.
telemetry:
  enabled: false
nux:
  enabled: false
