"""Waybill: carrier files in, a shipment warehouse out.

The interface is the ``waybill`` command, the published tables, ``waybill.definitions`` and
``waybill.WaybillComponent``. Every other module is internal.
"""

from importlib import import_module


def __getattr__(name: str) -> object:
    """Dagster takes seconds to import, and most commands don't need it."""
    if name != "WaybillComponent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("waybill.orchestration.component"), name)


def __dir__() -> list[str]:
    return [*globals(), "WaybillComponent"]
