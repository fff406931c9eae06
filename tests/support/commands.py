"""Runs the command in this process, which saves starting Python and importing Dagster and dbt for each call."""

import gc
import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

from waybill import cli


def waybill(*words):
    """`waybill WORDS`, from its entry point."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    arguments, status = ["waybill", *map(str, words)], 0
    with patch.object(sys, "argv", arguments), redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            cli.main()
        except SystemExit as stop:
            status = stop.code or 0
        finally:
            gc.unfreeze()
    return CompletedProcess(arguments, status, *(stream.buffer.getvalue().decode() for stream in (stdout, stderr)))


def call(site, *words, expect=0):
    """As `site.cli`."""
    finished = waybill(*words, "--home", site.root)
    assert finished.returncode == expect, finished.stdout + finished.stderr
    return finished
