"""Each check as an asset check that shows what stands now, with advice in terms of Dagster's jobs."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

import dagster as dg

from waybill.core.checks import declarations
from waybill.core.columns import feed_in
from waybill.core.settings import Settings
from waybill.core.wording import date_ranges, listed
from waybill.operations.findings import MOST_DETAILS, file_names
from waybill.orchestration.graph import FILES_LOADED, NOT_PAUSED, Check, Graph, Step
from waybill.orchestration.metadata import table
from waybill.orchestration.models import FEEDS_OF
from waybill.publishing.holds import standing_pause
from waybill.questions import Question, open_questions
from waybill.transform import standing, upgrade
from waybill.transform.checks import CheckResult
from waybill.warehouse import Warehouse

Evaluation = dict[str, Any]
"""The arguments of a check's result."""

_OF_PYTHON = {
    FILES_LOADED: "No file waits or is refused, and every folder, URL and table can be read.",
    NOT_PAUSED: "Nobody has paused publication.",
    upgrade.CHECK: "An upgrade of Waybill changes no published amount, or someone has accepted that it does.",
}
_EFFECTS = {
    "block": "This blocks publication, and is never waived.",
    "hold": "This holds publication.",
    "warn": "This only warns.",
}


def check_specs(graph: Graph, step: Step, after: Sequence[dg.AssetKey] = ()) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            key.name,
            asset=key.asset_key,
            description=f"{_description(graph, check)} A failure says what to do.".strip(),
            # One that is reported after its asset's readers have run can't hold them up. The gate has done that.
            blocking=bool(check.node and check.node.is_blocking) and step != "files",
            additional_deps=after,
        )
        for key, check in graph.checks.items()
        if check.step == step
    ]


def _description(graph: Graph, check: Check) -> str:
    if not check.node:
        return _OF_PYTHON[check.name]
    if declared := declarations().get(check.name):
        return declared.description
    entry = graph.models.entry(check.node)
    return f"{entry['description']} Your test in project/{entry['original_file_path']}."


def evaluations(
    record: Warehouse, settings: Settings, graph: Graph, keys: Collection[dg.AssetCheckKey]
) -> dict[dg.AssetCheckKey, Evaluation]:
    if not keys:
        return {}
    found = standing.results(record, settings)
    ran = set(record.column("select distinct check_name from control.check_results"))

    def evaluate(check: Check) -> Evaluation:
        if not check.node and check.name == FILES_LOADED:
            return _of_files(record, FEEDS_OF[check.asset])
        if not check.node and check.name == NOT_PAUSED:
            pause = standing_pause(record)
            advice = f"{pause.rstrip('.')}. To publish, launch the job `resume`." if pause else _OF_PYTHON[NOT_PAUSED]
            return {"passed": not pause, "description": advice}
        results = [result for result in found if result.name == check.name]
        if failing := [result.unwaived for result in results if not result.unwaived.passed]:
            return _of_failure(record, min(failing, key=lambda result: list(_EFFECTS).index(result.severity)))
        if results:
            return _of_waiver(record, results[0])
        return {"passed": True, "description": "Passed." if check.name in ran else "There has been nothing to check."}

    evaluated = {key: evaluate(check) for key, check in graph.checks.items() if key in keys}
    return {key: each | {"description": graph.names.say(each["description"])} for key, each in evaluated.items()}


def changed(
    instance: dg.DagsterInstance, record: Warehouse, settings: Settings, graph: Graph
) -> list[dg.AssetCheckEvaluation]:
    """The checks that Dagster shows otherwise than they stand, as after a command that kept another history."""
    news = []
    for key, now in evaluations(record, settings, graph, graph.checks).items():
        last = instance.get_latest_asset_check_evaluation_record(key)
        if last and (run := instance.get_run_by_id(last.run_id)) and not run.is_finished:
            # That run will report it, and Dagster would show the later record and not the run's.
            continue
        shown = getattr(last and last.evaluation, "description", None)
        if shown != now["description"] and (shown or not now["passed"]):
            news.append(dg.AssetCheckEvaluation(asset_key=key.asset_key, check_name=key.name, **now))
    return news


def _shown(record: Warehouse, result: CheckResult) -> dict[str, Any]:
    metadata = {
        "severity": result.severity,
        "dates": date_ranges(result.dates),
        "carriers": listed(result.carriers, most=20),
        "files": listed(file_names(record, result.delivery_ids), most=20),
        "failures": table([asdict(failure) for failure in result.failures]),
    }
    return {name: value for name, value in metadata.items() if value}


def _of_failure(record: Warehouse, result: CheckResult) -> Evaluation:
    return {
        "passed": False,
        "severity": dg.AssetCheckSeverity.WARN if result.severity == "warn" else dg.AssetCheckSeverity.ERROR,
        "description": f"{result}. {_EFFECTS[result.severity]} {advice(record, result)}",
        "metadata": _shown(record, result),
    }


def _of_waiver(record: Warehouse, result: CheckResult) -> Evaluation:
    [(by, reason)] = record.rows(
        "select done_by, reason from control.actions "
        "where action = 'accept' and run_id = (select max(run_id) from control.waivers where check_name = ?) "
        "order by action_id desc limit 1",
        result.name,
    )
    return {
        "passed": True,
        "description": f"Waived by {by}: {reason}. {result}.",
        "metadata": _shown(record, result) | {"waived_by": by, "reason": reason},
    }


def advice(record: Warehouse, result: CheckResult) -> str:
    """The check's declared actions as jobs to launch, with its own dates and files."""
    files = listed(file_names(record, result.delivery_ids))
    launches = {"run": "launch the job `nightly_load`."}
    if files:
        launches["withdraw"] = f"launch the job `withdraw` for {files}."
    if result.dates:
        launches["backfill"] = f"launch the job `rebuild` for {date_ranges(result.dates)}."
    lines, declared = [], declarations().get(result.name)
    commands = {shlex.split(action.command)[0]: action.advice for action in (declared.actions if declared else ())}
    for command, why in commands.items():
        if command in launches:
            lines.append(f"{why} {launches[command]}")
    if not declared and result.name != upgrade.CHECK:
        lines.append("Mend the test or its model in project/, then launch the job `nightly_load`.")
    if not files and result.name != upgrade.CHECK and (brought := listed(_brought(record, result))):
        lines.append(f"It came with {brought}. If a file is wrong, launch the job `withdraw`.")
    if result.severity == "hold":
        lines.append("If the data is right, launch the job `accept`.")
    if result.severity == "warn" and "pause" in commands:
        lines.append("To keep later loads from readers, launch the job `pause`.")
    if result.severity == "warn":
        lines.append(f"If it is to stay so, launch the job `accept` with check: {result.name}.")
    return " ".join(lines)


def _brought(record: Warehouse, result: CheckResult) -> list[str]:
    """The files of events that came with the first run to find each of these failures."""
    ids = record.column(
        """
        select delivery_id from raw.deliveries
        where feed = 'events' and not is_withdrawn and run_id in (
            select min(run_id) from control.failures
            where check_name = ? and if(event_date is null, detail = ?, list_contains(?::date[], event_date))
            group by event_date
        )
        """,
        *(result.name, result.failures[0].detail, result.dates),
    )
    return file_names(record, ids)


def _of_files(record: Warehouse, feeds: list[str]) -> Evaluation:
    rows = record.rows(
        "select path, if(kind = 'file', 'was refused: ', 'cannot be read: ') || cause from raw.unloaded "
        "where list_contains(?, feed) order by path",
        feeds,
    )
    mend = " Mend that and launch the job `nightly_load`, or launch `withdraw` for a file that should never load."
    ending = mend if rows else ""
    asked = [each for each in open_questions(record) if any(feed_in(path) in feeds for path in each.paths)]
    rows = [*((listed(each.paths), _asking(each)) for each in asked), *rows]
    if not rows:
        return {"passed": True, "description": "No file waits or is refused, and everything could be read."}
    return {
        "passed": False,
        "description": " ".join(f"{path} {cause.rstrip('.')}." for path, cause in rows[:MOST_DETAILS]) + ending,
        "metadata": {
            "files": listed((path for path, _ in rows), most=20),
            "causes": table([{"path": path, "cause": cause} for path, cause in rows]),
        },
    }


def _asking(question: Question) -> str:
    answers = " ".join(f'"{name}": {effect}' for name, effect in question.effects.items())
    return (
        f"can't load until question {question.question_id} ({question.kind}) is answered. "
        f"{' '.join(question.text.split())} Launch the job `answer` with question_id {question.question_id} and one of "
        f"these answers. {answers}"
    )
