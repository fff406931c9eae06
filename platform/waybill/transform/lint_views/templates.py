"""Turns a model that dbt has not compiled into drafts of its SQL, by reading its Jinja and running none of it.

Each branch of each `if` appears in some draft, since a LIMIT often hides behind `target.name`. A loop's body appears
once. Macros that just write SQL are followed. Any other expression leaves a gap, for one of PLACEHOLDERS to fill.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache

from jinja2 import Environment, TemplateSyntaxError, nodes

from waybill.transform.lint_views.manifest import Model
from waybill.transform.lint_views.picks import UnparsedError

GAP = "\0"
NAME = "jinja_value"
LONE_GAP = re.compile(rf"^[ \t]*{GAP}[ \t\r]*$", re.MULTILINE)
BRACKETED_GAP = re.compile(rf"\(\s*{GAP}\s*\)")
SAMPLE_SIZE_GAP = re.compile(rf"(sample\s*\w*\s*\(?\s*){GAP}", re.IGNORECASE)
MACRO_DEPTH = 8
DBT_MACROS = "dbt"

Scope = dict[str, str]


def _as_names(draft: str) -> str:
    return SAMPLE_SIZE_GAP.sub(r"\g<1>1", draft).replace(GAP, NAME)


def _as_queries(draft: str) -> str:
    return BRACKETED_GAP.sub(f"(select {NAME})", draft)


# A gap may be a name or a value, a whole query in brackets, or a clause on a line of its own.
PLACEHOLDERS: list[Callable[[str], str]] = [
    _as_names,
    lambda draft: _as_names(_as_queries(draft)),
    lambda draft: _as_names(LONE_GAP.sub("", _as_queries(draft))),
]


def drafts(model: Model, macros: Mapping[tuple[str, str], str]) -> Iterator[str]:
    """The draft in which every condition is false, and then one for each condition that makes it true."""
    try:
        template = _parse(model.template)
    except TemplateSyntaxError as error:
        raise UnparsedError(f"its Jinja can't be parsed on line {error.lineno}") from error
    pending: list[frozenset[str]] = [frozenset()]
    tried: set[str] = set()
    while pending:
        writer = _Writer(macros, model.package, true_conditions=pending.pop())
        yield writer.block(template.body, {})
        pending += [writer.true_conditions | {condition} for condition in writer.conditions - tried]
        tried |= writer.conditions


@lru_cache(maxsize=256)
def _parse(source: str) -> nodes.Template:
    return Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"]).parse(source)


class _Writer:
    """Writes one draft, and notes the conditions that it meets. Conditions that read alike are decided alike."""

    def __init__(self, macros: Mapping[tuple[str, str], str], package: str, true_conditions: frozenset[str]) -> None:
        self.macros = macros
        self.package = package
        self.true_conditions = true_conditions
        self.conditions: set[str] = set()
        self.depth = 0

    def block(self, body: Iterable[nodes.Node], scope: Scope) -> str:
        return "".join(self.statement(node, scope) for node in body)

    def statement(self, node: nodes.Node, scope: Scope) -> str:
        match node:
            case nodes.Output():
                return "".join(self.value(part, scope) for part in node.nodes)
            case nodes.If():
                for branch in [node, *node.elif_]:
                    if self.is_true(branch.test):
                        return self.block(branch.body, scope)
                return self.block(node.else_, scope)
            case nodes.For():
                targets = [node.target, *node.target.find_all(nodes.Name)]
                return self.block(node.body, scope | {n.name: GAP for n in targets if isinstance(n, nodes.Name)})
            case nodes.With() | nodes.FilterBlock():
                return self.block(node.body, dict(scope))
            case nodes.Assign(target=nodes.Name(name=name)):
                scope[name] = self.value(node.node, scope)
            case nodes.AssignBlock(target=nodes.Name(name=name)):
                scope[name] = self.block(node.body, scope)
        return ""

    def is_true(self, test: nodes.Node) -> bool:
        match test:
            case nodes.Not():
                return not self.is_true(test.node)
            case nodes.Const():
                return bool(test.value)
            case nodes.Getattr(node=nodes.Name(name="loop"), attr="first" | "last") | nodes.Name(name="execute"):
                return True
            case nodes.Call(node=nodes.Name(name="is_incremental")):
                return False
        self.conditions.add(repr(test))
        return repr(test) in self.true_conditions

    def value(self, node: nodes.Node, scope: Scope) -> str:
        match node:
            case nodes.TemplateData():
                return node.data
            case nodes.Const(value=str() | int() | float()):
                return str(node.value)
            case nodes.Name():
                return scope.get(node.name, GAP)
            case nodes.Concat():
                return "".join(self.value(part, scope) for part in node.nodes)
            case nodes.CondExpr():
                chosen = node.expr1 if self.is_true(node.test) else node.expr2
                return self.value(chosen, scope) if chosen else ""
            case nodes.Filter(name="trim" | "indent" | "string", node=nodes.Expr() as filtered):
                return self.value(filtered, scope)
            case nodes.Call(node=nodes.Name(name="config")):
                return ""
            case nodes.Call(node=nodes.Name(name="ref" | "source")):
                return NAME
            case nodes.Call(node=nodes.Name(name=name)):
                return self.call(self.package, name, node, scope)
            case nodes.Call(node=nodes.Getattr(node=nodes.Name(name=package), attr=name)) if package != DBT_MACROS:
                return self.call(package, name, node, scope)
        return GAP

    def call(self, package: str, name: str, call: nodes.Call, scope: Scope) -> str:
        macro = self.macro(package, name)
        if macro is None or self.depth == MACRO_DEPTH:
            return GAP
        parameters = [parameter.name for parameter in macro.args]
        given = [
            *zip(reversed(parameters), reversed(macro.defaults), strict=False),
            *zip(parameters, call.args, strict=False),
            *((keyword.key, keyword.value) for keyword in call.kwargs),
        ]
        arguments = {parameter: self.value(argument, scope) for parameter, argument in given}
        self.depth += 1
        sql = self.block(macro.body, arguments)
        self.depth -= 1
        return sql

    def macro(self, package: str, name: str) -> nodes.Macro | None:
        """The macro, unless it is unknown or computes its result and `return`s it."""
        try:
            macro = _parse(self.macros.get((package, name), "")).find(nodes.Macro)
        except TemplateSyntaxError:
            return None
        if macro is None or any(used.name == "return" for used in macro.find_all(nodes.Name)):
            return None
        return macro
