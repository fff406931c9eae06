"""Judge the end of separated text: an upload that broke off within a line can leave a row that looks sound."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from waybill.core.doubts import Doubt
from waybill.landing.formats.containers.text import BLANKS, lines_of
from waybill.landing.formats.tables.records import Dialect, is_blank
from waybill.landing.formats.wording import shown

ROWS_ABOVE = 2_000
NUMBER = re.compile(r"[-+(]?[^\w\s]?(?:\d[\d.,' ]*?)??(?:[.,](\d*))?")
DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
FIXED_FORM_CHARACTERS = 8


def has_last_line_end(path: Path) -> bool:
    """UTF-16 pads a line end with 0, and DOS puts Ctrl-Z after it."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1024, 0))
        return file.read().rstrip(b"\0\x1a \t").endswith((b"\n", b"\r"))


def doubt_about_the_end(blocks: Iterable[bytes], dialect: Dialect, last_line: int, header_line: int) -> Doubt:
    """For a file without its last line end, given its last blocks. If nothing looks cut, its source's habit decides."""
    lines = [line for block in blocks for line in lines_of(block)]
    *above, last = map(dialect.split, lines[-min(max(last_line - header_line, 1), ROWS_ABOVE) :])
    cells, _, is_open = last
    position, text = len(cells) - 1, cells[-1].strip(BLANKS)
    others = [row[position].strip(BLANKS) for row, _, _ in above if len(row) > position and not is_blank(row)]
    sign = None
    if is_open:
        sign = "within quotes"
    elif not lines[-1].endswith(dialect.quote) and text not in others:
        sign = _sign_of_a_cut(text, others)
    example = f"line {last_line} ends with {shown(text) if text else 'a blank'}, {sign or 'and no line end'}"
    return Doubt(kind="cut_file", examples=(example,), details={"looks_cut": bool(sign)})


def _sign_of_a_cut(text: str, above: list[str]) -> str | None:
    counts = Counter(filter(None, above))
    if not counts:
        return None
    own, *decimals = (len(match[1] or "") if (match := NUMBER.fullmatch(each)) else -1 for each in (text, *counts))
    if 0 <= own < min(decimals):
        return f"with fewer decimals than all above it, such as {shown(next(iter(counts)))}"
    for value, count in counts.most_common():
        if value.startswith(text) and count * 20 >= len(above) and (count > 1 or len(above) == 1):
            return f"which is only the start of {shown(value)} above it"
    # Times and tracking numbers differ from row to row, but not in their form.
    form, *other_forms = {value.translate(DIGITS_ALIKE) for value in counts}
    is_fixed = not other_forms and len(counts) > 1 and len(form) >= FIXED_FORM_CHARACTERS
    if is_fixed and len(text) < len(form) and form.startswith(text.translate(DIGITS_ALIKE)):
        return f"which is shorter than all above it, such as {shown(next(iter(counts)))}"
    return None
