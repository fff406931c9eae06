"""Weights and rates in words."""

from decimal import Decimal


def number(value: Decimal | int) -> str:
    """Every digit that it has, without the zeros that its type adds."""
    text = f"{Decimal(value):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
