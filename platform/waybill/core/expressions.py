"""A source's `expressions` and `where`: DuckDB SQL that sees one row of a file and nothing else."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

BEYOND_THE_ROW = re.compile(
    r"current_\w+|get_current_\w+|localtime(stamp)?|now|today|ago|transaction_timestamp|getvariable|getenv|pg_\w+"
    r"|json_\w+_(sql|plan)"
)
"""What reads the clock, the settings or another query, though DuckDB would allow it inside `try`."""
NOT_OF_ONE_ROW = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "*", "POSITIONAL_REFERENCE": "#"}
SEALED: dict[str, Any] = dict.fromkeys(
    ("enable_external_access", "autoload_known_extensions", "autoinstall_known_extensions"), False
)


@dataclass(frozen=True)
class Expression:
    sql: str
    """As DuckDB itself writes it, with each column under its `input_alias`."""
    inputs: tuple[str, ...]
    """The file's columns that it names."""
    sql_type: str


def input_alias(name: str) -> str:
    return f"i_{name.encode().hex()}"


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    """Raises ValueError. The user's own text never enters a query: only what DuckDB parsed it to does."""
    import duckdb  # Most homes have no expression, and needn't wait for this.

    with duckdb.connect(config=SEALED) as con:

        def tree_of(select: str) -> Any:
            return json.loads(con.execute("select json_serialize_sql(?)", [select]).fetchall()[0][0])

        tree, bare = tree_of(f"select {text}"), tree_of("select 1")["statements"][0]["node"]
        if tree["error"]:
            raise ValueError(
                f"this is not one SQL expression: {tree['error_message']}. "
                "Put a column's name in double quotes, and a text in single ones"
            )
        node = tree["statements"][0]["node"]
        items = node.get("select_list", [])
        is_bare = all(node.get(key) == bare[key] for key in bare if key != "select_list")
        if len(tree["statements"]) != 1 or len(items) != 1 or items[0]["alias"] or not is_bare:
            raise ValueError("this is not one SQL expression. Put a name that has spaces in double quotes")
        inputs: dict[str, None] = {}
        _rename_columns(items, inputs, set())
        row = "".join(f", blank as {input_alias(name)}" for name in inputs)
        try:
            [(select,)] = con.execute("select json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()
            sql = f"({select.removeprefix('SELECT ')})"
            # `try` takes no aggregate and nothing that has an effect or is random.
            rows = f"(select 1{row} from (values (null::varchar)) as cells(blank))"
            sql_type = con.execute(f"describe select try({sql}) from {rows}").fetchall()[0][1]
        except duckdb.Error as error:
            cause = re.sub(r"i_((?:[0-9a-f]{2})+)\b", lambda name: bytes.fromhex(name[1]).decode(), str(error))
            cause = cause.partition("\n")[0].replace("TRY can not be used in combination with", "it can't use")
            raise ValueError(f"{cause.rstrip('.')}. A file's columns are text, so cast one to calculate") from None
    return Expression(sql, tuple(inputs), sql_type)


def _rename_columns(node: Any, inputs: dict[str, None], variables: set[str]) -> None:
    if isinstance(node, dict):
        kind, name = node.get("class", ""), ".".join(node.get("column_names", ())) or node.get("function_name", "")
        is_clock = kind == "COLUMN_REF" and re.fullmatch("current_(date|time|timestamp)", name.lower())
        if kind in NOT_OF_ONE_ROW or is_clock or (kind == "FUNCTION" and BEYOND_THE_ROW.fullmatch(name.lower())):
            raise ValueError(f"an expression sees only its own row, so it can't use {NOT_OF_ONE_ROW.get(kind, name)}")
        if kind == "LAMBDA" and node["syntax_type"] == "LAMBDA_KEYWORD":
            own: dict[str, None] = {}
            _rename_columns(json.loads(json.dumps(node["lhs"])), own, set())
            variables = variables | {variable.lower() for variable in own}
        if kind == "COLUMN_REF" and node["column_names"][0].lower() not in variables:
            inputs[name] = None
            node["column_names"] = [input_alias(name)]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _rename_columns(child, inputs, variables)
