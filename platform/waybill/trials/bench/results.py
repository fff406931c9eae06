"""What the benchmark measured."""

from dataclasses import dataclass, field

from waybill.trials.bench.processes import Usage


@dataclass(frozen=True)
class Result:
    name: str
    title: str
    size: str
    usage: Usage
    rows_off: int | None = None
    is_waybill: bool = False
    added_bytes: int | None = None
    """How much larger its folder became, raw apart."""
    heavy_imports: tuple[str, ...] = ()


@dataclass
class Outcome:
    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason, by part."""
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def wrong(self) -> list[Result]:
        """Where Waybill differs from the right answer."""
        return [result for result in self.results.values() if result.is_waybill and result.rows_off]


class NotInstalledError(Exception):
    """A contender can't run here, which is no failure."""
