"""`waybill lint-views`: prints the views of a dbt project that can give each reader different rows."""

from pathlib import Path
from typing import Annotated

import typer

from waybill.cli.options import HomeOption


def lint_views(
    manifest: Annotated[Path, typer.Argument(metavar="MANIFEST", help="Any dbt project's target/manifest.json.")],
    home: HomeOption = None,
) -> None:
    """Name each view or ephemeral model that picks rows arbitrarily and is read by another model."""
    # Imported here, so that other commands don't wait for sqlglot.
    from waybill.transform.lint_views import lint_views as check

    lint = check(manifest)
    for finding in lint.findings:
        model = finding.model
        typer.echo(
            f"{model.path}: {model.name} ({model.materialized}) has {' and '.join(finding.causes)}, "
            f"and is read by {', '.join(model.readers)}."
        )

    notes = [f"{gap.model.path}: {gap.model.name} was not checked in full: {gap.causes[0]}." for gap in lint.unparsed]
    if lint.uncompiled:
        notes.append(
            f"Not compiled: {lint.uncompiled}. What a macro computes can't be seen in those; "
            "run `dbt compile` for a full check."
        )
    notes.append(f"Views and ephemeral models checked: {lint.checked}. Picking rows arbitrarily: {len(lint.findings)}.")
    if lint.findings:
        notes.append(
            "Each reader runs such a query again, and may get other rows. Materialize it as a table, "
            "order it by a unique key, or draw with snapshot_tools.sample_keys."
        )
    typer.echo("\n".join(notes), err=True)
    if lint.findings:
        raise typer.Exit(1)
