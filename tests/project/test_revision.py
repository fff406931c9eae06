"""An edit to the rules restates all history, so one that changes no rule must not count as one."""

import pytest

from waybill.core.sqltext import without_layout

MODEL = "select a, 'x -- y' as b from {{ ref('t') }} where a > 1"


@pytest.mark.parametrize(
    "edited",
    [
        "-- Each carrier's rows.\nselect\n    a,\n    'x -- y' as b -- why\nfrom {{ref('t')}}\r\nwhere a>1\n",
        "{#- It's\nlong. -#}" + MODEL,
    ],
)
def test_comments_and_layout_are_no_change(edited):
    assert without_layout(edited) == without_layout(MODEL)


@pytest.mark.parametrize(
    ("old", "new"),
    [("> 1", "> 2"), ("x -- y", "x -- z"), ("x -- y", "x  -- y"), ("where", "-- where"), ("1", "1 -- {% do go() %}")],
)
def test_anything_else_is(old, new):
    assert without_layout(MODEL.replace(old, new)) != without_layout(MODEL)
