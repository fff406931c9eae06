"""Seeded draws from integer arithmetic and md5 alone, which no release of Python or DuckDB can change."""

import hashlib

WHOLE = 2**32
"""An even draw is a whole number below this."""

# The fractional parts of the golden ratio and of the square root of 2, as shares of WHOLE.
GOLDEN_STEP = 2_654_435_769
SILVER_STEP = 1_779_033_703

MIXING_MACROS = (
    "create macro stir(x) as (x * 6364133) & 1099511627775",
    "create macro fold(x) as xor(x, x >> 19)",
)
"""Each one permutes the numbers of 40 bits, so mixing never makes two of them equal."""


def draw(seed: int, purpose: str, below: int) -> int:
    digest = hashlib.md5(f"{seed} {purpose}".encode(), usedforsecurity=False).digest()
    return int.from_bytes(digest) % below


def share(fraction: float) -> int:
    """The bound below which that fraction of even draws lie."""
    return round(fraction * WHOLE)


def even_draw(counter: str, step: int, offset: str) -> str:
    """SQL for a draw that fills its range evenly as the counter rises.

    Independent draws would now and then make a tenth of a small carrier's day late, and trip a monitor.
    """
    return f"(({counter} * {step} + {offset}) & {WHOLE - 1})"


def mixed(number: str) -> str:
    """SQL that scrambles a number of 40 bits into another."""
    return f"fold(stir(fold(stir(fold(stir({number}))))))"
