"""The commands of the engineer on call and of finance, as jobs whose run configuration is the command's arguments."""

from collections.abc import Callable
from typing import Any, TypeVar

import dagster as dg
from pydantic import Field

from waybill import finance
from waybill.core.home import Home
from waybill.core.wording import counted
from waybill.finance.statement.summary import summarize
from waybill.operations import on_call, pipeline
from waybill.orchestration import checks, executing, exports, outcomes
from waybill.orchestration.finance import statement_materialization
from waybill.orchestration.graph import Graph
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import Writer

Rebuild = Callable[[Writer], dg.JobDefinition]
"""Gives the job `rebuild`, with steps that share this writer."""

_BY, _REASON = "Who decided, for the log.", "Why, for the log."
_FILE = "Its path under inbox/, such as events/acme/0314.csv, or its id in quotes where a path has several."


class Resume(dg.Config):
    reason: str | None = Field(default=None, description=_REASON)
    by: str | None = Field(default=None, description=_BY)


class Pause(Resume):
    reason: str = Field(description=_REASON)


class Restore(Resume):
    file: str = Field(description=_FILE)


class Withdraw(Restore):
    reason: str = Field(description=_REASON)


class Decision(dg.Config):
    by: str = Field(description=_BY)
    reason: str = Field(description=_REASON)


class Accept(Decision):
    check: str | None = Field(default=None, description="Accept only this check, such as row_count_variance.")


class Answer(dg.Config):
    question_id: int = Field(description="From the failed check `files_loaded`, or the table `questions`.")
    answer: Any = Field(description="One of those that the question offers, such as delivered or true.")
    by: str | None = Field(default=None, description=_BY)
    all_sources: bool = Field(default=False, description="Give an answer about one source for every source.")


class Resolve(Decision):
    break_ids: list[Any] = Field(default=[], description="From the table `breaks`.")
    month: str | None = Field(default=None, description="Breaks of this month or fiscal period, such as 2026-03.")
    carrier: str | None = Field(default=None, description="Breaks of this carrier.")
    release: bool = Field(default=False, description="Also give up their overdue accruals, as variance.")


class Approve(dg.Config):
    month: str = Field(description="A month such as 2026-03, or a fiscal period such as FY26-P03.")
    by: str = Field(description="Who answers for this.")


class Signoff(Approve):
    despite: str | None = Field(
        default=None, description="Why to go on though files or rows are missing. It goes on the statement."
    )


def pause(writer: Writer, config: Pause) -> str:
    """Holds publication until `resume`. Loads go on landing and checking, and readers keep their version."""
    return on_call.pause(writer, config.reason, config.by)


def resume(writer: Writer, config: Resume) -> str:
    """Lifts a pause, and publishes what has landed since."""
    return on_call.resume(writer, config.reason, config.by)


def accept(writer: Writer, config: Accept) -> str:
    """Waives the checks that hold publication, and publishes. Where none holds, it acknowledges the warnings."""
    return on_call.accept(writer, config.by, config.reason, config.check)


def answer(writer: Writer, config: Answer) -> str:
    """Answers a question: writes its setting into waybill.toml, and publishes the files that waited."""
    return on_call.answer(writer, config.question_id, str(config.answer), config.by, config.all_sources)


def withdraw(writer: Writer, config: Withdraw) -> str:
    """Takes a file out, as if it had never come, and publishes. `restore` undoes it."""
    return on_call.withdraw(writer, config.file, config.reason, config.by)


def restore(writer: Writer, config: Restore) -> str:
    """Puts a withdrawn file back in its old place, and publishes."""
    return on_call.restore(writer, config.file, config.reason, config.by)


def resolve(writer: Writer, config: Resolve) -> str:
    """Settles open reconciliation breaks: give their ids, or a period or a carrier. Then launch `signoff`."""
    resolved = finance.resolve(writer, **config.model_dump())
    return "\n".join([f"Resolved {counted(len(resolved), 'break')}.", *map(str, resolved)])


def signoff(writer: Writer, config: Signoff) -> str:
    """Freezes an ended period's ledger, and logs what may be missing from it. Another person then launches `close`."""
    findings = finance.signoff(writer, config.month, config.by, config.despite).findings
    return "\n".join(
        [f"Signed off {config.month}.", *(f"{each.topic}. {each.subject}: {each.detail}" for each in findings)]
    )


def close(writer: Writer, config: Approve) -> str:
    """Makes a signed-off period final, and stores its statement. The signer can't do this."""
    stored = finance.close(writer, config.month, config.by)
    with read_published(writer.home) as reader:
        since = [f"Since the sign-off. {line}" for line in summarize(reader, config.month).since_signoff]
    files = (f"published/{each.name}  sha256 {each.sha256}" for each in stored)
    return "\n".join([f"Closed {config.month}.", *files, *since])


def jobs(home: Home, graph: Graph, rebuild: Rebuild) -> list[dg.JobDefinition]:
    return [
        _job(home, graph, rebuild, pause, Pause),
        _job(home, graph, rebuild, resume, Resume, publishes=True),
        _job(home, graph, rebuild, accept, Accept, publishes=True),
        _job(home, graph, rebuild, answer, Answer, publishes=True),
        _job(home, graph, rebuild, withdraw, Withdraw, publishes=True),
        _job(home, graph, rebuild, restore, Restore, publishes=True),
        _job(home, graph, rebuild, resolve, Resolve),
        _job(home, graph, rebuild, signoff, Signoff),
        _job(home, graph, rebuild, close, Approve),
    ]


_Arguments = TypeVar("_Arguments", bound=dg.Config)


def _job(
    home: Home,
    graph: Graph,
    rebuild: Rebuild,
    action: Callable[[Writer, _Arguments], str],
    arguments: type[_Arguments],
    publishes: bool = False,
) -> dg.JobDefinition:
    """As on the command line, one that publishes goes on to a run of `rebuild`, and ends as that does."""
    name, names = action.__name__, graph.names
    description, schema = names.say(action.__doc__ or ""), arguments.to_config_schema().as_field()

    @dg.op(name=names.of(f"do_{name}"), description=description, config_schema=schema)
    def act(context: dg.OpExecutionContext) -> None:
        config = arguments(**context.op_config)
        outcomes.forget_inherited(context)
        with outcomes.explaining(context), pipeline.session(home, name, on_wait=context.log.warning) as writer:
            context.log.info(action(writer, config))
            if publishes:
                with pipeline.step(writer):
                    executing.execute(context.instance, writer, rebuild(writer), name)
            else:
                for evaluation in checks.changed(context.instance, writer.warehouse, writer.settings, graph):
                    context.instance.report_runless_asset_event(evaluation)
            ending = outcomes.ending_of(writer, context.run.run_id)
        if isinstance(config, Approve):
            with read_published(home) as reader:
                summary = summarize(reader, config.month)
            context.log_event(statement_materialization(summary, names))
            if summary.since_signoff:
                context.log.info(
                    "\n".join(["Come since the sign-off, and booked to the next period:", *summary.since_signoff])
                )
        exports.report(context.instance, home, names)
        outcomes.tag(context, ending)
        outcomes.raise_unless_well(ending, names)
        context.log.info(names.say(ending.advice))

    @dg.job(name=names.of(name), description=description, executor_def=dg.in_process_executor)
    def job() -> None:
        act.alias(name)()

    return job
