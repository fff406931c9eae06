"""The commands of the engineer on call."""

from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from waybill.cli import console
from waybill.cli.loads import finish, run_job
from waybill.cli.options import HomeOption, NowOption, VerboseOption, parse_date
from waybill.core import clock
from waybill.core.errors import UsageError, WaybillError
from waybill.core.home import Home
from waybill.core.wording import counted

if TYPE_CHECKING:
    from waybill.landing.rereading import Difference
    from waybill.warehouse.writer import Writer

File = Annotated[str, typer.Argument(metavar="FILE", help="Its path under inbox/, or its id where a path has several.")]
Reason = Annotated[str, typer.Option("--reason", metavar="WHY", help="Why, for the log.")]
OptionalReason = Annotated[str | None, typer.Option("--reason", metavar="WHY", help="Why, for the log.")]
By = Annotated[str, typer.Option("--by", metavar="WHO", help="Who decided, for the log.")]
OptionalBy = Annotated[
    str | None, typer.Option("--by", metavar="WHO", help="Who decided, for the log.", show_default="the system's user")
]


def status(folder: HomeOption = None, now: NowOption = None) -> None:
    """Show what is published, what is wrong, whether readers are safe, and the next command to type.

    It never waits for a run, and exits 0 whatever it finds.
    """
    from waybill.operations.status import describe

    home = Home.locate(folder)
    console.say(*describe(home, now or clock.real_now(), ("--home", home.root) if folder else ()))


def pause(reason: Reason, by: OptionalBy = None, folder: HomeOption = None, now: NowOption = None) -> None:
    """Hold publication. Loads go on landing and checking, and readers keep their version.

    It takes back nothing that is published, and waits for a run in progress.
    """
    from waybill.operations import on_call, pipeline

    with pipeline.session(Home.locate(folder), "pause", now) as writer:
        said = on_call.pause(writer, reason, by)
    console.say(said)


def resume(
    reason: OptionalReason = None,
    by: OptionalBy = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Lift a pause, and publish what has landed since as one version."""
    from waybill.operations import on_call

    finish(run_job(Home.locate(folder), "resume", now, before=lambda writer: on_call.resume(writer, reason, by)))


def accept(
    by: By,
    reason: Reason,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="Accept only this check.")] = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Waive the checks that hold publication, and publish. Where none holds, acknowledge the warnings.

    A waiver ends when the figures in its failure change. It lifts no pause, and never covers a blocking check.
    """
    from waybill.operations import on_call

    finish(run_job(Home.locate(folder), "accept", now, before=lambda writer: on_call.accept(writer, by, reason, check)))


def answer(
    question_id: Annotated[int, typer.Argument(metavar="QUESTION_ID", help="As the run or `waybill status` shows it.")],
    name: Annotated[str, typer.Argument(metavar="ANSWER", help="One of those that the question offers.")],
    all_sources: Annotated[
        bool, typer.Option("--all-sources", help="Give an answer about one source for every source.")
    ] = False,
    by: OptionalBy = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Answer a question: write its setting into waybill.toml, and publish the files that waited."""
    from waybill.operations import on_call

    def write(writer: "Writer") -> str:
        return on_call.answer(writer, question_id, name, by, all_sources)

    finish(run_job(Home.locate(folder), "answer", now, before=write))


def withdraw(
    file: File,
    reason: Reason,
    by: OptionalBy = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Take a file out, as if it had never come, and publish. Its bytes stay in raw/, and don't land again."""
    from waybill.operations import on_call

    finish(
        run_job(Home.locate(folder), "withdraw", now, before=lambda writer: on_call.withdraw(writer, file, reason, by))
    )


def restore(
    file: File,
    reason: OptionalReason = None,
    by: OptionalBy = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Put a withdrawn file back in its old place in the order, and publish."""
    from waybill.operations import on_call

    finish(
        run_job(Home.locate(folder), "restore", now, before=lambda writer: on_call.restore(writer, file, reason, by))
    )


def reread(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A folder in inbox/events/, or another folder's path under inbox/.")
    ],
    since: Annotated[
        date | None, typer.Option(metavar="DATE", parser=parse_date, help="Only files that landed from this day.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would differ, and change nothing.")] = False,
    reason: OptionalReason = None,
    by: OptionalBy = None,
    folder: HomeOption = None,
    now: NowOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Read a source's files again under today's settings, and publish the difference as one version.

    Withdrawn files are left out. If one file is refused, nothing changes.
    """
    from waybill.landing import rereading
    from waybill.warehouse.reader import EarlierFormatError
    from waybill.warehouse.writer import open_writer

    if dry_run:
        if (home := Home.locate(folder)).is_of_an_earlier_format():
            raise EarlierFormatError(home)
        with open_writer(home, "reread --dry-run", now, keeps_clock=False) as writer:
            _show(rereading.preview(writer, source, since))
        console.say("This was a dry run: nothing has changed.")
        return

    def read(writer: "Writer") -> None:
        _show(rereading.reread(writer, source, since, reason, by))

    finish(run_job(Home.locate(folder), "reread", now, before=read))


def _show(differences: "list[Difference]") -> None:
    changed = [difference for difference in differences if difference.rows]
    console.say(
        f"Read {counted(len(differences), 'file')} again, {len(changed) or 'none'} with other rows.",
        *(f"  {difference}" for difference in changed),
    )


def test_alert(folder: HomeOption = None) -> None:
    """Send a test to each alert URL in the settings."""
    from waybill.operations.alerts.sending import send

    home = Home.locate(folder).require()
    if not (urls := home.settings().alerts.urls):
        raise UsageError(f"{home.settings_file} has no urls under [alerts]. Add one, then try again.")
    problems = []
    for place, url in enumerate(urls, 1):
        if why := send(url, "Waybill: a test", f"Alerts from {home.root} arrive here. Nothing needs doing."):
            problems.append(f"URL {place} of [alerts] {why}.")
        else:
            console.say(f"URL {place} of [alerts] took the test.")
    if problems:
        raise WaybillError("\n".join(problems))


def register(app: typer.Typer) -> None:
    for command in (status, answer, pause, resume, accept, withdraw, restore, reread, test_alert):
        app.command(rich_help_panel="On call")(command)
