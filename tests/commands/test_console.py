"""What a terminal is sent, and what a pipe is."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from waybill.core.wording import size

SCRIPT = """
import logging
from waybill.cli import console, tables
from waybill.core import progress

with console.progress():
    progress.stage("Reading")
    logging.getLogger("waybill").warning("[/red] :smile: \\x1b[2J is odd")
    for _ in progress.counting([1, 2], "Batch [/b]"):
        progress.node("Building int_recount", 1, 2)
    progress.stage("Publishing")
    console.say("[bold]" + "word " * 30 + "end", style="bold")
    tables.print_table(["id", "[/why]"], [["A" * 30, "a long reason " * 8 + "end"]])
    tables.print_table(["id", "next"], [["B" * 50, "C" * 50]])
"""
ENVIRONMENT = {"TERM": "xterm", "COLUMNS": "70", "FORCE_COLOR": "1", "PYTHONUTF8": "1"}
SAME_EVERYWHERE = [
    "[/red] :smile: \\x1b[2J is odd",
    "[bold]" + "word " * 30 + "end",
    "[/why]",
    f"{'B' * 50}  {'C' * 50}",
]


def start(output):
    return subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=output, stderr=output, env=os.environ | ENVIRONMENT)


def test_a_terminal_gets_one_display_of_stages_and_wrapped_prose_but_no_markup():
    ours, theirs = pty.openpty()
    sent = b""
    with start(theirs) as process, os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        os.close(theirs)
        while block := terminal.read(4096):
            sent += block
    text = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", sent.decode())

    assert process.returncode == 0, text
    assert [each for each in (*SAME_EVERYWHERE, "✓ Reading", "Batch [/b] 1 of 2") if each not in text] == []
    assert "int_recount" not in text
    assert sent.count(b"\x1b[?25l") == sent.count(b"\x1b[?25h") == 1, "the cursor is hidden once, and shown again"
    rows = [line for line in text.splitlines() if "reason" in line]
    assert len(rows) > 1 and max(map(len, rows)) <= 70 and "A" * 30 in rows[0]


def test_a_pipe_gets_plain_unwrapped_lines(tmp_path):
    with (tmp_path / "log").open("w") as log, start(log) as process:
        pass
    text = (tmp_path / "log").read_text()

    assert process.returncode == 0, text
    expected = (*SAME_EVERYWHERE, "Reading ...\n", "Publishing ...\n", "a long reason " * 8 + "end")
    assert [each for each in expected if each not in text] == []
    assert "\x1b" not in text and "int_recount" not in text


@pytest.mark.parametrize(
    ("size_bytes", "words"), [(0, "0 bytes"), (64 * 2**20, "64 MiB"), (3 * 2**29, "1.5 GiB"), (2**51, "2,048 TiB")]
)
def test_a_size_in_words(size_bytes, words):
    assert size(size_bytes) == words
