"""Addresses from the settings. They take their logins from the environment, and no message may repeat those."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from waybill.landing.origins.offers import UnreachableError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"(?<=://)[^/]*(?=@)")


def expand(address: str) -> str:
    """A variable in the place of a user or password may hold any character."""

    def value(match: re.Match[str]) -> str:
        if found := os.environ.get(match[1], "").strip():
            return found
        raise UnreachableError(f"its address needs the environment variable {match[1]}. Set that where Waybill runs.")

    def escaped(login: re.Match[str]) -> str:
        return _VARIABLE.sub(lambda match: quote(value(match), safe="%:"), login[0])

    return _VARIABLE.sub(value, _LOGIN.sub(escaped, address, count=1)).strip()


@contextmanager
def reaching(address: str = "") -> Iterator[None]:
    """Turns a library's error into a cause. Each driver has classes of its own, so any may come."""
    try:
        yield
    except UnreachableError:
        raise
    except ImportError as error:
        raise UnreachableError(f"it needs a Python package that is not installed ({error}). Install it.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        cause = getattr(error, "orig", None) or error
        if isinstance(cause, OSError) and cause.errno and cause.errno in errno.errorcode:
            raise UnreachableError(f"{os.strerror(cause.errno)}.") from None
        text = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise UnreachableError(f"{_without_secrets(text, address)[:300].rstrip('.')}.") from None


def _without_secrets(text: str, address: str) -> str:
    """A secret is whatever came from the environment, and an address's login and query, whole or in pieces."""
    hidden = [os.environ.get(name, "") for name in _VARIABLE.findall(address)]
    hidden += [*re.findall(r"(?<=://).*(?=@)", address), *re.findall(r"=([^&;]+)", address)]
    pieces = {piece for whole in hidden for piece in (whole.strip(), *re.split(r"[:/@?&;=\s]", whole.split("://")[-1]))}
    spellings = {spelling for piece in pieces for spelling in (piece, unquote(piece), quote(piece, safe=""))}
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        text = re.sub(re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text
