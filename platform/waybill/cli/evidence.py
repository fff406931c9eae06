"""Commands that show where a number came from."""

import typer


def register(app: typer.Typer) -> None:
    pass
