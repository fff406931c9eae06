"""Every query, command and snippet in docs/analysts.md and docs/evidence.md works, and prints what they show."""

import re
import shlex
from pathlib import Path

import pytest

from support.evidence import command

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = "".join((DOCS / name).read_text(encoding="utf-8") for name in ("analysts.md", "evidence.md"))


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("query", blocks("sql"), ids=lambda query: " ".join(query.split())[:50])
def test_each_query_finds_something(week, query):
    assert week.rows(query)[0][0] is not None


@pytest.mark.parametrize("line", [line for line in blocks("sh") if "verify" not in line], ids=str.strip)
def test_each_command_works(week, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command(week, *shlex.split(line)[1:])


@pytest.mark.parametrize("example", blocks("console"), ids=lambda example: example.split()[2])
def test_each_example_shows_what_the_command_prints(week, example):
    line, *shown = example.splitlines()
    printed = command(week, *shlex.split(line)[2:]).splitlines()
    assert printed[: len(shown)] == [" ".join(line.split()) for line in shown]


def test_a_dashboard_that_follows_the_guide_sees_each_new_version(own_week, monkeypatch):
    [_, hook], [snippet] = blocks("toml"), blocks("python")
    own_week.configure(hook + own_week.home.settings_file.read_text())
    monkeypatch.setenv("WAYBILL_HOME", str(own_week.root))
    dashboard = {}
    exec(snippet, dashboard)
    held = dashboard["connect"]()

    own_week.resume("2026-03-07")
    assert (own_week.root / "latest-version").read_text() == "4\n"
    version = "select max(version) from versions"
    assert [connection.execute(version).fetchone() for connection in (held, dashboard["connect"]())] == [(3,), (4,)]
