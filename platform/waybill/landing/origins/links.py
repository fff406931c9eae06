"""Downloads a report. Its link is a secret, so no message here quotes it, the server or a library's error."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import requests
import urllib3

from waybill.core.errors import FileRefusedError
from waybill.core.home import Home
from waybill.core.settings.reports import ReportSettings
from waybill.landing.formats.limits import MIB
from waybill.landing.origins.addresses import check_login_is_safe, expand
from waybill.landing.origins.offers import Copy, UnreachableError
from waybill.landing.origins.servers.web import MOST_REDIRECTS, cause_of, check_redirect

LONGEST_PAUSE_SECONDS = 86_400

_PAGE = re.compile(rb"\A(\xef\xbb\xbf)?\s*<(!|\?xml|[a-z]+[\s>/])", re.IGNORECASE)
_TAG = re.compile(rb"</?(html|head|body|form|script|title)[\s>]", re.IGNORECASE)
_USE_EXPORT_LINK = "Give the link that exports CSV, and share it so that it opens without signing in."


def download(home: Home, report: ReportSettings, target: Path, known: Copy | None = None) -> Copy:
    """Gives `known` back if the server says that it still has that. Raises FileRefusedError where a person must act."""
    deadline, digest = time.monotonic() + report.timeout_seconds, hashlib.sha256()
    # The sensor and the runs are other processes, so the end of a server's Retry-After is this file's time.
    pause = home.private / "retry_after" / hashlib.sha256((report.url or "").encode()).hexdigest()[:16]
    if pause.exists() and pause.stat().st_mtime > time.time():
        raise UnreachableError("the server has asked to be left alone for a while.")
    with target.open("wb") as copy, requests.Session() as session:
        session.max_redirects = MOST_REDIRECTS
        session.headers.update({"User-Agent": "waybill"})
        if known and known.stamp:
            session.headers["If-None-Match"] = known.stamp
        with _get(session, report, deadline, pause) as response:
            if known and response.status_code == HTTPStatus.NOT_MODIFIED:
                return known
            if response.status_code not in (200, 203, 204):
                whole = ", and not with the whole report" if response.ok else ""
                raise UnreachableError(f"the server answered with status {response.status_code}{whole}.")
            for block in _body(response, report, deadline):
                digest.update(block)
                copy.write(block)
    _refuse_pages(target, response.headers.get("Content-Type", "").lower())
    return Copy(digest.hexdigest(), response.headers.get("ETag"))


def _address(report: ReportSettings) -> str:
    """A browser's link names the sheet's tab after `#`, which no server is sent."""
    try:
        parts = urlsplit(expand(report.url or ""))
        check_login_is_safe(parts, report.allow_cleartext)
    except UnreachableError as error:
        raise FileRefusedError(str(error)) from None
    if (tab := parse_qs(parts.fragment).get("gid")) and "gid" not in parse_qs(parts.query):
        parts = parts._replace(query=f"{parts.query}&gid={tab[0]}".lstrip("&"))
    return parts.geturl()


def _get(session: requests.Session, report: ReportSettings, deadline: float, pause: Path) -> requests.Response:
    """A Retry-After is waited for once, if it ends well within the deadline."""

    def watch_redirect(response: requests.Response, **_: object) -> None:
        check_redirect(response)
        if response.is_redirect and time.monotonic() > deadline:
            raise requests.Timeout

    for may_wait in (True, False):
        try:
            seconds = max(deadline - time.monotonic(), 0.01)
            response = session.get(_address(report), stream=True, timeout=seconds, hooks={"response": watch_redirect})
        except ValueError:
            raise FileRefusedError("its url, or one that it leads to, is not a valid http or https address.") from None
        except OSError as error:
            raise UnreachableError(_cause(error, report)) from None
        wait = _retry_after(response)
        if not (wait and may_wait and time.monotonic() + 2 * wait < deadline):
            break
        response.close()
        time.sleep(wait)
    if wait:
        pause.parent.mkdir(exist_ok=True)
        pause.touch()
        os.utime(pause, (time.time(), time.time() + min(wait, LONGEST_PAUSE_SECONDS)))
    return response


def _retry_after(response: requests.Response) -> float:
    if response.status_code in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        with suppress(urllib3.exceptions.InvalidHeader):
            return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0


def _body(response: requests.Response, report: ReportSettings, deadline: float) -> Iterator[bytes]:
    size = 0
    try:
        # read1 returns what has come, so a server that trickles can't outlast the deadline.
        while block := response.raw.read1(MIB, decode_content=True):
            size += len(block)
            if size + (response.raw.length_remaining or 0) > report.size_limit_mb * MIB:
                raise FileRefusedError(
                    f"it is larger than its size_limit_mb of {report.size_limit_mb} MiB. Raise that, or split it."
                )
            if time.monotonic() > deadline:
                raise TimeoutError
            yield block
    except urllib3.exceptions.ProtocolError:
        raise UnreachableError("the download was cut short.") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise UnreachableError(_cause(error, report)) from None


def _cause(error: BaseException, report: ReportSettings) -> str:
    return cause_of(error, f"it took longer than its timeout_seconds of {report.timeout_seconds:g}.")


def _refuse_pages(file: Path, media_type: str) -> None:
    """The type alone does not tell, since some servers call everything HTML."""
    with file.open("rb") as content:
        head = content.read(MIB).lstrip()
    if _PAGE.match(head) or (media_type.startswith("text/html") and _TAG.search(head, 0, 4096)):
        raise FileRefusedError(f"it is a web page, not a table; a login page, perhaps. {_USE_EXPORT_LINK}")
    if media_type.startswith("application/json") and head.startswith(b"{") and b"\n{" not in head:
        raise FileRefusedError(f"it is one JSON object, not a table; an error message, perhaps. {_USE_EXPORT_LINK}")
