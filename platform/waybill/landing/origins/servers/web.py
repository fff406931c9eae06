"""A web server. Any part of a link can be its secret, so no message here quotes it or a library's error."""

import html
import logging
import os
import posixpath
import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path
from urllib.parse import SplitResult, quote, unquote, unquote_to_bytes, urljoin, urlsplit

import requests

from waybill.core.errors import FileRefusedError
from waybill.core.wording import size
from waybill.landing.formats import limits
from waybill.landing.origins.offers import UnreachableError
from waybill.landing.origins.servers import SILENCE_SECONDS, Entry

MOST_REDIRECTS = 10
_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|script)", re.IGNORECASE)
_LINK = re.compile(r"""<a\s[^>]*?href\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)

# Its messages quote the link.
logging.getLogger("urllib3").setLevel(logging.ERROR)


class Web:
    def __init__(self, address: SplitResult, connections: ExitStack) -> None:
        self._address = address._replace(netloc=address.netloc.rpartition("@")[2], fragment="")
        self._session = connections.enter_context(requests.Session())
        self._session.max_redirects = MOST_REDIRECTS
        self._session.headers.update({"User-Agent": "waybill", "Accept-Encoding": "identity"})
        if address.username is not None:
            login = (unquote_to_bytes(text or "") for text in (address.username, address.password))
            self._session.auth = requests.auth.HTTPBasicAuth(*login)
        self._links = {unquote(address.path): self._address.geturl()}

    def _link(self, name: str) -> str:
        return self._links.get(name) or self._address._replace(path=quote(name)).geturl()

    @contextmanager
    def _ask(self, method: str, name: str) -> Iterator[requests.Response]:
        try:
            with self._session.request(
                method, self._link(name), stream=True, timeout=SILENCE_SECONDS, hooks={"response": check_redirect}
            ) as response:
                if method == "GET" and response.status_code not in (200, 203, 204):
                    raise UnreachableError(f"the server answered with status {response.status_code}.")
                yield response
        except (requests.RequestException, ValueError) as error:
            raise UnreachableError(cause_of(error, f"the server was silent for {SILENCE_SECONDS} seconds.")) from None

    def entries(self, folder: str) -> list[Entry]:
        """The links of the folder's index page that lead into it."""
        with self._ask("GET", f"{folder.rstrip('/')}/") as response:
            page = response.content.decode(errors="replace")
        here, found = urlsplit(response.url), {}
        for link in (urlsplit(urljoin(response.url, html.unescape("".join(each)))) for each in _LINK.findall(page)):
            above, _, last = unquote(link.path).rstrip("/").rpartition("/")
            if link[:2] == here[:2] and above == unquote(here.path).rstrip("/") and last:
                name = posixpath.join(folder, last)
                self._links[name] = link._replace(query=link.query or self._address.query).geturl()
                found[name] = Entry(name, "folder" if link.path.endswith("/") else "unknown")
        if not found and not re.search(r"index of|directory listing|parent directory", page, re.IGNORECASE):
            raise UnreachableError("the server shows no list of its files there; a login page, perhaps.")
        return list(found.values())

    def look(self, name: str) -> Entry:
        """A signed link is often good for GET alone, so a refusal here says nothing."""
        with self._ask("HEAD", name) as response:
            headers = response.headers if response.status_code == HTTPStatus.OK else {}
        modified = None
        with suppress(KeyError, ValueError):
            modified = parsedate_to_datetime(headers["Last-Modified"]).timestamp()
        length = "" if "Content-Encoding" in headers else headers.get("Content-Length", "")
        # A program that makes its answer anew may make none for HEAD.
        size = int(length) or None if length.isdecimal() else None
        return Entry(name, "file", size, modified, {"etag": headers["ETag"]} if "ETag" in headers else {})

    def fetch(self, entry: Entry, target: Path) -> bool:
        with self._ask("GET", entry.name) as response, target.open("wb") as copy:
            for block in response.iter_content(limits.MIB):
                copy.write(block)
                if copy.tell() > limits.FILE_BYTES:
                    raise FileRefusedError(f"it is larger than {size(limits.FILE_BYTES)}. Split it into parts.")
        with target.open("rb") as copy:
            if _PAGE.match(copy.read(1024)):
                # It is not kept, since such a page often quotes the link.
                raise UnreachableError("it gives a web page, not a file; a login page, perhaps.")
        return "Content-Length" in response.headers or bool(response.raw.chunked)


def check_redirect(response: requests.Response, **_: object) -> None:
    if response.is_redirect:
        # Otherwise the redirect's own body is read to its end, however long that is.
        response.close()
        onward = urlsplit(urljoin(response.url, response.headers["Location"]))
        if onward.scheme not in ("https", urlsplit(response.url).scheme):
            raise UnreachableError("it redirects to an address that is not https.")


def cause_of(error: BaseException | None, of_timeout: str) -> str:
    match error:
        case None:
            return "the server's answer was not understood."
        case TimeoutError() | requests.Timeout():
            return of_timeout
        case requests.TooManyRedirects():
            return f"it redirects more than {MOST_REDIRECTS} times."
        case requests.exceptions.ChunkedEncodingError():
            return "the download was cut short."
        case requests.exceptions.InvalidURL():
            return "its url, or one that it leads to, is not a valid http or https address."
        case requests.exceptions.SSLError():
            return "no secure connection could be made, or the server's certificate is not trusted."
        case socket.gaierror():
            return "its host name was not found."
        case OSError(errno=int(number)):
            return f"the connection failed ({os.strerror(number)})."
    return cause_of(error.__cause__ or error.__context__, of_timeout)
