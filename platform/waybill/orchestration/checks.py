"""Each dbt test as an asset check that shows its last real result, and `files_loaded` on each raw asset."""

import re
from dataclasses import asdict
from typing import Any

import dagster as dg

from waybill.core.checks import declarations
from waybill.core.wording import date_ranges, listed
from waybill.operations.findings import MOST_DETAILS, file_names
from waybill.orchestration.graph import RAW, VERSION
from waybill.orchestration.metadata import table
from waybill.orchestration.models import Models
from waybill.questions import Question, open_questions
from waybill.transform import checks
from waybill.transform.project import Node
from waybill.warehouse.writer import Writer

FILES_LOADED = "files_loaded"

_EFFECTS = {
    "block": "This blocks publication, and is never waived. The check's own description says what to do.",
    "hold": "This holds publication. If a file is wrong, launch the job `withdraw` with its path. If the data is "
    "right, launch `accept`.",
    "warn": "This only warns. The check's own description says what to do.",
}


def check_specs(models: Models) -> list[dg.AssetCheckSpec]:
    tests = [
        dg.AssetCheckSpec(
            _name(node), asset=_asset(models, node), description=_description(models, node), blocking=node.is_blocking
        )
        for node in models.checks
    ]
    about_files = (
        "No file waits or is refused, and every folder, URL and table can be read. Launch the job `answer` for a "
        "question. Otherwise mend what a failure names and launch `nightly_load`, or launch `withdraw` for a file "
        "that should never load."
    )
    return [*tests, *(dg.AssetCheckSpec(FILES_LOADED, asset=name, description=about_files) for name in RAW.values())]


def _name(node: Node) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", node.name)


def _asset(models: Models, node: Node) -> str:
    """The one that it declares, else the model that it is written under or its last `ref()`, else the version."""
    entry = models.entry(node)
    attached = (name for name, model in models.assets.items() if model.unique_id == entry.get("attached_node"))
    refs = (name for name in reversed(models.assets) if name in node.parents)
    known = {*models.assets, *RAW.values(), VERSION}
    return next(
        name for name in (str(entry["config"]["meta"].get("asset")), *attached, *refs, VERSION) if name in known
    )


def _description(models: Models, node: Node) -> str:
    entry = models.entry(node)
    if not (declared := declarations().get(node.name)):
        return (
            f"{entry['description']} Your test in project/{entry['original_file_path']}. If it fails, mend it or its "
            "model, or withdraw a wrong file, and launch the job `nightly_load`."
        ).strip()
    capitals = {name: name.upper() for name in ("file", "delivery_ids", "first_date", "last_date")}
    actions = (
        f"- {each.advice} `waybill {each.command.format(check=node.name, **capitals)}`" for each in declared.actions
    )
    return "\n".join([f"{declared.description} If it fails:", "", *actions])


def evaluations(writer: Writer, models: Models) -> dict[dg.AssetCheckKey, dict[str, Any]]:
    """The arguments of each check's result."""
    failed = _last_real_failures(writer)
    ran = set(writer.warehouse.column("select distinct check_name from control.check_results"))
    found = {
        dg.AssetCheckKey(dg.AssetKey(_asset(models, node)), _name(node)): _of_failure(writer, failed[node.name])
        if node.name in failed
        else {"passed": True, "description": "Passed." if node.name in ran else "There has been nothing to check yet."}
        for node in models.checks
    }
    return found | {
        dg.AssetCheckKey(dg.AssetKey(name), FILES_LOADED): _of_files(writer, feed) for feed, name in RAW.items()
    }


def _last_real_failures(writer: Writer) -> dict[str, checks.CheckResult]:
    """A monitor that warned stays failed until it measures something else, or something else is delivered."""
    rows = writer.warehouse.rows(
        f"""
        with news as (
            select max(run_id) as run_id
            from (
                select run_id from raw.readings
                union all select run_id from raw.withdrawals
                union all select run_id from published.versions
            )
        )
        select {checks.FAILURE_COLUMNS}
        from control.failures
        where build_id in (
            select coalesce(
                max(build_id) filter (
                    list_contains(?, check_name) and severity = 'warn' and detail is not null
                    and run_id >= (from news)
                ),
                max(build_id)
            )
            from control.check_results
            group by check_name
        )
        order by {checks.FAILURE_ORDER}
        """,
        list(declarations()),
    )
    return {result.name: result for result in checks.from_rows(rows)}


def _of_failure(writer: Writer, result: checks.CheckResult) -> dict[str, Any]:
    metadata = {
        "severity": result.severity,
        "dates": date_ranges(result.dates),
        "carriers": listed(result.carriers, most=20),
        "files": listed(file_names(writer.warehouse, result.delivery_ids), most=20),
        "failures": table([asdict(failure) for failure in result.failures]),
    }
    is_waived = all(failure.is_waived for failure in result.failures)
    if is_waived:
        [(metadata["waived_by"], reason)] = writer.warehouse.rows(
            "select done_by, reason from control.actions "
            "where action = 'accept' and run_id = (select max(run_id) from control.waivers where check_name = ?) "
            "order by action_id desc limit 1",
            result.name,
        )
        description = f"Waived by {metadata['waived_by']}: {reason}. {result}."
    else:
        description = f"{result}. {_EFFECTS[result.severity]}"
    return {
        "passed": is_waived,
        "severity": dg.AssetCheckSeverity.WARN if result.severity == "warn" else dg.AssetCheckSeverity.ERROR,
        "description": description,
        "metadata": {name: value for name, value in metadata.items() if value},
    }


def _of_files(writer: Writer, feed: str) -> dict[str, Any]:
    rows = writer.warehouse.rows(
        "select path, if(kind = 'file', 'was refused: ', 'cannot be read: ') || cause from raw.unloaded "
        "where feed = ? order by path",
        feed,
    )
    asked = [each for each in open_questions(writer.warehouse) if any(p.startswith(f"{feed}/") for p in each.paths)]
    rows += [(listed(each.paths), _asking(each)) for each in asked]
    if not rows:
        return {"passed": True, "description": "No file waits or is refused, and everything could be read."}
    return {
        "passed": False,
        "description": " ".join(f"{path} {cause}" for path, cause in rows[:MOST_DETAILS]),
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
