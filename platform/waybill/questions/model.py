"""What a kind of question is made of."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from waybill.core.doubts import Doubt
from waybill.core.wording import money
from waybill.warehouse.writer import Writer


@dataclass(frozen=True)
class File:
    """A reading, and the file that it is of."""

    reading_id: int
    feed: str
    source: str
    path: str


@dataclass(frozen=True)
class Trial:
    """What a detector is given."""

    writer: Writer
    new: Mapping[int, File]
    """The readings that are about to count for the first time. Only these can be made to wait."""
    files: Mapping[int, File]
    """Every reading."""
    shared: dict[object, Any] = field(default_factory=dict)
    """For what several detectors need, such as the rows of a model that is built for them all."""


@dataclass(frozen=True)
class Case:
    """The doubts of one question."""

    writer: Writer
    source: str | None
    subject: str
    doubts: Sequence[Doubt]
    files: Mapping[int, File]

    @property
    def stake(self) -> Decimal:
        return sum((doubt.stake for doubt in self.doubts), Decimal(0))

    @property
    def stake_in_words(self) -> str:
        """Such as `17.00 USD and 9.00 EUR`, or nothing."""
        stakes = {self.writer.settings.currency: self.stake}
        for doubt in self.doubts:
            for currency, amount in doubt.foreign_stakes.items():
                stakes[currency] = stakes.get(currency, Decimal(0)) + amount
        return " and ".join(f"{money(amount)} {currency}" for currency, amount in stakes.items() if amount)

    def details(self, name: str) -> list[Any]:
        """The distinct values of one detail, in the order of the files."""
        return list(dict.fromkeys(doubt.details[name] for doubt in self.doubts if name in doubt.details))


@dataclass(frozen=True)
class Answer:
    name: str
    """What is typed. Where the setting has a value of one word, it is that word."""
    effect: str
    """What it would do, as a sentence."""
    settings: Mapping[str, object]
    """What it writes. A list is added to the one that is there, and so is a table."""
    source: str | None = None
    """The source under which those go. None is the top of waybill.toml."""


Detector = Callable[[Trial, str], Iterable[Doubt]]
"""Is given the kind's name too."""


@dataclass(frozen=True)
class Kind:
    name: str
    feeds: Collection[str]
    detect: Detector
    text: Callable[[Case], str]
    """What was seen and what is asked. The examples and the money at stake are added to it."""
    answers: Callable[[Case], Sequence[Answer]]
    is_of_a_source: bool = True
    """Otherwise one question covers every source."""
