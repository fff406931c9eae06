# Dagster's settings for this home. Its run history is kept beside this file; nothing in the warehouse depends on it.
telemetry:
  enabled: false
nux:
  enabled: false
