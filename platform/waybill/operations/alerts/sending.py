"""Sends an alert to one Apprise URL. The URL is a secret: nothing here logs it, raises it or returns it."""

import logging
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from waybill.landing.origins.addresses import expand

Severity = Literal["info", "warning", "failure"]
"""As Apprise names them. PagerDuty, for one, takes a failure as critical."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# These put URLs and servers' replies in their messages.
_TALKATIVE_LOGGERS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager")
_MAY_MEAN_TOO_LONG = (400, 413, 414, 422)
_SHORT_ENOUGH = 300
_LONGEST_REST_SECONDS = 6 * 3600
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Failure:
    why: str
    """In words that follow the URL's name."""
    is_rejected: bool = False
    """The service is up, and would not have this alert."""
    retry_after: float = 0

    def __str__(self) -> str:
        return self.why


def send(url: str, title: str, *texts: str, severity: Severity = "info") -> Failure | None:
    """`texts` get shorter. It sends the first that fits the service, and the next if that is refused as too long."""
    if unset := [name for name in _VARIABLE.findall(url) if not os.environ.get(name)]:
        return Failure(f"needs the environment variable {unset[0]}, which is not set")
    # Apprise loads over a hundred plugins, and most runs have nothing to send.
    import apprise
    from urllib3 import Retry, exceptions

    with _overheard() as answers:
        try:
            service: Any = apprise.Apprise.instantiate(expand(url))
            if service is None:
                return Failure("is not a URL that Apprise understands")
            for heading, text in _fitting(service, title, texts):
                answers.clear()
                if apprise.Apprise(service).notify(
                    text, heading, notify_type=apprise.NotifyType(severity), body_format=apprise.NotifyFormat.TEXT
                ):
                    return None
                if not answers or answers[-1].status_code not in _MAY_MEAN_TOO_LONG or len(text) <= _SHORT_ENOUGH:
                    break
        except Exception as error:
            return Failure(f"failed with {type(error).__name__}")
    if not answers:
        return Failure("could not be reached, or refused it")
    status, rest = answers[-1].status_code, 0.0
    with suppress(exceptions.InvalidHeader, ValueError):
        rest = min(Retry().parse_retry_after(answers[-1].headers.get("Retry-After", "0")), _LONGEST_REST_SECONDS)
    is_rejected = 400 <= status < 500 and status not in (408, 429)
    return Failure(f"could not be reached, or refused it (HTTP {status})", is_rejected, rest)


def _fitting(service: Any, title: str, texts: Sequence[str]) -> list[tuple[str, str]]:
    """Titles and texts. Many services count the title in. What still overflows, Apprise cuts from the end."""
    if service.overflow_mode == "split":
        return [(title, texts[0])]
    service.overflow_mode = "truncate"
    room = service.body_maxlen - len(title) - 20
    return [(title, text) for text in texts if len(text) <= room] or [("Waybill", texts[-1])]


@contextmanager
def _overheard() -> Iterator[list[Any]]:
    """Keeps servers' answers out of the logs, and collects them: Apprise itself tells only whether it has sent."""
    from requests.adapters import HTTPAdapter

    answers, build_response = [], HTTPAdapter.build_response

    def keep(*arguments: Any) -> Any:
        answers.append(answer := build_response(*arguments))
        return answer

    def drop(record: logging.LogRecord) -> bool:
        return False

    with _one_at_a_time, ExitStack() as undo:
        HTTPAdapter.build_response = keep  # type: ignore[method-assign, assignment]
        undo.callback(setattr, HTTPAdapter, "build_response", build_response)
        for logger in map(logging.getLogger, _TALKATIVE_LOGGERS):
            logger.addFilter(drop)
            undo.callback(logger.removeFilter, drop)
        yield answers
