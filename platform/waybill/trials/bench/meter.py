"""A script, `meter.py REPORT COMMAND...`, that runs the command and writes what it used to REPORT as JSON.

It is a process of its own because a child starts with its parent's peak memory on record, and this parent is small.
Without Linux's /proc, memory is that of the largest single process, and the bytes written are unknown.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

SECONDS_BETWEEN_SAMPLES = 0.2
PROC = Path("/proc")


def resident_bytes(root: int) -> int:
    """Of a process and all its descendants."""
    children: dict[int, list[int]] = {}
    pages: dict[int, int] = {}
    for folder in PROC.glob("[0-9]*"):
        with suppress(OSError, IndexError):
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            parent, pages[int(folder.name)] = int(fields[1]), int(fields[21])
            children.setdefault(parent, []).append(int(folder.name))
    tree = [root]
    for process in tree:
        tree.extend(children.pop(process, []))
    return sum(pages.get(process, 0) for process in tree) * os.sysconf("SC_PAGE_SIZE")


def written_bytes() -> int | None:
    """By this process and by every descendant that has ended."""
    with suppress(OSError, KeyError):
        return int(dict(line.split(": ") for line in (PROC / "self/io").read_text().splitlines())["wchar"])
    return None


def main(report: str, *command: str) -> int:
    samples = [0]
    started = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os.kill(child, signal.SIGKILL))

    def sample() -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_SAMPLES)
            samples.append(resident_bytes(child))

    threading.Thread(target=sample, daemon=True).start()
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - started
    # Samples can miss a short peak. The kernel's record can't, but covers one process at a time.
    largest_process = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    used = {"seconds": seconds, "peak_bytes": max(largest_process, *samples), "written_bytes": written_bytes()}
    Path(report).write_text(json.dumps(used))
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
