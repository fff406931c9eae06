"""[warehouse]. Logins are never settings: they come from the environment."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from waybill.core.settings.section import Section

EngineName = Literal["duckdb", "trino", "bigquery"]
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]*"
_Catalog = Annotated[str, Field(pattern=r"^[a-z0-9_][a-z0-9_-]*$")]

_REQUIRED = {"duckdb": (), "trino": ("host", "staging_url"), "bigquery": ("project",)}
_ONLY_FOR = {
    "trino": ("host", "port", "tls", "ca_file", "catalog", "staging_catalog", "staging_url"),
    "bigquery": ("project", "location", "maximum_bytes_billed"),
}


class WarehouseSettings(Section):
    engine: EngineName = "duckdb"
    memory_limit_mb: Annotated[StrictInt, Field(ge=256)] = 2560
    # pydantic's models have a method named `schema`.
    schema_name: Annotated[str, Field(alias="schema", pattern=r"^[a-z][a-z0-9_]{0,79}$")] = "waybill"
    carrier_table: Annotated[str, Field(pattern=rf"^{_NAME}\.{_NAME}\.{_NAME}$")] | None = None

    host: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")] = ""
    port: Annotated[StrictInt, Field(ge=1, le=65535)] = 443
    tls: StrictBool = True
    ca_file: Path | None = None
    catalog: _Catalog = "iceberg"
    staging_catalog: _Catalog = "hive"
    staging_url: Annotated[str, Field(pattern=r"^[a-z0-9]+://\S+$")] = ""

    project: Annotated[str, Field(pattern=r"^[a-z][a-z0-9.:-]+$")] = ""
    location: Annotated[str, Field(pattern=rf"^{_NAME}$")] = "US"
    maximum_bytes_billed: Annotated[StrictInt, Field(gt=0)] | None = None

    @property
    def database(self) -> str:
        return self.project or self.catalog

    @property
    def work_schema(self) -> str:
        return f"{self.schema_name}_work"

    @property
    def place(self) -> str | None:
        """Where dbt works, or None for the home itself. When it changes, the home has moved."""
        server = f"{self.host}:{self.port} " if self.host else ""
        return None if self.engine == "duckdb" else f"{self.engine} {server}{self.database}.{self.work_schema}"

    @model_validator(mode="after")
    def _keys_suit_the_engine(self) -> Self:
        if missing := [key for key in _REQUIRED[self.engine] if not getattr(self, key)]:
            raise ValueError(f'engine = "{self.engine}" needs {" and ".join(missing)}')
        for engine, keys in _ONLY_FOR.items():
            for key in keys:
                if engine != self.engine and key in self.model_fields_set:
                    raise ValueError(f'{key} is for engine = "{engine}"; set that engine, or remove the key')
        if self.carrier_table and self.engine == "duckdb":
            raise ValueError('carrier_table is for engine = "trino" or "bigquery"; set one, or remove the key')
        return self
