"""What workspace.yaml loads: the Dagster definitions for the home at WAYBILL_HOME, or else ./waybill-data."""

from waybill.core.home import Home
from waybill.orchestration import build_definitions

defs = build_definitions(Home.locate().create())
