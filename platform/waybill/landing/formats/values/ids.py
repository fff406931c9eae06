"""Read an id that a spreadsheet or a dataframe took for a number."""

import re
from decimal import Decimal

DRESSED = r"[1-9]\d*[.,]0(?:0|0{3,})?|0\.0|\d[.,]\d+[eE]\+?\d\d|\d[eE]\+\d\d|[1-9]\d{0,2}(?:,\d{3}){2,}(?:\.0+)?|'\d+"
"""`1.000` is left alone, since it may be a thousand, and so is `12E345`, which is as likely an id of its own."""
FLOAT_EXACT_BELOW = 2**53
SHEET_EXACT_BELOW = 10**15


def parse_id(text: str) -> tuple[str | None, str]:
    """The id as it was before, or None and why not."""
    if not re.fullmatch(DRESSED, text, re.A):
        return text, ""
    if text.startswith("'"):
        return text[1:], ""
    is_grouped = text.count(",") > 1
    number = Decimal(text.replace(",", "" if is_grouped else "."))
    exponent = int(number.as_tuple().exponent)
    if number != int(number):
        return text, ""
    if exponent <= 0 and number < (SHEET_EXACT_BELOW if is_grouped or "E" in text else FLOAT_EXACT_BELOW):
        return str(int(number)), ""
    return None, "was rounded by a spreadsheet" + ("" if "E" in text else " or a dataframe")
