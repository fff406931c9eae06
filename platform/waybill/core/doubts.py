"""A doubt: something in one file that has two readings, which give different numbers."""

from decimal import Decimal
from typing import Any

from pydantic import BaseModel, ConfigDict


class Doubt(BaseModel):
    """Readers and detectors find them. Those of one kind, source and subject make one question."""

    model_config = ConfigDict(frozen=True)

    kind: str
    subject: str = ""
    """What an answer would cover, where that is less than the whole source: a column, an event type, an invoice."""
    examples: tuple[str, ...] = ()
    """What was seen, as in `line 4 ends with "1"`. Each follows the file's path and a comma."""
    stake: Decimal = Decimal(0)
    """The most money by which the answers differ, in this file."""
    foreign_stakes: dict[str, Decimal] = {}
    """The same for the amounts in other currencies than the home's, by currency. `stake` leaves those out."""
    details: dict[str, Any] = {}
    """Whatever else its kind's text and answers need, as plain JSON."""
    reading_id: int = 0
    """The reading that waits. A reader leaves it to the lander."""
    other_reading_id: int | None = None
    """Another file that has a part in it."""
