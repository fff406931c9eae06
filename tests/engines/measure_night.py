"""Measures one night of the benchmark's workload on the tests' Trino cluster, for docs/scaling.md.

PYTHONPATH=tests python -m engines.measure_night FOLDER
"""

import argparse
import os
import re
import resource
import secrets
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path

import requests

from engines.cluster import USER, Cluster, running_cluster
from support.homes import WAYBILL, Site
from waybill.trials.synthetic.nights import Benchmark

UNITS = {"B": 1, "kB": 2**10, "MB": 2**20, "GB": 2**30, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def number(text):
    digits, unit = re.fullmatch(r"([\d.]+)(\w+)", text).groups()
    return float(digits) * UNITS[unit]


def queries(cluster):
    url = f"http://127.0.0.1:{cluster.facts['ports']['coordinator']}/v1/query"
    return {query["queryId"]: query for query in requests.get(url, headers={"X-Trino-User": USER}).json()}


def cpu_seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(cluster, site, workload):
    night = workload.write_night(site.home.inbox)
    earlier, seen = queries(cluster), {}
    started, cpu_before = time.monotonic(), cpu_seconds_of_children()
    with subprocess.Popen([WAYBILL, "run", "--now", str(night.clock), "--home", site.root]) as load:
        # The coordinator forgets old queries.
        while load.poll() is None:
            try:
                load.wait(30)
            except subprocess.TimeoutExpired:
                seen |= queries(cluster)
    seconds, cpu = time.monotonic() - started, cpu_seconds_of_children() - cpu_before
    print(f"exit status {load.returncode}, {seconds:.0f} s, load {os.getloadavg()[1]:.1f}, Waybill CPU {cpu:.0f} s")

    steps, peak = defaultdict(Counter), 0
    for key, query in (seen | queries(cluster)).items():
        if key not in earlier:
            stats, node = query["queryStats"], re.search(r'"node_id": "\w+\.waybill\.(\w+)', query["query"])
            peak = max(peak, number(stats["peakUserMemoryReservation"]))
            for step in (node[1] if node else "sending, publishing and fetching", "total"):
                scanned, task_cpu = number(stats["physicalInputDataSize"]), number(stats["totalCpuTime"])
                steps[step].update(statements=1, scanned=scanned, cpu=task_cpu)
    print(f"largest statement: {peak / 1e6:.0f} MB of memory")
    for step, sums in sorted(steps.items(), key=lambda item: -item[1]["scanned"]):
        print(f"{step:36}{sums['statements']:5} statements{sums['scanned'] / 1e6:8.1f} MB{sums['cpu']:8.1f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parcels", type=int, default=350_000)
    parser.add_argument("--days", type=int, default=14)
    arguments = parser.parse_args()
    folder, workload = arguments.folder.resolve(), Benchmark(1, arguments.parcels, history_days=arguments.days)

    site = Site.create(folder / "home")
    workload.write_history(site.home.inbox)
    site.run(workload.history_clock)
    running = os.environ.get("WAYBILL_TRINO_CLUSTER")
    with nullcontext(Cluster(Path(running))) if running else running_cluster(folder / "cluster") as cluster:
        schema = f"night_{secrets.token_hex(4)}"
        site.configure(cluster.settings(schema))
        started = time.monotonic()
        with site.session(workload.history_clock):
            pass
        print(f"moved {site.value('select count(*) from fct_shipments'):,} facts in {time.monotonic() - started:.0f} s")
        measure(cluster, site, workload)
        for table in ("raw__events", "history__change_log"):
            files = f'select sum(record_count), sum(file_size_in_bytes) from {schema}_work."{table}$files"'
            print("{}: {:,} rows in {:,} bytes".format(table, *cluster.rows(files)[0]))
        print(f"the home: {sum(file.stat().st_size for file in site.home.root.rglob('*') if file.is_file()):,} bytes")
        print(f"its inbox: {sum(file.stat().st_size for file in site.home.inbox.rglob('*') if file.is_file()):,} bytes")


if __name__ == "__main__":
    main()
