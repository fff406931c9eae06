"""DuckDB's types as PostgreSQL's."""

import re

_PLAIN = {
    "BOOLEAN": "boolean",
    **dict.fromkeys(("TINYINT", "UTINYINT", "SMALLINT"), "smallint"),
    **dict.fromkeys(("USMALLINT", "INTEGER"), "integer"),
    **dict.fromkeys(("UINTEGER", "BIGINT"), "bigint"),
    **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM"), "numeric"),
    "FLOAT": "real",
    "DOUBLE": "double precision",
    "DATE": "date",
    "TIME": "time without time zone",
    "TIME WITH TIME ZONE": "time with time zone",
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), "timestamp without time zone"),
    "TIMESTAMP WITH TIME ZONE": "timestamp with time zone",
    "INTERVAL": "interval",
    "UUID": "uuid",
}


def type_of(kind: str) -> str:
    """As PostgreSQL itself spells it."""
    if decimal := re.fullmatch(r"DECIMAL(\(\d+,\d+\))", kind):
        return f"numeric{decimal[1]}"
    if array := re.fullmatch(r"(.*)\[\d*\]", kind, re.DOTALL):
        item = type_of(array[1])
        return "jsonb" if item.endswith(("]", "jsonb", "bytea")) else f"{item}[]"
    if kind == "JSON" or kind.startswith(("STRUCT", "MAP", "UNION", "VARIANT")):
        return "jsonb"
    return "bytea" if kind == "BLOB" else _PLAIN.get(kind, "text")


def as_csv(value: str, kind: str) -> str:
    """DuckDB's SQL for a value, so that COPY reads it as `type_of(kind)`."""
    target = type_of(kind)
    if target.endswith("[]"):
        item = rf"""'"' || replace(replace({as_csv("item", "VARCHAR")}, '\', '\\'), '"', '\"') || '"'"""
        items = f"list_transform({value}, lambda item: coalesce({item}, 'NULL'))"
        return f"if({value} is null, null, '{{' || coalesce(array_to_string({items}, ','), '') || '}}')"
    # PostgreSQL's text can't hold a NUL.
    return {
        "text": f"replace(cast({value} as varchar), chr(0), chr(65533))",
        "bytea": rf"'\x' || hex({value})",
        "jsonb": f"to_json({value})",
    }.get(target, value)
