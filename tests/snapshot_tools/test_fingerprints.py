"""What a fingerprint tells apart, what it ignores, and that it is the same everywhere and for ever."""

from hashlib import md5

import pytest

from snapshot_tools.engines import on_every_engine

AWKWARD = [("007", 'say "hi"'), ("Zürich 東京 🚚", "a,b\nc"), ("back\\slash", "it's"), ("", None), ("", None)]


@pytest.fixture
def fingerprint(db, dbt):
    db.create("report", "a varchar, b varchar")
    dbt.build("report_fingerprint")

    def of(rows):
        db.overwrite("report", rows)
        [(value,)] = db.rows("select * from report_fingerprint")
        return value

    return of


def documented_fingerprint(columns, rows):
    """The README's formula."""

    def digest(values):
        line = ",".join("" if value is None else '"' + str(value).replace('"', '""') + '"' for value in values)
        return md5(line.encode()).hexdigest()

    sums = [sum(int(digest(row)[start : start + 15], 16) for row in rows) if rows else None for start in (0, 15)]
    return digest([digest(columns), len(rows), *sums])


def test_tables_that_simpler_hashes_confuse_have_different_fingerprints(fingerprint):
    a, b, c = ("a", "x"), ("b", "x"), ("c", "x")
    tables = [
        *([], [a], [a, a], [a, a, a], [a, b], [a, b, b], [a, c, c], [a, a, b]),
        *([("A-", "B")], [("A", "-B")], [("A,", "B")], [("A", ",B")], [('A","', "B")], [("A", '","B')]),
        *([(None, "x")], [("", "x")], [("x", None)], [("x", "")], [("null", "x")], [('""', "x")], [(None, None)]),
        *([("1", "2"), ("3", "4")], [("1", "4"), ("3", "2")], [("A", "x")], [("a ", "x")]),
    ]
    fingerprints = {fingerprint(table) for table in tables}
    assert len(fingerprints) == len(tables) and None not in fingerprints


@on_every_engine
def test_a_fingerprint_is_the_same_in_any_row_order_on_every_engine_and_in_every_release(fingerprint):
    assert fingerprint(AWKWARD) == fingerprint(AWKWARD[::-1]) == "ecb0ccb5d1f6413332a0a9d096786f30"
    # Enough rows for the sums to outgrow 64 bits.
    for rows in ([], AWKWARD, [(str(number), "x") for number in range(500)]):
        assert fingerprint(rows) == documented_fingerprint(["a", "b"], rows)


def test_a_wide_table_with_awkward_column_names_has_its_fingerprint(db, dbt):
    names = ["select", "Cost (€)", 'Size "', "it's {{ 1 }}", *[f"c{number}" for number in range(400)]]
    columns = ", ".join('"' + name.replace('"', '""') + '" varchar' for name in names)
    db.create("report", columns, [names])
    dbt.build("report_fingerprint")
    assert db.column("select fingerprint from report_fingerprint") == [documented_fingerprint(names, [names])]


def test_each_group_has_the_fingerprint_of_its_rows_alone(db, dbt):
    groups = {"rates": AWKWARD, "copy": AWKWARD, "": AWKWARD[:1], None: AWKWARD[1:]}
    rows = [(name, *row) for name, table in groups.items() for row in table]
    db.create("reports", "report_name varchar, a varchar, b varchar", rows)
    dbt.build("+reports_with_fingerprint")

    expected = [(name, documented_fingerprint(["a", "b"], groups[name])) for name, *_ in rows]
    found = db.rows("select report_name, fingerprint from reports_with_fingerprint")
    assert sorted(found, key=repr) == sorted(expected, key=repr)
