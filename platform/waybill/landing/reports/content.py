"""A report's content in the one shape that every report is stored in."""

import hashlib
import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from waybill.landing.formats import read_cells

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Content:
    """The header and each row are a JSON list on one line. Changing that spelling changes every fingerprint."""

    header: str
    rows: list[str]
    warnings: tuple[str, ...] = ()

    @classmethod
    def read(cls, file: Path) -> Self:
        """`file` is a private copy: the reader works beside it. Raises FileRefusedError."""
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            table = read_cells(file, Path(scratch))
        return cls(_ENCODER.encode(table.columns), [_ENCODER.encode(row) for row in table.rows], table.warnings)

    @cached_property
    def digest(self) -> str:
        """Tells that nothing has changed without a call of dbt. It is never published."""
        return hashlib.sha256("\n".join([self.header, *sorted(self.rows)]).encode()).hexdigest()
