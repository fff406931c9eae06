"""Money in each spelling, and what a file leaves open."""

import random
from decimal import ROUND_HALF_UP, Decimal

import pytest

from formats.files import events

CONVENTIONS = [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), (" ", ","), ("\u202f", ",")]
POSITIVE = ["{}", "+{}", "${}", "$ {}", "{} USD", "USD{}", "US${}"]
NEGATIVE = ["-{}", "({})", "{}-", "\u2212{}", "-${}", "$-{}", "(${})", "$ ({})", "{}- USD"]


def random_amounts(draw, count=200):
    return [
        Decimal(draw.randint(-(10 ** (n := draw.randint(1, 13))), 10**n)).scaleb(-draw.randint(0, 6))
        for _ in range(count)
    ]


def rounded(amounts):
    return [amount.quantize(Decimal("0.0001"), ROUND_HALF_UP) for amount in amounts]


@pytest.mark.parametrize("is_stated", [False, True])
@pytest.mark.parametrize(("group", "mark"), CONVENTIONS)
def test_random_amounts_come_back_as_they_were_written(read, group, mark, is_stated):
    draw = random.Random(f"{group}{mark}{is_stated}")
    amounts = random_amounts(draw)
    marks = str.maketrans({",": group, ".": mark})
    texts = [draw.choice(NEGATIVE if a < 0 else POSITIVE).format(f"{abs(a):,f}".translate(marks)) for a in amounts]
    result = read(events(amounts=texts, delimiter=draw.choice(",;\t")), decimal=mark if is_stated else None)
    assert result["revenue"] == rounded(amounts)


@pytest.mark.parametrize("mark", ".,")
def test_the_single_pass_rounds_half_away_from_zero(read, mark):
    amounts = [*random_amounts(random.Random(mark)), *map(Decimal, ("0.00005", "-0.00005", "2.00025", "1.000049999"))]
    result = read(events(amounts=[f"{amount:f}".replace(".", mark) for amount in amounts]), decimal=mark)
    assert (result["revenue"], result.writes) == (rounded(amounts), 1)


def test_rarer_spellings_are_read(read):
    texts = {"1.5E+3": "1500", ".5": "0.5", "5.": "5", "12,34,567.80": "1234567.8", "\uff11\uff0e\uff15": "1.5"}
    assert read(events(amounts=[*texts, ""]))["revenue"] == [*map(Decimal, texts.values()), None]


def test_text_that_only_resembles_an_amount_is_quarantined(read):
    texts = ["1_0", "0x10", "1.2.3", "12,34.5", "--5", "(5", "-(5)", "5%", "12 kg", "1 2", "inf", "2\xb2", "5 CR"]
    result = read(events(amounts=texts))
    assert result["reason"] == [f'revenue "{text}" is not an amount' for text in texts]


def test_an_amount_that_could_be_two_is_refused_with_the_setting_that_mends_it(read):
    assert read.refusal(events(amounts=["5", "1,234"])) == (
        'in revenue, "1,234" on line 3 is ambiguous: it could be 1234 or 1.234. '
        'Set decimal = "." or "," under [sources.acme] in waybill.toml.'
    )
    assert "ambiguous" in read.refusal(events(amounts=["1.234"], delimiter=";"))
    assert "has a decimal point, but" in read.refusal(events(amounts=["1.50", "1,50", "1,234"]))


def test_any_row_of_the_file_settles_the_decimal_mark(read):
    assert read(events(amounts=["1,234", "1.50"]))["revenue"][0] == 1234
    assert read(events(amounts=["1.234"] * 50 + ["1,50"], delimiter=";"))["revenue"][0] == 1234
    assert read(events(amounts=["1.234"]))["revenue"] == [Decimal("1.234")]


def test_a_stray_amount_in_the_other_convention_is_quarantined(read):
    reasons = read(events(amounts=["1.50", "2.50", "1,50"]))["reason"]
    assert reasons == [None, None, 'revenue "1,50" has a decimal comma, but this file is read with a decimal point']
