"""What workspace.yaml loads: the Dagster definitions for the home at WAYBILL_HOME, or else ./waybill-data."""

import gc

from waybill.core.home import Home
from waybill.orchestration import build_definitions

# As in the command: dbt makes many objects that never die, and the collector would walk them often.
gc.set_threshold(100_000, 20, 100)

home = Home.locate().create()
defs = build_definitions(home)
