"""Waybill's Dagster definitions.

`build` gives any home's, to merge with your own. `defs`, which workspace.yaml loads, are those of the home at
WAYBILL_HOME, or else ./waybill-data. They are made on first use, so that to import `build` makes no home.
"""

import gc

from waybill.core.home import Home
from waybill.orchestration import build as build
from waybill.orchestration import build_definitions


def __getattr__(name: str) -> object:
    if name != "defs":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # As in the command: dbt makes many objects that never die, and the collector would walk them often.
    gc.set_threshold(100_000, 20, 100)
    return globals().setdefault(name, build_definitions(Home.locate().create()))


def __dir__() -> list[str]:
    return ["build", "defs"]
