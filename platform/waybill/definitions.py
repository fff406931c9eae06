"""What workspace.yaml loads: the Dagster definitions for the home at WAYBILL_HOME, or else ./waybill-data."""

import gc

from waybill.core.home import Home
from waybill.operations.copies import write_catalog
from waybill.orchestration import build_definitions
from waybill.warehouse.reader import EarlierFormatError, read_record

# As in the command: dbt makes many objects that never die, and the collector would walk them often.
gc.set_threshold(100_000, 20, 100)

home = Home.locate().create()
try:
    if home.catalog.exists():
        with read_record(home):
            pass
except EarlierFormatError:
    # The sensors only read, so they would find a home from an earlier release closed until its first load.
    write_catalog(home, "upgrade")
defs = build_definitions(home)
