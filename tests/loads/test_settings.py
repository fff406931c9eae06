import re
from importlib import resources

import pytest

from waybill.core.errors import UsageError
from waybill.core.settings import Settings, load_settings


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ('time_zone = "UTC"', "did you mean timezone"),
        ('timezone = "Mars/Olympus"', "timezone"),
        ("holdback_minutes = -1", "holdback_minutes"),
        ('after_publish = "reload now"', "after_publish"),
        ('[sources.acme]\ncolumns = { shipment = "Id" }', "sources.acme.columns.shipment"),
        ('[checks.row_count_variance]\nseverity = "block"', "checks.row_count_variance.severity"),
        ('[checks.duplicate_keys]\nseverity = "warn"', "duplicate_keys"),
        ('[sources."costs/ups"]\nexpressions = { revenue = "1" }', "revenue is not a column of costs"),
        ('[sources.acme]\ncursor = "at"', "set `table` too"),
        ('[sources.acme]\ntable = "raw.events"', "needs `database`"),
        ("timezone = UTC", "line 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, toml, named):
    file = tmp_path / "waybill.toml"
    file.write_text(toml)
    with pytest.raises(UsageError, match=named):
        load_settings(file)


def test_an_error_does_not_repeat_a_value_which_may_be_a_secret(tmp_path):
    file = tmp_path / "waybill.toml"
    file.write_text('[alerts]\nurls = "slack://hunter2"')
    with pytest.raises(UsageError) as error:
        load_settings(file)
    assert "alerts.urls" in str(error.value)
    assert "hunter2" not in str(error.value)


def test_the_commented_settings_are_valid_and_show_the_defaults(tmp_path):
    template = resources.files("waybill.core").joinpath("templates/waybill.toml").read_text()
    file = tmp_path / "waybill.toml"
    file.write_text(re.sub(r"^# (\[|\w+ = )", r"\1", template, flags=re.MULTILINE))
    unset = ["billable_events", "repeating_events", "single_events", "shipment_ids", "start_date", "books_start"]
    examples = dict.fromkeys(["sources", "reports", "columns", "carrier_aliases", "rating", "exports", *unset], True)
    examples["reconciliation"] = {"owners"}
    assert load_settings(file).model_dump(exclude=examples) == Settings().model_dump(exclude=examples)
    assert load_settings(file).source("acme").decimal == ","
