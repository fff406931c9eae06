"""The manual's commands run and print what it shows, and its links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.commands import waybill

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("dbt_project/*/README.md")]
STEP = re.compile(r"^\$ ([^\n]*<<EOF\n.*?^EOF|[^\n]*)\n(.*?)(?=^\$ |\Z)", re.MULTILINE | re.DOTALL)


def play(page):
    """Runs each command of the page's console blocks, in which `...` stands for any text. Gives the exit statuses."""
    statuses, differences = [], []
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for command, shown in STEP.findall(block):
            if not command.startswith("waybill "):
                subprocess.run(["sh", "-c", command], check=True)
                continue
            finished = waybill(*shlex.split(command, comments=True)[1:])
            statuses.append(finished.returncode)
            if not re.fullmatch(".*".join(map(re.escape, shown.split("..."))), finished.stdout, re.DOTALL):
                differences.append(f"$ {command}\n{finished.stdout}{finished.stderr}--- but the page shows\n{shown}")
    assert not differences, "\n".join(differences)
    return statuses


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch, parsed_project):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows_and_only_its_question_leaves_a_file_out(in_empty_folder):
    assert [status for status in play(ROOT / "docs/tutorial.md") if status] == [4]
    assert "ACME" in Path("march/statement-2026-03.html").read_text()


def test_the_quick_start_loads_its_file_with_the_settings_that_inspect_suggests(in_empty_folder):
    assert play(ROOT / "README.md") == [0, 1, 0, 0]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {file for file, _ in links(ROOT / "README.md")}
