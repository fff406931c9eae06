"""`waybill sources-yml`."""

from typing import Annotated, Any

import typer
import yaml

from waybill.cli import console
from waybill.cli.options import HomeOption, NowOption
from waybill.core.checks import DBT_PROJECT
from waybill.core.home import Home


def sources_yml(
    database: Annotated[str, typer.Option(help="The name under which your profile has the tables.")] = "waybill",
    schema: Annotated[str, typer.Option(help="Their schema there.")] = "main",
    folder: HomeOption = None,
    now: NowOption = None,
) -> None:
    """Print the published tables, with their columns, as sources for a dbt project of your own."""
    from waybill.warehouse.reader import read_published

    documented = {
        model["name"]: model
        for file in sorted((DBT_PROJECT / "models" / "published").rglob("*.yml"))
        for model in yaml.safe_load(file.read_bytes()).get("models", ())
    }
    with read_published(Home.locate(folder).require()) as reader:
        found = reader.rows(
            "select table_name, list((column_name, lower(data_type)) order by column_index) from duckdb_columns() "
            "where database_name = current_database() and schema_name = 'main' and not internal "
            "group by all order by table_name"
        )
    tables = []
    for name, columns in found:
        model = documented.get(name, {})
        said = {column["name"]: column for column in model.get("columns", ())}
        typed = [_described(column, said.get(column, {})) | {"data_type": kind} for column, kind in columns]
        tables.append(_described(name, model) | {"columns": typed})
    source = {"name": "waybill", "database": database, "schema": schema, "tables": tables}
    console.say(*yaml.safe_dump({"version": 2, "sources": [source]}, sort_keys=False, width=120).splitlines())


def _described(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    return {"name": name} | ({"description": entry["description"].strip()} if "description" in entry else {})
