"""Tables in memory, under ZetaSQL: Google's parser, type checker and reference evaluator for BigQuery's SQL.

Each statement is first analysed as it was written. The evaluator only selects, so a statement that writes is then
carried out as a select of the table's next rows.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unittest.mock import patch

import sqlglot
import wasmtime
from zetasql.core import ZetaSqlLocalService
from zetasql.core.exceptions import ServerError
from zetasql.types import LanguageOptions
from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as service
from zetasql.wasi._pb2.zetasql.public import options_pb2, type_pb2

# What BigQuery has beyond ZetaSQL's core, as far as these tests need it. All else stays off.
FEATURES = (
    *("ANALYTIC_FUNCTIONS", "NUMERIC_TYPE", "CIVIL_TIME", "INTERVAL_TYPE", "IS_DISTINCT", "WITH_ON_SUBQUERY"),
    *("SELECT_STAR_EXCEPT_REPLACE", "NULLS_FIRST_LAST_IN_ORDER_BY", "OMIT_INSERT_COLUMN_LIST", "JSON_TYPE"),
    *("CREATE_TABLE_PARTITION_BY", "CREATE_TABLE_CLUSTER_BY", "EXTENDED_DATE_TIME_SIGNATURES", "DATE_ARITHMETICS"),
    *("DATE_TIME_CONSTRUCTORS", "ADDITIONAL_STRING_FUNCTIONS", "CONCAT_MIXED_TYPES", "JSON_ARRAY_FUNCTIONS"),
    *("ORDER_BY_IN_AGGREGATE", "BIGNUMERIC_TYPE"),
)
ALIASES = {"int": "INT64", "integer": "INT64", "bigint": "INT64"}
NAME = re.compile(r"`[\w-]+`\.`(\w+)`\.`(\w+)`")
TARGET = r"`(?P<name>\w+ \w+)`"
EPOCH = date(1970, 1, 1)


class InvalidSql(Exception):
    pass


@dataclass
class Table:
    columns: dict
    """Type names, such as INT64, by column name."""
    rows: list = field(default_factory=list)
    layout: str = ""
    view: str | None = None


class GoogleSql:
    def __init__(self):
        self.tables = {}
        """By `dataset name`."""
        with patch("zetasql.core.wasm_client.Config", _cached_compilation):
            self._zetasql = ZetaSqlLocalService.get_instance().wasm_client
        self._language = LanguageOptions().to_proto()
        self._language.product_mode = options_pb2.PRODUCT_EXTERNAL
        self._language.enabled_language_features.extend(
            value
            for name, value in options_pb2.LanguageFeature.items()
            if re.sub(r"^FEATURE_(V_\d_\d_)?", "", name) in FEATURES
        )

    def execute(self, statement):
        """A select gives its rows."""
        sql = NAME.sub(r"`\1 \2`", re.sub(r"-- depends_on:.*", "", statement))
        sql = re.sub(r"^(\s|/\*.*?\*/|--[^\n]*)*", "", sql, flags=re.DOTALL).rstrip().rstrip(";")
        if re.match(r"\(|select|with", sql, re.IGNORECASE):
            return self._select(sql)
        self._call("Analyze", service.AnalyzeRequest(sql_statement=sql), service.AnalyzeResponse, sql)
        for pattern, carry_out in (
            (rf"drop (?:table|view) if exists {TARGET}", lambda name: self.tables.pop(name, None)),
            (rf"alter table {TARGET} add column (?P<column>\S+) (?P<kind>\w+)", self._add_column),
            (
                rf"create (?:or replace )?(?P<kind>table|view) {TARGET} "
                r"(?:(?P<layout>cluster by \w+(?:, \w+)*) )?(?:options\(.*?\) )?as(?P<query>\s.*)",
                self._as,
            ),
            (rf"create table {TARGET} \((?P<columns>.*)\)(?P<layout>.*)", self._create),
            (rf"insert into {TARGET}\s*(?:\((?P<names>[\w\s,`]+)\))?(?P<query>.*)", self._insert),
            (rf"delete from {TARGET} where (?P<condition>.*)", self._delete),
            (rf"(?P<sql>merge into {TARGET}.*)", self._merge),
        ):
            if found := re.fullmatch(pattern.replace(" ", r"\s+"), sql, re.DOTALL | re.IGNORECASE):
                carry_out(**found.groupdict())
                return Table({})
        raise NotImplementedError(statement)

    def _as(self, kind, name, layout, query):
        found = self._select(query)
        found.layout = layout or ""
        if len({column.lower() for column in found.columns}) < len(found.columns):
            raise InvalidSql(f"{name} would have two columns of one name")
        self.tables[name] = Table(found.columns, view=query) if kind.lower() == "view" else found

    def _create(self, name, columns, layout):
        nulls = (f"cast(null as {kind}) as {column}" for column, kind in map(str.split, columns.split(",")))
        self.tables[name] = Table(self._select(f"select {', '.join(nulls)}").columns, layout=layout.strip())

    def _insert(self, name, names, query):
        table = self.tables[name]
        names = re.findall(r"\w+", names) if names else list(table.columns)
        if query.strip().lower().startswith("values"):
            tuples = sqlglot.parse_one(f"insert into t {query}", "bigquery").expression.expressions
            query = " union all ".join(f"select {each.sql('bigquery')[1:-1]}" for each in tuples)
        for row in self._select(query).rows:
            table.rows.append(tuple(dict(zip(names, row, strict=True)).get(column) for column in table.columns))

    def _delete(self, name, condition):
        self.tables[name].rows = self._select(f"select * from `{name}` where ({condition}\n) is not true").rows

    def _add_column(self, name, column, kind):
        found = self._select(f"select *, cast(null as {kind}) as {column} from `{name}`")
        self.tables[name].columns, self.tables[name].rows = found.columns, found.rows

    def _merge(self, name, sql):
        merge, table = sqlglot.parse_one(sql, "bigquery"), self.tables[name]

        def text(expression):
            return expression.sql("bigquery") if expression else "true"

        alias, on, source = merge.this.alias, text(merge.args["on"]), merge.args["using"]
        target, rows = f"`{name}` as {alias}", source.this if source.key == "subquery" else f"`{source.name}`"
        rows = f"select * from {rows}" if isinstance(rows, str) else text(rows)
        source = f"(select *, true as is_matched from ({rows})) as {source.alias}"
        kept, added = f"select {alias}.* from {target}", []
        for when in merge.args["whens"].expressions:
            action, condition = when.args["then"], text(when.args.get("condition"))
            joined = f"from {target} left join {source} on ({on}) and ({condition})"
            if not when.args["matched"]:
                unmatched = f"({condition}) and not exists (select 1 from {target} where {on})"
                added.append(
                    (text(action.this), f"select {text(action.expression)[1:-1]} from {source} where {unmatched}")
                )
                continue
            if len(self._select(f"select 1 {joined}").rows) != len(table.rows):
                raise InvalidSql("UPDATE/MERGE must match at most one source row for each target row")
            if action.key == "update":
                changes = ((each.this.name, text(each.expression)) for each in action.expressions)
                replaced = ", ".join(f"if(is_matched, {new}, {alias}.{column}) as {column}" for column, new in changes)
                kept = f"select {alias}.* replace ({replaced}) {joined}"
            else:
                kept = f"select {alias}.* {joined} where is_matched is null"
        remaining, count = self._select(kept).rows, len(table.rows)
        for names, query in added:
            self._insert(name, names, query)
        table.rows[:count] = remaining

    def _select(self, sql):
        def inlined(found):
            table = self.tables.get(found["name"])
            return f"({re.sub(TARGET, inlined, table.view)}\n)" if table and table.view else found[0]

        request = service.EvaluateQueryRequest(sql=re.sub(TARGET, inlined, sql))
        for name in self._named_in(request.sql):
            data, table = request.table_content[name].table_data, self.tables[name]
            data.SetInParent()
            for row in table.rows:
                cells = data.row.add().cell
                for kind, value in zip(table.columns.values(), row, strict=True):
                    _encode(cells.add(), kind, value)
        response = self._call("EvaluateQuery", request, service.EvaluateQueryResponse, request.sql)
        if response.prepared.HasField("prepared_query_id"):
            finished = service.UnprepareQueryRequest(prepared_query_id=response.prepared.prepared_query_id)
            self._zetasql.call_grpc_func("ZetaSqlLocalService_UnprepareQuery", finished)
        columns = {
            column.name or f"f{place}_": type_pb2.TypeKind.Name(column.type.type_kind).removeprefix("TYPE_")
            for place, column in enumerate(response.prepared.columns)
        }
        return Table(columns, [tuple(map(_decode, row.cell)) for row in response.content.table_data.row])

    def _named_in(self, sql):
        return set(re.findall(TARGET, sql)) & set(self.tables)

    def _call(self, method, request, response_type, sql):
        request.options.language_options.CopyFrom(self._language)
        request.options.default_timezone = "UTC"
        catalog = request.simple_catalog
        catalog.name = "bigquery"
        catalog.builtin_function_options.language_options.CopyFrom(self._language)
        for alias, kind in ALIASES.items():
            catalog.named_type.add(name=alias).type.type_kind = type_pb2.TypeKind.Value(f"TYPE_{kind}")
        for name in self._named_in(sql):
            table = catalog.table.add(name=name)
            for column, kind in self.tables[name].columns.items():
                declared = table.column.add(name=column).type
                declared.type_kind = type_pb2.TypeKind.Value(f"TYPE_{kind}")
                if kind == "ARRAY":
                    declared.array_type.element_type.type_kind = type_pb2.TYPE_STRING
        if method == "Analyze":
            kinds = request.options.language_options.supported_statement_kinds
            kinds.extend(value.number for value in _statement_kinds(request.options.language_options))
        try:
            return self._zetasql.call_grpc_func(f"ZetaSqlLocalService_{method}", request, response_type)
        except ServerError as error:
            line = re.search(r"\[at (\d+):", str(error))
            raise InvalidSql(f"{error}\n{sql.splitlines()[int(line[1]) - 1] if line else sql}") from None


def _cached_compilation():
    """Compiling ZetaSQL takes most of a minute, so the result is kept in the user's cache folder."""
    config = wasmtime.Config()
    config.cache = True
    return config


def _statement_kinds(language):
    kinds = language.DESCRIPTOR.fields_by_name["supported_statement_kinds"].enum_type.values
    return [kind for kind in kinds if kind.name.endswith("_STMT")]


def _encode(cell, kind, value):
    if value is None:
        return
    if kind == "NUMERIC":
        number = int(Decimal(value).scaleb(9))
        cell.numeric_value = number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True)
    elif kind == "DATE":
        cell.date_value = (value - EPOCH).days
    elif kind == "TIMESTAMP":
        cell.timestamp_value.FromDatetime(value)
    elif kind == "DATETIME":
        parts = zip(value.timetuple()[:6], (26, 22, 17, 12, 6, 0), strict=True)
        cell.datetime_value.bit_field_datetime_seconds = sum(part << shift for part, shift in parts)
        cell.datetime_value.nanos = value.microsecond * 1000
    else:
        setattr(cell, f"{kind.lower()}_value", value)


def _decode(cell):
    kind = cell.WhichOneof("value")
    value = kind and getattr(cell, kind)
    if kind == "numeric_value":
        return Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-9)
    if kind == "array_value":
        return [_decode(element) for element in value.element]
    if kind == "date_value":
        return EPOCH + timedelta(value)
    if kind == "timestamp_value":
        return value.ToDatetime(UTC)
    if kind == "datetime_value":
        bits = value.bit_field_datetime_seconds
        day = (bits >> 26, bits >> 22 & 15, bits >> 17 & 31)
        return datetime(*day, bits >> 12 & 31, bits >> 6 & 63, bits & 63, value.nanos // 1000)
    return value
