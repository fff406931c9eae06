"""Makes a job of each thing that the engineer on call or the controller does."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import dagster as dg

from waybill.core.home import Home
from waybill.finance.statement.summary import summarize
from waybill.operations import pipeline
from waybill.orchestration import checks, controller, executing, internals, on_call, outcomes
from waybill.orchestration.controller import Made, OfPeriod
from waybill.orchestration.finance import statement_materialization
from waybill.orchestration.graph import Graph
from waybill.orchestration.names import Names
from waybill.warehouse.reader import read_published
from waybill.warehouse.writer import Writer

Rebuild = Callable[[Writer], dg.JobDefinition]
"""Gives the job `rebuild`, with steps that share this writer."""


def jobs(home: Home, graph: Graph, rebuild: Rebuild) -> list[dg.JobDefinition]:
    job = partial(_job, home, graph, rebuild)
    return [
        job(on_call.pause, on_call.Pause),
        job(on_call.resume, on_call.Resume, publishes=True),
        job(on_call.accept, on_call.Accept, publishes=True),
        job(on_call.answer, on_call.Answer, publishes=True),
        job(on_call.withdraw, on_call.Withdraw, publishes=True),
        job(on_call.restore, on_call.Restore, publishes=True),
        job(controller.draft_statement, controller.OfPeriod),
        job(controller.claim, controller.Claim),
        job(controller.write_off, controller.WriteOff),
        job(controller.apply_credit, controller.ApplyCredit),
        job(controller.resolve, controller.Resolve),
        job(controller.signoff, controller.Signoff),
        job(controller.close, controller.Approve),
        job(controller.journal_file, controller.Journal),
    ]


_Arguments = TypeVar("_Arguments", bound=dg.Config)


def _job(
    home: Home,
    graph: Graph,
    rebuild: Rebuild,
    action: Callable[[Writer, _Arguments], str | Made],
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
            done = action(writer, config)
            _offer(context, names, Made(done, {}) if isinstance(done, str) else done)
            if publishes:
                with pipeline.step(writer):
                    executing.execute(context.instance, writer, rebuild(writer), name)
            else:
                for evaluation in checks.changed(context.instance, writer.warehouse, writer.settings, graph):
                    context.instance.report_runless_asset_event(evaluation)
            ending = outcomes.ending_of(writer, context.run.run_id)
        if isinstance(config, OfPeriod) and isinstance(done, str):
            with outcomes.explaining(context):
                _offer(context, names, _with_statement(context, writer, names, config))
        outcomes.tag(context, ending)
        outcomes.raise_unless_well(ending, names)
        context.log.info(names.say(ending.advice))

    @dg.job(name=names.of(name), description=description, executor_def=dg.in_process_executor)
    def job() -> None:
        act.alias(name)()

    return job


def _with_statement(context: dg.OpExecutionContext, writer: Writer, names: Names, config: OfPeriod) -> Made:
    """As readers see it once the action is done."""
    # Only these jobs draw a page or a workbook.
    from waybill.finance.statement import files_for

    with read_published(writer.home) as reader:
        summary = summarize(reader, config.month)
    if isinstance(config, controller.Approve):
        context.log_event(statement_materialization(summary, names))
    since = ["Come since the sign-off, and booked to the next period:", *summary.since_signoff]
    text = "\n".join([str(summary), *(since if summary.since_signoff else ())])
    return Made(text, files_for(writer.home, config.month, writer.now)[0])


def _offer(context: dg.OpExecutionContext, names: Names, made: Made) -> None:
    context.log.info(names.say(made.text))
    if made.files:
        links = {name: internals.download(context, name, content) for name, content in made.files.items()}
        context.log_event(dg.AssetObservation(names.key(made.asset), "The files that this run made.", metadata=links))
