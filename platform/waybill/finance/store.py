"""The statements and journals that `close` stored under published/, each with its hash."""

import hashlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from waybill.core.errors import WaybillError
from waybill.core.files import write_atomically
from waybill.core.home import Home
from waybill.finance.calendar import Period
from waybill.warehouse import Warehouse
from waybill.warehouse.writer import Writer

Files = dict[str, bytes]
"""Content by file name."""


@dataclass(frozen=True)
class StoredStatement:
    period: str
    name: str
    """The path under published/."""
    sha256: str


def stored_statements(writer: Writer) -> list[StoredStatement]:
    return [StoredStatement(*row) for row in writer.warehouse.rows("from finance.statements order by name")]


def keep(writer: Writer, period: Period, files: Files) -> list[StoredStatement]:
    """Call this in the transaction that closes the period. If that fails, the next close writes over the files."""
    stored = []
    for file_name, content in files.items():
        statement = StoredStatement(period.name, f"statements/{file_name}", hashlib.sha256(content).hexdigest())
        write_atomically(writer.home.published / statement.name, content)
        writer.warehouse.execute(
            "insert into finance.statements values (?, ?, ?)", statement.period, statement.name, statement.sha256
        )
        stored.append(statement)
    return stored


def fetch(home: Home, reader: Warehouse, period: Period | str, only: str = "") -> Files:
    """Empty for a period that has no stored statement."""
    files = {}
    for name, sha256 in reader.rows(
        "select name, sha256 from finance.statements where period = ? and ends_with(name, ?) order by name",
        *(str(period), only),
    ):
        path, remedy = home.published / name, "Restore it from a backup of the home."
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise WaybillError(f"The statement that closed {period}, {path}, is missing. {remedy}") from None
        if hashlib.sha256(content).hexdigest() != sha256:
            raise WaybillError(f"The statement that closed {period}, {path}, has been changed since. {remedy}")
        files[PurePosixPath(name).name] = content
    return files
