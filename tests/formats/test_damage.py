"""Any damage to a file ends in rows, quarantine or a refusal: never in another error."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.files import events, interchange, zipped
from waybill.core.errors import FileRefusedError

SCAN = {"event_type": "x", "event_timestamp": "2026-03-01T10:00:00Z", "revenue": 1.5, "n": [1, {"é": None}]}
STATUS = ["214", "B10*1*2*A", "LX*1", "AT7*AF*NS***20260314*1000*ET", "MS1*X", "AT7*D1*NS***20260315*100000"]
INVOICE = ["210", "B3**I*S*PP**20260321*30****A", "C3*USD", "LX*1", "N9*CN*1**20260314", "L1*1***10", "L1*1***20"]
FILES = {
    "214": (interchange(STATUS), {}),
    "210": (interchange(INVOICE), {"feed": "costs"}),
    "array": (json.dumps([SCAN | {"shipment_id": 1, "carrier_id": "A"}] * 2), {}),
    "document": (
        json.dumps({"p": [{"s": [SCAN] * 2, "id": 1}], "carrier_id": "A"}, indent=1),
        {"records": "p[].s[]", "columns": {"shipment_id": "p.id"}},
    ),
    "zip": (zipped({"a": events(["2026-03-01"]), "b": interchange(STATUS)}), {}),
    "headerless": (
        "S,2026-03-01,100,7\nT,2026-03-01,200,8\n",
        {
            "feed": "costs",
            "header": False,
            "where": "column1 = 'S'",
            "expressions": {"amount": "column3::int / 100"},
            "columns": {"event_date": "column2", "carrier_id": "column1", "n": "column4"},
            "declared": {"n": "integer"},
        },
    ),
}
MARKS = [bytes([byte]) for byte in b'*~\n\0\xff"\\,:[]{}-.9e '] + [
    b"ISA*00*",
    b"1e999",
    b"\\ud800",
    b"null",
    b"9" * 5000,
]
EDITS = st.tuples(st.integers(0, 999), st.sampled_from([0, 1, 1, 3, 20, 999]), st.sampled_from([b"", *MARKS]))


def damaged(content, edits):
    content = content.encode() if isinstance(content, str) else content
    for place, length, mark in edits:
        start = place * 7 % (len(content) + 1)
        content = content[:start] + mark + content[start + length :]
    return content


@pytest.mark.parametrize("name", FILES)
@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_gives_rows_or_a_refusal(read, name, edits):
    content, source = FILES[name]
    try:
        result = read(damaged(content, edits), **source)
    except FileRefusedError as refusal:
        assert str(refusal).isprintable()
        return
    assert len(set(result["line"])) == result.summary.rows_read
    assert sum(map(bool, result["reason"])) == result.summary.rows_quarantined + result.summary.rows_filtered


@pytest.mark.parametrize("name", ["214", "210", "array", "document", "zip"])
def test_a_file_that_is_cut_short_is_refused(read, name):
    content, source = FILES[name]
    for end in range(1, len(content) - 12 * name.isdigit(), 3):
        read.refusal(content[:end], **source)
