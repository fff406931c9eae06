"""An answer goes into waybill.toml however that is laid out, and changes nothing else."""

import tomllib

import pytest

from waybill.core.errors import UsageError
from waybill.core.settings import parse_settings
from waybill.landing import deliveries
from waybill.questions.answering import with_settings

LAYOUTS = [
    "",
    "# Ours.\r\nid_reuse_days = 3  # short\r\n",
    "id_reuse_days = 3",
    "id_reuse_days = 3\n[sources.other]\npriority = 1\n[alerts]  # later\nurls = []\n",
    "sources.other.priority = 1\nid_reuse_days = 3\n",
    "id_reuse_days = 3\n[sources]\nother.priority = 1\nlast.priority = 2\n",
    "id_reuse_days = 3\nsources = { other = { priority = 1 } }\n",
    "id_reuse_days = 3\n[sources.'costs/a.b']\ncolumns.amount = 'Net'\n[alerts]\n[sources.other]\npriority = 1\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_settings_are_merged_into_any_layout(text):
    name = 'a "column"\n[alerts]'
    of_source = {"ignore_columns": [name], "columns": {"currency": "Ccy"}}
    answered = with_settings(text, {"sources": {"costs/a.b": of_source}})
    answered = with_settings(answered, {"sources": {"costs/a.b": {"ignore_columns": ["b"]}}, "single_events": ["x"]})

    before, after = (parse_settings(each, "waybill.toml") for each in (text, answered))
    source = after.source("costs/a.b")
    assert source.ignore_columns == (name, "b")
    assert source.columns == before.source("costs/a.b").columns | {"currency": "Ccy"}
    assert (after.single_events, after.id_reuse_days) == (("x",), before.id_reuse_days)
    assert after.source("other") == before.source("other")
    assert tomllib.loads(answered).get("alerts") == tomllib.loads(text).get("alerts")
    assert all(comment in answered for comment in ("# Ours.", "# short", "# later") if comment in text)


def test_a_new_key_goes_above_the_sections_that_are_commented_out():
    answered = with_settings("# Settings.\n\n# [alerts]\n# urls = []\n", {"billable_events": []})
    assert answered == "# Settings.\n\nbillable_events = []\n# [alerts]\n# urls = []\n"


def test_a_source_takes_from_every_source_only_what_it_leaves_unwritten():
    settings = parse_settings(
        "[sources.'*']\nnewest_first = true\nignore_columns = ['a']\n[sources.own]\nnewest_first = false",
        "waybill.toml",
    )
    assert [settings.source(name).newest_first for name in ("own", "other", "costs/ups")] == [False, True, True]
    assert settings.source("own").ignore_columns == ("a",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[sources.'*']\ndecimal = ','", "put decimal under a source's own name"),
        ("id_reuse_days = true", "or false where ids are never used again"),
        ("id_reuse_days = 0", "a number of days from 1"),
        ("single_events = ['Scan']\nrepeating_events = ['scan']", '"scan" is in both'),
        ("[carrier_aliases]\nA = 'B'\nb = 'a'", "each other's alias"),
        ("[carrier_aliases]\nA = 'B'\na = 'C'", "a is given two carriers"),
    ],
)
def test_settings_that_contradict_themselves_are_named(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_settings(text, "waybill.toml")


def test_a_file_that_cannot_be_read_as_its_answer_says_is_refused_until_that_is_mended(home):
    def land(now, settings):
        home.configure(settings)
        with home.session(now) as writer:
            deliveries.land(writer, "costs")
        return (
            home.rows("select status from deliveries"),
            home.questions(),
            home.rows("select amount from invoice_lines order by line"),
        )

    home.deliver("costs/a.csv", "carrier_id,event_date,amount\nA,2026-03-01,10.00\nA,2026-03-02,12.50\nA,2026-03-03,1")
    assert land("2026-03-04", "") == ([("waiting",)], ["cut_file"], [])
    assert land("2026-03-05", "[sources.costs]\nlast_line = 'whole'\nconstants.currency = 'XYZ'") == (
        [("refused",)],
        [],
        [],
    )
    assert land("2026-03-06", "[sources.costs]\nlast_line = 'whole'") == ([("loaded",)], [], [(10,), (12.5,), (1,)])
