"""Warehouses other than DuckDB, in which dbt then runs.

The home stays the record on every engine: files land in it, it keeps the books, and it has each published version. The
engine gets a mirror of what dbt reads, and gives back what Python reads. So all that is in an engine can be made again
from the home, and a home can move between engines.

`engine` is what each must offer, `copies` keeps its tables in step with the home's, and `mirror` is the workplace.
"""
