"""Sends a text to one Apprise URL. The URL is a secret: nothing here logs it, raises it or returns it."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# These put URLs and servers' replies in their messages.
_TALKATIVE_LOGGERS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager")


def send(url: str, title: str, body: str) -> str | None:
    """Returns why it was not sent, in words that follow the URL's name, or else None."""
    if unset := [name for name in _VARIABLE.findall(url) if not os.environ.get(name)]:
        return f"needs the environment variable {unset[0]}, which is not set"
    with _silenced():
        # Apprise loads over a hundred plugins, and most runs have nothing to send.
        import apprise

        try:
            service = apprise.Apprise.instantiate(_VARIABLE.sub(lambda found: os.environ[found[1]], url).strip())
            if service is None:
                return "is not a URL that Apprise understands"
            is_sent = apprise.Apprise(service).notify(
                body, title, notify_type=apprise.NotifyType.WARNING, body_format=apprise.NotifyFormat.TEXT
            )
        except Exception as error:
            return f"failed with {type(error).__name__}"
    return None if is_sent else "could not be reached, or refused it"


@contextmanager
def _silenced() -> Iterator[None]:
    def drop(record: logging.LogRecord) -> bool:
        return False

    for name in _TALKATIVE_LOGGERS:
        logging.getLogger(name).addFilter(drop)
    try:
        yield
    finally:
        for name in _TALKATIVE_LOGGERS:
            logging.getLogger(name).removeFilter(drop)
