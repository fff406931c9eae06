"""dbt's own event for each node that it finishes, for whoever listens. Importing this does not import dbt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Listener = Callable[[dict[str, Any]], None]

listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """It is called in dbt's thread, with the event as `dbt --log-format json` would print it."""
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)
