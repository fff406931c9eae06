"""The currencies that Waybill knows."""

from functools import cache

_WITHDRAWN = ("ANG", "BGN", "CYP", "EEK", "HRK", "LTL", "LVL", "MTL", "ROL", "SIT", "SKK", "SLL", "TRL", "ZWL")
"""Old files still have them, and most are in the ECB's history."""
_NO_CURRENCY = ("XTS", "XXX")
_PLACES_KEPT = 4
"""For gold and the like, which have no minor unit."""


@cache
def minor_units() -> dict[str, int]:
    """By ISO 4217 code, the number of decimal places in which it is paid."""
    from iso4217 import Currency  # It parses its table, which most runs never need.

    listed = {each.code: each.exponent for each in Currency if each.code not in _NO_CURRENCY}
    withdrawn = dict.fromkeys(_WITHDRAWN, 2) | {"TRL": 0}
    return withdrawn | {code: _PLACES_KEPT if places is None else places for code, places in listed.items()}
