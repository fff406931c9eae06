# Dagster's settings for this home. Its run history is kept beside this file; nothing in the warehouse depends on it.
telemetry:
  enabled: false
nux:
  enabled: false
# A run that has not started in ten minutes, or stopped in three, gives up its place in the queue.
run_monitoring:
  enabled: true
  start_timeout_seconds: 600
  cancel_timeout_seconds: 180
retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days: {skipped: 1, failure: 30, success: 90}
# The first start parses the dbt project.
code_servers:
  local_startup_timeout: 600
