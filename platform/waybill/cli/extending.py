"""`waybill dbt`."""

import typer

from waybill.cli import console
from waybill.cli.options import HomeOption
from waybill.core.home import Home


def dbt(context: typer.Context, folder: HomeOption = None) -> None:
    """Run dbt's own command line on the published data, over Waybill's project and the home's. It publishes nothing.

    As in `waybill dbt build --select my_model`. Compiled files and docs go to project/target/.
    """
    if context.args in ([], ["--help"]):
        console.say(context.get_help())
        return
    home = Home.locate(folder).require()
    from waybill.transform.sandbox import run_dbt

    console.share_terminal()
    raise typer.Exit(run_dbt(home, context.args))


def register(app: typer.Typer) -> None:
    passed_on = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command(rich_help_panel="Load", context_settings=passed_on, add_help_option=False, options_metavar="ARGS...")(
        dbt
    )
