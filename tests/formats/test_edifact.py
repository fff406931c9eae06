"""EDIFACT IFTSTA, as different carriers write it, with no settings."""

import re
from datetime import datetime

import pytest

from waybill.landing.formats import limits
from waybill.landing.formats.containers import text


def interchange(*body, kind="IFTSTA", sender="FORWARDER", end=""):
    segments = [f"UNB+UNOC:3+{sender}+SHIPPER+260320:1200+1{end}", f"UNH+1+{kind}:D:96A:UN", *body]
    return "'".join([*segments, f"UNT+{len(body) + 2}+1", "UNZ+1+1", ""])


def events(result):
    return [tuple(row.values())[:4] for row in result.values]


BODY = ["BGM+77+1", "DTM+137:202603201200:203", "CNI+1+500001", "STS+1+21", "RFF+FF:7", "DTM+334:202603201141:203"]
FILE = "UNA:+.? '" + interchange(*BODY, "FTX+ZZZ+++It?'s 10?:00 in KÖLN??")
AT = datetime(2026, 3, 20, 11, 41)
FORMS = {
    "as it is": FILE,
    "no advice, no last ending": FILE[9:-1] + "\n",
    "padded lines": re.sub(r"(?<!\?)'|(?<=\?\?)'", "'   \r\n", FILE),
    "wrapped": FILE[:15] + "\n".join(re.findall(".{1,11}", FILE[15:])),
    "other separators": FILE.translate(str.maketrans(":+?'", "|^\\~")),
    "latin-1": FILE.encode("latin-1"),
    "utf-16": FILE.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_status_is_an_event_however_the_file_is_saved(read, monkeypatch, form):
    monkeypatch.setattr(text, "BLOCK_BYTES", 7)
    result = read(FORMS[form])
    assert (events(result), result["line"], result.summary.warnings) == ([("500001", "21", AT, "FORWARDER")], [6], ())


def test_each_carriers_qualifiers_are_understood(read):
    files = [
        interchange("CNI++A", "STS++50::ZZZ", "DTM+2:202603230000:203", "DTM+9:202603201141:203"),
        interchange("BGM+23:BOLT", "RFF+CW:B", "CNI+1", "STS+1:DS:31", "DTM+78:20260320114100:204", sender="BOX:BOLT"),
        interchange("NAD+CA+DOVE", "CNI+1", "STS+1+20", "RFF+CU:9", "RFF+SRN:C", "DTM+7:202603201241?+0100:203"),
        interchange("CNI+1+D", "STS+1+1", "DTM+7:20260306:102", "DTM+334:2603201141:201", "STS+1+2", "DTM+7:20260320"),
    ]
    assert events(read("\nUNA:+.? '".join(files))) == [
        ("A", "50", AT, "FORWARDER"),
        ("B", "ds", AT, "BOLT"),
        ("C", "20", AT, "DOVE"),
        ("D", "1", AT, "FORWARDER"),
        ("D", "2", datetime(2026, 3, 20), "FORWARDER"),
    ]


def test_a_status_never_borrows_an_estimate_or_another_consignments_time(read):
    result = read(interchange(*BODY, "CNI+2+500002", "STS+1+21", "DTM+132:202603221000:203"))
    assert result["reason"] == [None, "event_timestamp is blank (segment 10)"]


def test_a_test_interchange_is_a_doubt(read):
    assert [doubt.kind for doubt in read(interchange(*BODY, end="++++++1")).summary.doubts] == ["test_file"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FILE.partition("UNZ")[0], "has no UNZ"),
        (FILE.partition("UNT")[0], "has no UNT"),
        (FILE[:-30], "ends within segment"),
        (FILE.partition("UNZ")[0] + FILE, "within another"),
        (FILE + "LOC+1'", "outside any interchange"),
        (FILE.replace(":+.?", "++.?"), "names the separators"),
        (interchange(kind="INVOIC"), 'only "INVOIC"'),
        (FILE.replace("500001", "9" * 2 * limits.SEGMENT_BYTES), "longer than the limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_cannot_be_trusted_is_refused_by_cause(read, content, cause):
    assert cause in read.refusal(content)
