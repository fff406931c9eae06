"""Runs a contender as a process, under the meter and cut off from the user's homes and settings."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from waybill.core.errors import WaybillError

Command = Sequence[object]

WAYBILL = (sys.executable, "-c", "from waybill.cli import main; main()")
_METER = Path(__file__).with_name("meter.py")
_USERS_SETTINGS = ("WAYBILL_HOME", "WAYBILL_WAREHOUSE", "DAGSTER_", "DBT_", "SQLMESH")
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
}
_LINES_OF_A_FAILURE = 12


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int | None = None
    written_bytes: int | None = None

    def then(self, later: "Usage") -> "Usage":
        """Of two processes, one after the other."""
        written = None if self.written_bytes is None else self.written_bytes + (later.written_bytes or 0)
        return Usage(self.seconds + later.seconds, max(self.peak_bytes or 0, later.peak_bytes or 0), written)


@dataclass(frozen=True)
class Finished:
    usage: Usage
    output: str


def run(
    command: Command, folder: Path, env: Mapping[str, object] | None = None, accept: Collection[int] = (0,)
) -> Finished:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_USERS_SETTINGS)}
    with (
        tempfile.NamedTemporaryFile("r", prefix="waybill-usage-") as report,
        subprocess.Popen(
            [sys.executable, "-I", "-S", str(_METER), report.name, *map(str, command)],
            cwd=folder,
            env=inherited | _NO_TELEMETRY | {name: str(value) for name, value in (env or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as meter,
    ):
        try:
            output, _ = meter.communicate()
        except BaseException:
            meter.terminate()
            meter.wait()
            raise
        if meter.returncode not in accept:
            ending = "\n".join(output.strip().splitlines()[-_LINES_OF_A_FAILURE:])
            raise WaybillError(f"its process ended with status {meter.returncode}:\n{ending}")
        return Finished(Usage(**json.load(report)), output)


def median(usages: Sequence[Usage]) -> Usage:
    """The one in the middle by time."""
    return sorted(usages, key=lambda usage: usage.seconds)[len(usages) // 2]
