name: snapshot_tools
version: "0.1.0"
config-version: 2
require-dbt-version: ">=1.9.0"
macro-paths: [macros]
