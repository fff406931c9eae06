"""Downloads a report. Its URL is a secret, so no message here quotes it, the server or a library's error."""

import base64
import hashlib
import os
import re
import socket
import ssl
import string
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, HTTPMessage, HTTPResponse, IncompleteRead, InvalidURL
from pathlib import Path
from typing import IO
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from waybill.core.errors import FileRefusedError
from waybill.core.settings.reports import ReportSettings
from waybill.landing.formats.limits import MIB

MOST_REDIRECTS = 10

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PAGE = re.compile(rb"\A(\xef\xbb\xbf)?\s*<(!|\?xml|[a-z]+[\s>/])", re.IGNORECASE)
_TAG = re.compile(rb"</?(html|head|body|form|script|title)[\s>]", re.IGNORECASE)
_USE_EXPORT_LINK = "Give the link that exports CSV, and share it so that it opens without signing in."


class UnreachableError(Exception):
    """The report could not be fetched this time. The message follows the words "could not be fetched: "."""


@dataclass(frozen=True)
class Download:
    sha256: str
    etag: str | None


def download(report: ReportSettings, target: Path, unless_etag: str | None = None) -> Download | None:
    """None if the server says that it still has `unless_etag`. Raises FileRefusedError where a person must act."""
    deadline, digest = time.monotonic() + report.timeout_seconds, hashlib.sha256()
    with target.open("wb") as copy:
        response = _open(report, unless_etag, deadline)
        if response is None:
            return None
        with response:
            for block in _body(response, report, deadline):
                digest.update(block)
                copy.write(block)
            etag, media_type = response.headers["ETag"], response.headers.get_content_type()
    _refuse_pages(target, media_type)
    return Download(digest.hexdigest(), etag)


def _open(report: ReportSettings, unless_etag: str | None, deadline: float) -> HTTPResponse | None:
    # Built by hand, because the stock opener also follows file: and ftp: links.
    opener = request.OpenerDirector()
    for handler in (
        *(request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler(), request.UnknownHandler()),
        *(request.HTTPCookieProcessor(), _Redirects(deadline)),
        *(request.HTTPErrorProcessor(), request.HTTPDefaultErrorHandler()),
    ):
        opener.add_handler(handler)
    try:
        response: HTTPResponse = opener.open(_request(report, unless_etag), timeout=report.timeout_seconds)
    except HTTPError as error:
        error.close()
        if unless_etag and error.code == HTTPStatus.NOT_MODIFIED:
            return None
        raise UnreachableError(f"the server answered with status {error.code}") from None
    except (ValueError, InvalidURL):
        raise FileRefusedError("its url, or one that it leads to, is not a valid http or https address.") from None
    except (OSError, HTTPException) as error:
        raise UnreachableError(_cause(error, report)) from None
    if response.status not in (HTTPStatus.OK, HTTPStatus.NON_AUTHORITATIVE_INFORMATION, HTTPStatus.NO_CONTENT):
        response.close()
        raise UnreachableError(f"the server answered with status {response.status}, and not with the whole report")
    return response


def _request(report: ReportSettings, unless_etag: str | None) -> request.Request:
    parts = urlsplit(_VARIABLE.sub(_variable, report.url or "").strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError
    path, query = (quote(part, safe=string.punctuation) for part in (parts.path, parts.query))
    asked = request.Request(urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, query, "")))
    asked.add_header("User-Agent", "waybill")
    if parts.username is not None:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        asked.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
    if unless_etag:
        asked.add_header("If-None-Match", unless_etag)
    return asked


def _variable(match: re.Match[str]) -> str:
    if value := os.environ.get(match[1]):
        return value
    raise FileRefusedError(f"its url needs the environment variable {match[1]}. Set that where Waybill runs.")


class _Redirects(request.HTTPRedirectHandler):
    max_redirections = max_repeats = MOST_REDIRECTS

    def __init__(self, deadline: float) -> None:
        self._deadline, self._count = deadline, 0

    def redirect_request(
        self, req: request.Request, fp: IO[bytes], code: int, msg: str, headers: HTTPMessage, newurl: str
    ) -> request.Request | None:
        # Otherwise the redirect's own body is read to its end, however long that is.
        fp.close()
        self._count += 1
        if self._count > MOST_REDIRECTS:
            raise UnreachableError(f"it redirects more than {MOST_REDIRECTS} times")
        if urlsplit(newurl).scheme not in ("https", req.type):
            raise UnreachableError("it redirects to an address that is not https")
        req.timeout = self._deadline - time.monotonic()
        if req.timeout <= 0:
            raise TimeoutError
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _body(response: HTTPResponse, report: ReportSettings, deadline: float) -> Iterator[bytes]:
    size = 0
    try:
        # read1 returns what has come, so a server that trickles can't outlast the deadline.
        while block := response.read1(MIB):
            size += len(block)
            if size + (response.length or 0) > report.size_limit_mb * MIB:
                raise FileRefusedError(
                    f"it is larger than its size_limit_mb of {report.size_limit_mb} MiB. Raise that, or split it."
                )
            if time.monotonic() > deadline:
                raise TimeoutError
            yield block
        if response.length:
            raise IncompleteRead(b"")
    except (OSError, HTTPException, ValueError) as error:
        raise UnreachableError(_cause(error, report)) from None


def _cause(error: Exception, report: ReportSettings) -> str:
    match error.reason if isinstance(error, URLError) else error:
        case TimeoutError():
            return f"it took longer than its timeout_seconds of {report.timeout_seconds:g}"
        case socket.gaierror():
            return "its host name was not found"
        case ssl.SSLCertVerificationError():
            return "the server's certificate is not trusted"
        case ssl.SSLError():
            return "no secure connection could be made"
        case IncompleteRead():
            return "the download was cut short"
        case OSError(errno=int(number)):
            return f"the connection failed ({os.strerror(number)})"
    return "the server's answer was not understood"


def _refuse_pages(file: Path, media_type: str) -> None:
    """The type alone does not tell, since some servers call everything HTML."""
    with file.open("rb") as content:
        head = content.read(MIB).lstrip()
    if _PAGE.match(head) or (media_type == "text/html" and _TAG.search(head, 0, 4096)):
        raise FileRefusedError(f"it is a web page, not a table; a login page, perhaps. {_USE_EXPORT_LINK}")
    if media_type == "application/json" and head.startswith(b"{") and b"\n{" not in head:
        raise FileRefusedError(f"it is one JSON object, not a table; an error message, perhaps. {_USE_EXPORT_LINK}")
