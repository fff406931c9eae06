"""Runs the user's after_publish command, at least once for each new version."""

import logging
import os
import subprocess
import sys

from waybill.core import progress
from waybill.warehouse.workplaces import workplace_of
from waybill.warehouse.writer import Writer

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 600


def run_after_publish(writer: Writer) -> None:
    """A failure warns and is tried again by the next run. The command's words may hold secrets, and are not shown."""
    version = workplace_of(writer).version_shown()
    if version <= writer.warehouse.value("select coalesce(max(version), 0) from control.announced"):
        return
    if writer.settings.after_publish and (problem := _run(writer, version)):
        log.warning("Version %d is published, but the after_publish command %s.", version, problem)
        return
    writer.warehouse.execute("insert into control.announced values (?)", version)


def _run(writer: Writer, version: int) -> str | None:
    progress.program("Running the after_publish command")
    try:
        finished = subprocess.run(
            writer.settings.after_publish,
            cwd=writer.home.root,
            env=os.environ | {"WAYBILL_HOME": str(writer.home.root), "WAYBILL_VERSION": str(version)},
            stdin=subprocess.DEVNULL,
            # Standard output is for Waybill's own results.
            stdout=sys.__stderr__,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"was stopped after {TIMEOUT_SECONDS} seconds"
    except (OSError, ValueError) as error:
        return f"could not start ({getattr(error, 'strerror', 'it holds a NUL')})"
    return f"ended with status {finished.returncode}" if finished.returncode else None
