"""Runs exports side by side, each in a process, so that one which hangs or crashes can harm nothing else."""

import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from datetime import datetime

from waybill.core.home import Home
from waybill.exporting import outcomes
from waybill.exporting.outcomes import Outcome


def bring_up_to_date(home: Home, names: Iterable[str], now: datetime) -> dict[str, Outcome]:
    """It takes no writer's lock. An export's failure is its outcome."""
    with ExitStack() as stack:
        workers = {name: stack.enter_context(_start(home, name, now)) for name in names}
        return {name: _outcome(home, name, worker.wait()) for name, worker in workers.items()}


def _start(home: Home, name: str, now: datetime) -> "subprocess.Popen[bytes]":
    """It ends when its input closes, as that does even if we are killed. What a library prints may hold a login."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "waybill.exporting.worker", home.root, name, now.isoformat()],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _outcome(home: Home, name: str, status: int) -> Outcome:
    if not status:
        return outcomes.last_outcome(home, name)
    problem = f"its process ended with status {status}. See that this machine has free memory and disk."
    outcome = outcomes.failed(home, name, problem)
    with suppress(OSError):
        outcomes.record(home, name, outcome)
    return outcome
