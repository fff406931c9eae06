"""A home's own columns are read like Waybill's, but never cost a row or a file."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from formats.files import NAMES, separated, workbook

KINDS = {
    "order": "text",
    "select": "integer",
    "value": "number",
    "fault": "money",
    "group": "boolean",
    "date": "date",
    "t_revenue": "timestamp",
}
EVENT = ["S1", "delivered", "2026-03-01T10:00:00Z", "ACME", "1.50"]
PLAIN = ["007", "12", "0.123456789", "5.25", "no", "2026-03-14", "2026-03-14T10:00:00Z"]
SPELLED = [" 007", "12.0", "1.23456789E-1", "$5.25", "FALSE", "14 March 2026", "03/14/2026 11:00 +01:00"]
VALUES = ["007", 12, Decimal("0.123456789"), Decimal("5.25"), False, date(2026, 3, 14), datetime(2026, 3, 14, 10)]
FORMS = {
    "csv": lambda rows: separated([[*NAMES, *KINDS], *rows]),
    "json lines": lambda rows: "\n".join(json.dumps(dict(zip([*NAMES, *KINDS], row, strict=True))) for row in rows),
    "xlsx": lambda rows: workbook(Scans=[[*NAMES, *KINDS], *rows]),
}


def declared(result):
    return [[row[name] for name in KINDS] for row in result.rows]


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_is_read_in_any_spelling_and_an_unreadable_value_is_null_with_one_warning(read, form):
    unreadable = ["x" * 4001, "1.5", "3 kg", "€5", "perhaps", "soon", "2026-02-30 10:00"]
    rows = [EVENT + cells for cells in (PLAIN, SPELLED, [""] * 7, unreadable, unreadable)]
    result = read(FORMS[form](rows), declared=KINDS)
    assert declared(result) == [VALUES, VALUES, *[[None] * 7] * 3]
    assert (result["reason"], result["revenue"]) == ([None] * 5, [Decimal("1.5")] * 5)
    for name, warning in zip(KINDS, result.summary.warnings, strict=True):
        assert warning.startswith(f"{name} was left blank in 2 rows") and f"line {result['line'][3]}," in warning


def test_plain_values_take_one_pass_and_an_absent_column_is_null_of_its_type(read):
    result = read(FORMS["csv"]([EVENT + PLAIN]), declared=KINDS)
    assert (declared(result), result.writes, result.summary.warnings) == ([VALUES], 1, ())
    types = read.con.execute("describe sunk").fetchall()
    assert [sql_type for _, sql_type, *_ in types[-8:-1]] == [
        *("VARCHAR", "BIGINT", "DECIMAL(38,9)", "DECIMAL(18,4)", "BOOLEAN", "DATE", "TIMESTAMP")
    ]
    assert declared(read(separated([NAMES, EVENT]), declared=KINDS)) == [[None] * 7]
    assert read.con.execute("describe sunk").fetchall() == types


def test_an_ambiguous_value_is_null_and_is_no_evidence_for_waybills_own_columns(read):
    kinds = {"due": "date", "weight": "number"}
    rows = [[*EVENT[:4], "1", *cells] for cells in (["03/04/2026", "1,234"], ["03/03/2026", "7"], ["26-03-04", ""])]
    result = read(separated([[*NAMES, *kinds], *rows]), declared=kinds)
    assert (result["due"], result["weight"]) == ([None, date(2026, 3, 3), None], [None, 7, None])
    assert "Set timestamp_format" in result.summary.warnings[0] and "Set decimal" in result.summary.warnings[1]
    file = separated([[*NAMES, *kinds], [*EVENT[:4], "1.234", "", "1,5"]])
    assert read(file, declared=kinds)["revenue"] == [Decimal("1.234")]


def test_damage_and_doubt_about_a_declared_column_only_warn(read):
    header, row = ",".join(NAMES), ",".join(EVENT)
    for content, settings, cause in [
        (f'{header},note\n{row},"open', {}, "stray quote"),
        (f"{header},note\n{row},a\0b", {}, "not text"),
        (f"{header},note,Note\n{row},a,b", {}, "could be note"),
        (f"{header},Remark\n{row},a", {"columns": {"note": "Comment"}}, 'lacks "Comment"'),
        (f"{header},n\n{row},a", {"expressions": {"note": "n::int"}}, "expression failed"),
    ]:
        result = read(content, declared={"note": "text"}, **settings)
        assert (result["note"], result["reason"]) == ([None], [None])
        assert cause in " ".join(result.summary.warnings)


def test_declared_money_in_another_currency_is_not_taken_for_the_homes(read):
    result = read(separated([[*NAMES, "currency", "fee"], [*EVENT[:4], "", "CAD", "5"]]), declared={"fee": "money"})
    assert (result["fee"], result["reason"]) == ([None], [None])
    assert "another currency" in result.summary.warnings[0]
