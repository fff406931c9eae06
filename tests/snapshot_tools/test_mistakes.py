"""A wrong argument gives an error that says what to pass instead."""

import pytest

from snapshot_tools.projects import DbtError


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("stage_fivetran_snapshot('t', holdback_minutes=-1)", "holdback_minutes is -1. Give 0 or more"),
        ("stage_fivetran_snapshot('t', unique_key=[])", "unique_key is empty"),
        ("fingerprint_table('t')", "Pass the ref.. or source.. of a table or view"),
        ("fingerprint_table('t', columns=[])", "columns is empty"),
        ("select_report_version('t', version='last')", "Give a report_version"),
        ("sample_keys('t', 'id', size=0.5)", "Give a whole number"),
        ("cut_to_sample('t', 's', ['a', 'b'], sample_key='a')", "Name the same number of columns"),
        ("record_snapshot_run()", "is a post-hook for snapshots"),
    ],
)
def test_a_wrong_call_is_refused(dbt, call, message):
    with pytest.raises(DbtError, match=message):
        dbt.render("{{ snapshot_tools." + call + " }}")
