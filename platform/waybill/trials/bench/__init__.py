"""The benchmark: one night by Waybill and by its alternatives, on the same files, and Waybill's targets.

`plan` says what to run and `running` runs it. The alternatives' own projects are in sql/, dbt/ and sqlmesh/.
"""
