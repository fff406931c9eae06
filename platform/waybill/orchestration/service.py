"""`waybill ui`: Dagster's web server and daemon as one service, which stops whole and says when it has failed."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib import resources
from itertools import count

import dagster as dg
import yaml
from filelock import FileLock, Timeout

from waybill.core.errors import UsageError, WaybillError
from waybill.core.files import write_atomically
from waybill.core.home import Home
from waybill.operations import alerts
from waybill.operations.findings import Finding, Step
from waybill.orchestration import history
from waybill.orchestration.alerts import watcher
from waybill.warehouse import disk

log = logging.getLogger(__name__)

SECONDS_TO_STOP = 30
SECONDS_OF_FULL_DISK = 10
"""A query that fills the disk fails and gives the room back, which is no reason to stop."""
MINUTES_BETWEEN_PRUNINGS = 24 * 60

# The first of Dagster's process group. It ends them all when its input closes, as it does even if we are killed.
_GUARD = f"trap '' TERM; read _; kill -TERM 0; sleep {SECONDS_TO_STOP}; kill -KILL 0"


def serve(home: Home, port: int, host: str = "127.0.0.1", is_read_only: bool = False) -> None:
    """Returns when it is asked to stop, and raises on any other end: `dagster dev` alone exits 0 on both."""
    settings, stopping = home.settings(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stopping.set())
    with _only_service(home), _instance(home) as instance:
        threading.Thread(target=_keep_house, args=(home, instance, stopping), daemon=True).start()
        with _dagster(home, host, port, is_read_only, stopping) as dagster:
            cause = _wait(home, dagster, stopping)
    if cause:
        step = Step("No load starts until it runs again. If your service manager has not started it:", ("ui",))
        alerts.report(home, settings, Finding("service", "fail", f"`waybill ui` has stopped: {cause}.", [step]))
        raise WaybillError(f"The service has stopped: {cause}.")


def _wait(home: Home, dagster: "subprocess.Popen[bytes]", stopping: threading.Event) -> str | None:
    """Why the service can't go on, or None if it was asked to stop."""
    full_seconds = 0
    while True:
        has_ended = dagster.poll() is not None
        # A service manager signals every process, and ours may be the last.
        time.sleep(1)
        if stopping.is_set():
            return None
        full_seconds = full_seconds + 1 if _is_full(home) else 0
        if full_seconds and (has_ended or full_seconds >= SECONDS_OF_FULL_DISK):
            return f"the disk of {home.root} is full"
        if has_ended:
            return "Dagster's daemon or web server has died"


@contextmanager
def _dagster(
    home: Home, host: str, port: int, is_read_only: bool, stopping: threading.Event
) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "dagster", "dev", "-m", "waybill.definitions", "-h", host, "-p", str(port)]
    variables = {"WAYBILL_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster), "DAGSTER_DISABLE_TELEMETRY": "1"}
    variables["PYTHONWARNINGS"] = "ignore:Function `dev_command` is superseded"
    if is_read_only:
        # `dagster dev` has no such option, and its web server takes each of its own from the environment.
        variables["DAGSTER_WEBSERVER_READ_ONLY"] = "1"
    guard = subprocess.Popen(["/bin/sh", "-c", _GUARD], stdin=subprocess.PIPE, process_group=0)
    dagster = subprocess.Popen(
        command,
        cwd=home.dagster,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=guard.pid,
    )

    def relay() -> None:
        """Less the tracebacks that each of them prints as the others go, or for every tick on a full disk."""
        for line in dagster.stdout or ():
            if not stopping.is_set() and not _is_full(home):
                with suppress(OSError):
                    os.write(sys.stderr.fileno(), line)

    relaying = threading.Thread(target=relay, daemon=True)
    relaying.start()
    try:
        yield dagster
    finally:
        stopping.set()
        assert guard.stdin
        guard.stdin.close()
        # The output ends when the last of them has, a run included.
        relaying.join(SECONDS_TO_STOP)
        with suppress(OSError):
            os.killpg(guard.pid, signal.SIGKILL)
        guard.wait()
        dagster.wait()


def _keep_house(home: Home, instance: dg.DagsterInstance, stopping: threading.Event) -> None:
    """It watches as the sensor does, since no sensor runs while the definitions can't be loaded."""
    look, started_at = watcher(home), datetime.now(UTC)
    for minute in count():
        chores = [lambda: history.fail_killed_runs(home, instance, started_at), look]
        if minute % MINUTES_BETWEEN_PRUNINGS == 0:
            chores.append(lambda: history.prune(home, instance, datetime.now(UTC)))
        for chore in chores:
            try:
                chore()
            except Exception as error:
                log.warning("The service's upkeep failed, and will be tried again: %s", error)
        if stopping.wait(60):
            return


@contextmanager
def _only_service(home: Home) -> Iterator[None]:
    try:
        lock = FileLock(home.dagster / "service.lock", timeout=0).acquire()
    except Timeout:
        raise WaybillError(f"`waybill ui` is already running on {home.root}. Use that one, or stop it.") from None
    with lock:
        yield


def _instance(home: Home) -> dg.DagsterInstance:
    """An older home's dagster.yaml gains the sections that it lacks, and keeps all that it has."""
    file = home.dagster / "dagster.yaml"
    try:
        text = file.read_text(encoding="utf-8-sig")
        present = yaml.safe_load(text) or {}
        template = yaml.safe_load(resources.files("waybill.core").joinpath("templates", file.name).read_bytes())
        if missing := {key: section for key, section in template.items() if key not in present}:
            write_atomically(file, f"{text.rstrip()}\n{yaml.safe_dump(missing)}".encode())
        return dg.DagsterInstance.from_config(str(home.dagster))
    except (yaml.YAMLError, UnicodeError, TypeError, dg.DagsterInvalidConfigError) as error:
        raise UsageError(f"{file} has a mistake. Mend it, or remove it for a new one.\n{error}") from None


def _is_full(home: Home) -> bool:
    return shutil.disk_usage(home.root).free < disk.FULL_BYTES
