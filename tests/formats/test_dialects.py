"""Separated text in random dialects, cut into blocks and parts at random places."""

import csv
import json
import random
from unittest import mock

import pytest

from formats.files import HEADER, NAMES, separated
from waybill.landing.formats.containers import text
from waybill.landing.formats.tables import delimited, parts

LETTERS = "ab7é€ ,;|\t\"'\\#"


@pytest.fixture
def small_blocks(monkeypatch):
    """Fails a test in which no block went to DuckDB as it stood, since that test would prove nothing."""
    handed_over = mock.create_autospec(parts.Parts.add, side_effect=parts.Parts.add)
    monkeypatch.setattr(parts.Parts, "add", handed_over)

    def use(block_bytes):
        monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
        monkeypatch.setattr(parts, "PART_BYTES", 3000)

    yield use
    assert handed_over.called


@pytest.mark.parametrize("seed", range(16))
def test_every_cell_and_line_number_survives_a_random_dialect(read, small_blocks, seed):
    draw = random.Random(seed)
    small_blocks(draw.randint(20, 150))
    dialect = {"delimiter": draw.choice(",;\t|"), "quoting": draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    content, expected = "Title\n" * draw.randint(0, 2) + separated([NAMES], **dialect), []
    for number in range(120):
        if draw.random() < 0.05:
            content += draw.choice(["\n", separated([NAMES], **dialect), separated([[""] * 5], **dialect)])
        letters = draw.choice(["ab7", "ab7", LETTERS, LETTERS + "\n"])
        carrier = f"<{''.join(draw.choices(letters, k=draw.randint(0, 8)))}>"
        expected.append((content.count("\n") + 1, f"{number:04}", carrier, None))
        content += separated([[f"{number:04}", "x", "2026-03-01", carrier, "1"]], **dialect)
    content = content.replace("\n", draw.choice(["\n", "\r\n", "\r"]))
    result = read(content.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    assert (
        list(zip(result["line"], result["shipment_id"], result["carrier_id"], result["reason"], strict=True))
        == expected
    )


@pytest.mark.parametrize("seed", range(10))
def test_damaged_lines_read_the_same_whether_or_not_duckdb_splits_them(read, small_blocks, monkeypatch, seed):
    draw = random.Random(seed)
    small_blocks(draw.randint(30, 120))
    lines = []
    for number in range(200):
        cells = [str(number), "x", "2026-03-01", draw.choice(["A", ""]), "1"]
        line = ",".join(f'"{cell}"' if draw.random() < 0.5 else cell for cell in cells)
        for _ in range(draw.choice([0, 0, 1, 2])):
            place = draw.choice([0, len(line), *(p + draw.randint(0, 1) for p, c in enumerate(line) if c in ',"')])
            line = line[:place] + draw.choice(['"', '""', ",", " ", "\\", "#", "\n", "z"]) + line[place:]
        lines.append(line)
    content = "\n".join([HEADER, *lines])
    both_ways = read(content, decimal=".")
    monkeypatch.setattr(delimited.BlockChecker, "count_regular_rows", lambda self, block: 0)
    assert both_ways.rows == read(content, decimal=".").rows


@pytest.mark.parametrize("cell", [" A", "A ", '" A"', '"A "', "A\xa0", "\u200bA", "A\t", '"=""A"""'])
def test_padding_is_trimmed_in_a_block_that_duckdb_splits(read, small_blocks, cell):
    small_blocks(100)
    rows = [f"{n},x,2026-03-01 10:00:00,{cell if n == 30 else 'A'},1" for n in range(40)]
    assert set(read("\n".join([HEADER, *rows]))["carrier_id"]) == {"A"}


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read):
    carriers = ['"A', "B", "C", 'D"']
    result = read("\n".join([HEADER, *(f"{n},x,2026-03-01,{carrier},1" for n, carrier in enumerate(carriers))]))
    assert result["carrier_id"] == carriers
    assert [bool(reason) for reason in result["reason"]] == [True, False, False, False]


def test_json_lines_keep_their_numbers_across_parts(read, small_blocks):
    small_blocks(500)
    rows = [dict(zip(NAMES, [str(line), "x", "2026-03-01", 'a"\\\n,é', 1], strict=True)) for line in range(1, 200, 2)]
    result = read("\n\n".join(map(json.dumps, rows)))
    assert [str(line) for line in result["line"]] == result["shipment_id"] == [row["shipment_id"] for row in rows]
    assert set(result["carrier_id"]) == {'a"\\\n,é'}
    assert read.con.execute("select current_setting('preserve_insertion_order')").fetchall() == [(True,)]
