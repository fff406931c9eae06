"""The results and targets as rows to print, and as one JSON document."""

import json
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata

from waybill.trials.bench.plan import FULL_SIZE_PARCELS, Plan
from waybill.trials.bench.results import Outcome, Result
from waybill.trials.bench.targets import GIB, Verdict, judge

Table = tuple[Sequence[str], list[Sequence[str]]]


def one_line(result: Result) -> str:
    _, seconds, memory, written, rows_off, _ = _result_row(result)
    figures = (
        f"{seconds} s",
        memory and f"{memory} MiB of memory",
        written and f"{written} MB written",
        rows_off and f"rows off: {rows_off}",
        result.heavy_imports and f"imports {' and '.join(result.heavy_imports)}",
    )
    return f"{result.title}: {', '.join(figure for figure in figures if figure)}"


def tables(plan: Plan, outcome: Outcome) -> list[Table]:
    results = ("what", "seconds", "peak MiB", "MB written", "rows off", "size")
    targets = ("measure", "target", "measured", "holds", "size")
    return [
        (results, [_result_row(result) for result in outcome.results.values()]),
        (targets, [_target_row(verdict) for verdict in judge(plan, outcome.results)]),
    ]


def notes(plan: Plan, outcome: Outcome) -> list[str]:
    machine = _machine()
    lines = [
        f"{machine['system']}, {machine['cores']} cores, {machine['memory_gib']} GiB; Python {machine['python']}, "
        f"DuckDB {machine['duckdb']}, dbt {machine['dbt-core']}, Dagster {machine['dagster']}."
    ]
    if plan.size.parcels < FULL_SIZE_PARCELS:
        lines.append(f"The targets are set for {FULL_SIZE_PARCELS:,} parcels a day. Below that, start-up weighs more.")
    if plan.memory_limit_mb:
        lines.append(f"Waybill ran with memory_limit_mb = {plan.memory_limit_mb}.")
    lines += (f"Skipped {part}: {reason}." for part, reason in outcome.skipped.items())
    lines += (f"The part {part} failed." for part in outcome.failed)
    return lines


def as_markdown(table: Table) -> list[str]:
    columns, rows = table
    return [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)]


def as_json(plan: Plan, outcome: Outcome) -> str:
    results = [asdict(result) for result in outcome.results.values()]
    document = {
        "machine": _machine(),
        "plan": asdict(plan),
        "results": [{**result.pop("usage"), **result} for result in results],
        "targets": [asdict(verdict) | {"holds": verdict.holds} for verdict in judge(plan, outcome.results)],
        "skipped": outcome.skipped,
        "failed": outcome.failed,
    }
    return json.dumps(document, indent=2, default=str)


def _result_row(result: Result) -> tuple[str, str, str, str, str, str]:
    usage = result.usage
    return (
        result.title,
        f"{usage.seconds:,.{3 if usage.seconds < 1 else 1}f}",
        "" if usage.peak_bytes is None else f"{usage.peak_bytes / 2**20:,.0f}",
        "" if usage.written_bytes is None else f"{usage.written_bytes / 1e6:,.1f}",
        "" if result.rows_off is None else f"{result.rows_off:,}",
        result.size,
    )


def _target_row(verdict: Verdict) -> tuple[str, ...]:
    if verdict.value is None:
        return verdict.measure, verdict.target, "", "not run", ""
    value = str(verdict.value) if isinstance(verdict.value, int) else f"{verdict.value:.2f}"
    return verdict.measure, verdict.target, value, "yes" if verdict.holds else "no", verdict.size


def _machine() -> dict[str, object]:
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_gib": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GIB),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in ("duckdb", "dbt-core", "dagster")},
    }
