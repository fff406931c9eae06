"""The constructs by which a query picks rows arbitrarily, found in its syntax tree."""

from __future__ import annotations

import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

# dbt adapters that sqlglot knows by another name.
DIALECTS = {
    "alloydb": "postgres",
    "glue": "spark",
    "greenplum": "postgres",
    "impala": "hive",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "synapse": "tsql",
    "timescaledb": "postgres",
}
# Random functions that sqlglot has no node for, without underscores.
RANDOM_FUNCTION = re.compile(
    r"rand(|n|32|64|canonical|normal|uniform)|random(|normal|uuid)|genrandom(uuid|bytes)|cryptgenrandom"
    r"|uuid(generate)?v[147](mc)?|generateuuid(v[47])?|newid|sysguid|shuffle"
)
# dbt puts each ephemeral model that a query reads in a CTE. What is in there is that model's fault.
EPHEMERAL_PREFIX = "__dbt__cte__"


class UnparsedError(Exception):
    """Some text is not a query that we can read. The message says why."""


def arbitrary_picks(sql: str, adapter: str) -> set[str]:
    """A phrase for each kind of arbitrary pick in a model's SQL."""
    causes: set[str] = set()
    for node in _parse(sql, adapter).walk(prune=_is_ephemeral):
        causes.update(_causes(node))
    return causes


def _parse(sql: str, adapter: str) -> exp.Query:
    dialect = sqlglot.Dialect.get(DIALECTS.get(adapter, adapter))
    try:
        statements = sqlglot.parse(sql, dialect=dialect)
    except ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else None
        raise UnparsedError(f'its SQL can\'t be parsed near "{near}"' if near else "its SQL can't be parsed") from error
    except (SqlglotError, RecursionError) as error:
        raise UnparsedError("its SQL can't be parsed") from error
    for statement in statements:
        if isinstance(statement, exp.Values):
            return exp.select("*").from_(exp.Subquery(this=statement))
        if isinstance(statement, exp.Query):
            return statement
        if isinstance(statement, exp.Pivot):
            return exp.Subquery(this=statement)
    raise UnparsedError("no query was found in it")


def _is_ephemeral(node: object) -> bool:
    return isinstance(node, exp.CTE) and node.alias.lower().startswith(EPHEMERAL_PREFIX)


def _causes(node: object) -> Iterator[str]:
    if isinstance(node, exp.TableSample):
        yield "SAMPLE"
    elif isinstance(node, exp.Rand | exp.Randn):
        yield "random()"
    elif isinstance(node, exp.Uuid):
        yield "uuid()"
    elif isinstance(node, exp.Anonymous) and RANDOM_FUNCTION.fullmatch(node.name.lower().replace("_", "")):
        yield f"{node.name.lower()}()"
    elif isinstance(node, exp.Window) and _filters_by_arbitrary_number(node):
        yield "a filter on row_number() without ORDER BY"
    elif isinstance(node, exp.Limit) and node.this and not node.this.find(exp.Order):
        # Inside an aggregate, as in BigQuery's array_agg(x limit 1).
        yield "LIMIT without ORDER BY"
    elif isinstance(node, exp.Query) and not _is_ordered(node) and not _rows_are_alike(node):
        if _is_limited(node):
            yield "LIMIT without ORDER BY"
        elif (offset := node.args.get("offset")) and offset.expression != exp.Literal.number(0):
            yield "OFFSET without ORDER BY"
        if (distinct := node.args.get("distinct")) and isinstance(distinct, exp.Distinct) and distinct.args.get("on"):
            yield "DISTINCT ON without ORDER BY"


def _is_limited(query: exp.Query) -> bool:
    limit = query.args.get("limit")
    if limit is None:
        return False
    count = limit.args.get("count" if isinstance(limit, exp.Fetch) else "expression")
    keeps_all = isinstance(count, exp.Null) or (isinstance(count, exp.Var) and count.name.upper() == "ALL")
    return not keeps_all and count != exp.Literal.number(0)


def _is_ordered(query: exp.Query) -> bool:
    """Whether the order is on more than constants. Brackets alone don't part a LIMIT from its ORDER BY."""
    if order := query.args.get("order"):
        return any(term.this.is_int or not _is_constant(term.this) for term in order.expressions)
    return isinstance(query, exp.Subquery) and isinstance(query.this, exp.Query) and _is_ordered(query.this)


def _is_constant(value: exp.Expr) -> bool:
    return value.find(exp.Column, exp.Star, exp.Func, exp.Var, exp.PositionalColumn) is None


def _rows_are_alike(query: exp.Query) -> bool:
    """Whether it makes no difference which rows are kept: under EXISTS, of constants, or of a single row."""
    if isinstance(query.parent, exp.Exists):
        return True
    if not isinstance(query, exp.Select) or query.args.get("group"):
        return False
    if all(_is_constant(column) for column in query.selects):
        return True
    return any(
        aggregate.find_ancestor(exp.Window, exp.Select) is query
        for column in query.selects
        for aggregate in column.find_all(exp.AggFunc)
    )


def _filters_by_arbitrary_number(window: exp.Window) -> bool:
    if not isinstance(window.this, exp.RowNumber | exp.Ntile) or _window_is_ordered(window):
        return False
    if isinstance(window.find_ancestor(exp.Qualify, exp.Select), exp.Qualify):
        return True
    alias = window.find_ancestor(exp.Alias)
    return alias is not None and any(
        column.name.lower() == alias.alias.lower()
        for condition in window.root().find_all(exp.Where, exp.Qualify)
        for column in condition.find_all(exp.Column)
    )


def _window_is_ordered(window: exp.Window) -> bool:
    """By its own ORDER BY, or that of the named window that it extends."""
    select = window.parent_select
    named = {other.name.lower(): other for other in (select and select.args.get("windows")) or []}
    current: exp.Window | None = window
    while current is not None:
        if order := current.args.get("order"):
            return not all(_is_constant(term.this) for term in order.expressions)
        current = named.pop(current.alias.lower(), None)
    return False
