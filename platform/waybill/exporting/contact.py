"""Every call to a target: how long it may take, and what its failure says to a person."""

import errno
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from waybill.core.settings.exports import ExportSettings
from waybill.landing.origins.addresses import reaching
from waybill.landing.origins.offers import UnreachableError

_ROOM = "Make room in the target, or send less with `tables`."
_LOGIN = "Check the user and the password or key that it logs in with."
_BY_SQLSTATE = {
    "42501": "Let its user create the schema, or create that and grant the user USAGE and CREATE on it.",
    "25006": "Give it the address of a server that can be written to.",
    "53100": _ROOM,
    "55P03": "End the transaction that has kept its tables locked.",
    "2BP01": "Drop or change the view that uses it, since Waybill never drops what is yours.",
    "42701": "Rename the column in its model, or leave the model out with `tables`.",
    "23": "Mend the key in the model's meta, or drop the constraint if it is your own.",
}
"""A class of codes is given by its start."""
_BY_WORDS = {
    r"no space|quota|disk (is )?full|storage ?full|insufficient storage|too large|\b[45]52 ": _ROOM,
    r"authentication|password|pg_hba|role .* does not exist|credentials|access key|signature|\b530 ": _LOGIN,
    r"denied|forbidden|not permitted|read-only|privileges": "Let its user list, read, write and delete there.",
}


class Contact:
    def __init__(self, section: ExportSettings) -> None:
        self._address, self._timeout_seconds = section.url or section.database or "", section.timeout_seconds
        self._deadline = math.inf

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline

    def expect(self, more_seconds: float = 0) -> None:
        """Start the wait for the target anew."""
        self._deadline = time.monotonic() + self._timeout_seconds + more_seconds

    def rest(self) -> None:
        """The target is not what is being waited for."""
        self._deadline = math.inf

    @contextmanager
    def calling(self, more_seconds: float = 0) -> Iterator[None]:
        """`more_seconds` is for a call that has much to do. A failure becomes a cause and a remedy, with no secret."""
        remedy = ""
        self.expect(more_seconds)
        try:
            with reaching(self._address):
                try:
                    yield
                except Exception as error:
                    remedy = "" if isinstance(error, UnreachableError | ImportError) else _remedy(error)
                    raise
        except UnreachableError as error:
            raise UnreachableError(f"{error} {remedy}".strip()) from None
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise UnreachableError(f"the target is full. {_ROOM}") from None
        finally:
            self.rest()


def _remedy(error: Exception) -> str:
    cause = getattr(error, "orig", None) or error
    code = getattr(cause, "pgcode", None) or getattr(cause, "sqlstate", None) or ""
    words = f"{cause} {cause.__cause__ or ''}"
    remedies = (
        *(remedy for start, remedy in _BY_SQLSTATE.items() if code.startswith(start)),
        *(remedy for pattern, remedy in _BY_WORDS.items() if re.search(pattern, words, re.IGNORECASE)),
    )
    return remedies[0] if remedies else "Check its address in waybill.toml, and that the target is up."
