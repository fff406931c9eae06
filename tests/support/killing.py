"""A load in a process of its own, which sends itself SIGKILL at the first step boundary that it has not died at yet.

A boundary is either side of a commit or a rename in Python, the end of a write outside a transaction, the start of a
dbt node, or the end of the statement that writes the change set.
"""

import multiprocessing
import os
import signal
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_stack

import pytest
from dbt.adapters.duckdb.environments.local import DuckDBCursorWrapper
from dbt.task.base import BaseRunner

import waybill
from support.storage import shrink
from waybill.warehouse import Warehouse

PRODUCT = str(Path(waybill.__file__).parent)


def until_killed(work, deaths, within=()):
    """Returns whether `work` was killed. `deaths` is a file that lists the boundaries used up.

    `within` keeps to those inside some functions. There each passing of one is a boundary of its own, and so is a
    function's first write inside a transaction.
    """
    context = multiprocessing.get_context("forkserver")
    # Imported once, in the server, so that each of the many processes starts at once.
    context.set_forkserver_preload(
        ["waybill.operations.pipeline", "waybill.transform.dbt_runner", "dbt.task.build", "apprise"]
    )
    process = context.Process(target=_load, args=(work, deaths, within, dict(os.environ)))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def _load(work, deaths, within, environment):
    os.environ.update(environment)
    used, passed = set(deaths.read_text().splitlines()), Counter()

    def boundary(name, is_minor=False):
        if is_minor and (passed[name] or not within):
            return
        if within:
            if not any(frame.f_code is each.__code__ for frame, _ in walk_stack(None) for each in within):
                return
            passed[name] += 1
            name = f"{name}, {passed[name]}"
        if name not in used:
            with deaths.open("a") as file:
                print(name, file=file)
            os.kill(os.getpid(), signal.SIGKILL)

    _watch_python(boundary)
    _watch_dbt(boundary)
    shrink(pytest.MonkeyPatch())
    work()


def _caller():
    """The innermost function of the product that is more than plumbing."""
    frame = sys._getframe()
    while not frame.f_code.co_filename.startswith(PRODUCT) or frame.f_code.co_filename.endswith(
        ("files.py", "connection.py")
    ):
        frame = frame.f_back
    return f"{frame.f_globals['__name__']}.{frame.f_code.co_name}"


def _watch_python(boundary):
    execute, transaction, replace, depth = Warehouse.execute, Warehouse.transaction, Path.replace, []

    def watched_execute(self, sql, *parameters):
        execute(self, sql, *parameters)
        if sql.split()[0] in ("insert", "update", "delete"):
            boundary(f"after {'an uncommitted' if depth else 'a'} write in {_caller()}", is_minor=bool(depth))

    @contextmanager
    def watched_transaction(self):
        with transaction(self):
            depth.append(self)
            yield
            depth.pop()
            boundary(f"before the commit in {_caller()}")
        boundary(f"after the commit in {_caller()}")

    def watched_replace(self, target):
        if sys._getframe(1).f_code.co_filename.startswith(PRODUCT):
            boundary(f"before the rename in {_caller()}")
            replace(self, target)
            boundary(f"after the rename in {_caller()}")
            return target
        return replace(self, target)

    Warehouse.execute, Warehouse.transaction, Path.replace = watched_execute, watched_transaction, watched_replace


def _watch_dbt(boundary):
    run, execute = BaseRunner.run_with_hooks, DuckDBCursorWrapper.execute

    def watched_run(self, manifest):
        # A check writes only its own findings and a view nothing, so one stands for all.
        kind = self.node.config.materialized
        boundary(f"before dbt's {kind if kind in ('test', 'view', 'ephemeral') else self.node.name}")
        return run(self, manifest)

    def watched_execute(self, sql, bindings=None):
        result = execute(self, sql, bindings)
        if sql.count(".added.parquet") > 1:
            boundary("after the change set is written")
        return result

    BaseRunner.run_with_hooks, DuckDBCursorWrapper.execute = watched_run, watched_execute
