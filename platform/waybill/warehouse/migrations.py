"""Brings a home from an earlier release up to this one's format.

To change the format: raise FORMAT_VERSION, add the step from the version before it here, and add a home stored by the
new release to tests/fixtures/homes/. A new table needs no step, as every writer creates the tables that are missing.
"""

import logging
from collections.abc import Callable

from waybill.core import home as homes
from waybill.core.files import write_atomically
from waybill.core.home import Home
from waybill.warehouse import Warehouse

log = logging.getLogger(__name__)

STEPS: dict[int, Callable[[Home, Warehouse], None]] = {}
"""By the version that each starts from. A step is run again if it was killed, so it must be safe to repeat."""


def migrate(home: Home, warehouse: Warehouse) -> None:
    """The caller holds the writer's lock."""
    for version in range(home.format_version() or homes.FORMAT_VERSION, homes.FORMAT_VERSION):
        log.warning("Upgrading %s from format version %d to %d.", home.root, version, version + 1)
        with warehouse.transaction():
            STEPS[version](home, warehouse)
        write_atomically(home.format_file, f"{version + 1}\n".encode())
