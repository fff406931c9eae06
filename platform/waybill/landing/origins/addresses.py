"""Addresses from the settings. They take their logins from the environment, and no message may repeat those."""

import errno
import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import SplitResult, quote, unquote

from waybill.core.errors import FileRefusedError
from waybill.landing.origins.offers import StillGrowingError, UnreachableError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"(?<=://)[^/]*(?=@)")


def expand(address: str) -> str:
    """A variable in the place of a user or password may hold any character."""

    def value(match: re.Match[str]) -> str:
        if found := os.environ.get(match[1], "").strip():
            return found
        raise UnreachableError(f"its address needs the environment variable {match[1]}. Set that where Waybill runs.")

    def escaped(login: re.Match[str]) -> str:
        return _VARIABLE.sub(lambda match: quote(value(match), safe=":"), login[0])

    return _VARIABLE.sub(value, _LOGIN.sub(escaped, address, count=1)).strip()


def check_login_is_safe(address: SplitResult, allow_cleartext: bool) -> None:
    is_anonymous = address.scheme == "ftp" and address.username in ("anonymous", "ftp")
    has_login = (address.username or address.password) and not is_anonymous
    if address.scheme in ("ftp", "http") and has_login and not (allow_cleartext or is_this_machine(address.hostname)):
        safe = "sftp" if address.scheme == "ftp" else "https"
        raise UnreachableError(
            f"{address.scheme}:// would show its login to anyone on the way, so none was sent. "
            f"Use {safe}://, or set allow_cleartext = true in its section."
        )


def is_this_machine(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


@contextmanager
def reaching(address: str = "") -> Iterator[None]:
    """Turns a library's error into a cause. Each driver has classes of its own, so any may come."""
    try:
        yield
    except (UnreachableError, StillGrowingError, FileRefusedError):
        raise
    except ImportError as error:
        raise UnreachableError(f"it needs a Python package that is not installed ({error}). Install it.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        cause = getattr(error, "orig", None) or error
        if isinstance(cause, OSError) and cause.errno and cause.errno in errno.errorcode:
            raise UnreachableError(f"{os.strerror(cause.errno)}.") from None
        if isinstance(cause, FileNotFoundError):
            raise UnreachableError(f"{os.strerror(errno.ENOENT)}.") from None
        if isinstance(cause, EOFError):
            raise UnreachableError("the server closed the connection.") from None
        text = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise UnreachableError(f"{_without_secrets(text, address)[:300].rstrip('.')}.") from None


def _without_secrets(text: str, address: str) -> str:
    """A secret is whatever came from the environment, and an address's login and query, whole or in pieces."""
    text = re.sub(r"\w+://[^\s'\"]+", "***", text)
    hidden = [os.environ.get(name, "") for name in _VARIABLE.findall(address)]
    hidden += [*re.findall(r"(?<=://).*(?=@)", address), *re.findall(r"=([^&;]+)", address)]
    pieces = {piece for whole in hidden for piece in (whole.strip(), *re.split(r"[:/@?&;=\s]", whole.split("://")[-1]))}
    spellings = {spelling for piece in pieces for spelling in (piece, unquote(piece), quote(piece, safe=""))}
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        text = re.sub(re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text
