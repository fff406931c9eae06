"""What a `url` can lead to. Each kind of server lists a folder, looks at a file and fetches it, and changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, Self

SILENCE_SECONDS = 60
"""A transfer may take any time, but not pause for longer."""


@dataclass(frozen=True)
class Entry:
    name: str
    """Its whole path on the server."""
    kind: Literal["file", "folder", "unknown"] = "unknown"
    """Unknown where the listing says too little, as of a link, so that it takes a `look`."""
    size_bytes: int | None = None
    modified: float | None = None
    """In seconds since 1970."""
    marks: Mapping[str, str] = field(default_factory=dict)
    """Whatever else moves when its content does."""

    @property
    def stamp(self) -> str | None:
        if self.modified is None and not self.marks:
            return None
        return " ".join(map(str, (self.size_bytes, self.modified, *self.marks.values())))

    def agrees_with(self, other: Self) -> bool:
        """In all that both say. A listing and a look can differ in detail, and in a time's fraction."""
        pairs = [
            (self.size_bytes, other.size_bytes),
            *((mark, other.marks.get(key)) for key, mark in self.marks.items()),
        ]
        is_as_old = self.modified is None or other.modified is None or abs(self.modified - other.modified) < 1
        return is_as_old and all(one == another for one, another in pairs if None not in (one, another))


class Server(Protocol):
    """A failure is an exception, never an empty answer: FileNotFoundError or PermissionError where those fit."""

    def entries(self, folder: str) -> list[Entry]: ...

    def look(self, name: str) -> Entry: ...

    def fetch(self, entry: Entry, target: Path) -> bool:
        """Returns whether a transfer that broke off would have raised."""
