"""Ctrl-C, SIGTERM and Dagster's Terminate all stop a step in one way: by KeyboardInterrupt, on which dbt cancels."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPPED = "it was stopped"
"""The detail of such a run, whose outcome is `failed`."""


@contextmanager
def on_signals() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        # DuckDB turns an interrupt into an error of its own, which something on the way may have handled.
        if received:
            raise KeyboardInterrupt
