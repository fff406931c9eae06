"""The dbt project's models and macros as DuckDB SQL, for commands that ask a question and build nothing.

Rules are written once, in dbt. Calling dbt takes seconds and writes to the warehouse, so their text is rendered here
with Jinja alone. That serves plain selects: nothing can run a query or look at a relation while it renders.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NoReturn

import jinja2

from waybill.transform.project import PROJECT_DIR

_MACRO = re.compile(r"{%-?\s*macro\s+(\w+).*?{%-?\s*endmacro\s*-?%}", re.DOTALL)


def model(name: str, inputs: Mapping[str, str], **macros: Callable[..., str]) -> str:
    """A model as a subquery. `inputs` stand in for models, by name, and for sources, as `schema.table`.

    Any other model that it reads is rendered in place. `macros` stand in for those that this one calls.
    """

    def ref(other: str) -> str:
        return inputs.get(other) or model(other, inputs)

    def source(schema: str, table: str) -> str:
        return inputs.get(f"{schema}.{table}", f"{schema}.{table}")

    return f"({_model_template(name).render(ref=ref, source=source, **macros)}\n)"


def macro(name: str, *arguments: object, **named: object) -> Any:
    try:
        return _compiled_macro(name)(*arguments, **named)
    except _Returned as returned:
        return returned.args[0]


class _Returned(Exception):
    """Carries the value of dbt's `return()` out of a macro."""


def _return(value: object) -> NoReturn:
    raise _Returned(value)


def _dispatch(name: str, _package: str | None = None) -> Callable[..., Any]:
    return partial(macro, f"duckdb__{name}" if f"duckdb__{name}" in _macro_texts() else f"default__{name}")


@cache
def _macro_texts() -> dict[str, str]:
    files = (file for folder in ("snapshot_tools/macros", "macros") for file in (PROJECT_DIR / folder).rglob("*.sql"))
    return {found[1]: found[0] for file in files for found in _MACRO.finditer(file.read_text(encoding="utf-8"))}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(extensions=["jinja2.ext.do"], undefined=jinja2.StrictUndefined)
    environment.globals |= {name: partial(macro, name) for name in _macro_texts()}
    environment.globals |= {
        "adapter": SimpleNamespace(dispatch=_dispatch),
        "config": lambda **_: "",
        "dbt": SimpleNamespace(type_string=lambda: "varchar"),
        "execute": False,
        "modules": SimpleNamespace(re=re),
        "return": _return,
        "target": SimpleNamespace(type="duckdb"),
        "this_run": None,  # the clock and settings of a run: there is none, so a model that needs them must fail
    }
    return environment


@cache
def _compiled_macro(name: str) -> Any:
    return getattr(_environment().from_string(_macro_texts()[name]).module, name)


@cache
def _model_template(name: str) -> jinja2.Template:
    [file] = (PROJECT_DIR / "models").rglob(f"{name}.sql")
    return _environment().from_string(file.read_text(encoding="utf-8"))
