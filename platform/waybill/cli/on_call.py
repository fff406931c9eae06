"""The commands of the engineer on call."""

import typer


def register(app: typer.Typer) -> None:
    pass
