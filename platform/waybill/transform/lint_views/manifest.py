"""Reads what the lint needs from a dbt manifest.json: models, who reads them, and the project's macros."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from waybill.core.errors import UsageError

REMEDY = "Run `dbt compile` in the dbt project, and pass its target/manifest.json."


@dataclass(frozen=True)
class Model:
    """`compiled_sql` is None where dbt has only parsed the model. `readers` names the models that select from it."""

    name: str
    package: str
    path: str
    materialized: str | None
    template: str
    compiled_sql: str | None
    readers: list[str]


@dataclass(frozen=True)
class Manifest:
    """`macros` has the source of each macro, by package and name."""

    adapter: str
    models: list[Model]
    macros: dict[tuple[str, str], str]


class _Config(BaseModel):
    materialized: str | None = None


class _DependsOn(BaseModel):
    nodes: list[str] = []


class _Node(BaseModel):
    resource_type: str
    name: str
    version: str | int | float | None = None
    package_name: str = ""
    original_file_path: str = ""
    config: _Config = _Config()
    depends_on: _DependsOn = _DependsOn()
    # Before dbt 1.3, "code" was "sql".
    raw_code: str = Field("", validation_alias=AliasChoices("raw_code", "raw_sql"))
    compiled_code: str | None = Field(None, validation_alias=AliasChoices("compiled_code", "compiled_sql"))

    @property
    def label(self) -> str:
        return self.name if self.version is None else f"{self.name}.v{self.version}"


class _Macro(BaseModel):
    name: str
    package_name: str
    macro_sql: str


class _Metadata(BaseModel):
    adapter_type: str | None = None


class _Document(BaseModel):
    nodes: dict[str, _Node]
    macros: dict[str, _Macro] = {}
    metadata: _Metadata = _Metadata()


def read_manifest(path: Path) -> Manifest:
    document = _read_document(path)
    nodes = {key: node for key, node in sorted(document.nodes.items()) if node.resource_type == "model"}
    readers = defaultdict(list)
    for node in nodes.values():
        for parent in set(node.depends_on.nodes):
            readers[parent].append(node.label)
    models = [
        Model(
            name=node.label,
            package=node.package_name,
            path=node.original_file_path,
            materialized=node.config.materialized,
            template=node.raw_code,
            compiled_sql=node.compiled_code,
            readers=readers[key],
        )
        for key, node in nodes.items()
    ]
    macros = {(macro.package_name, macro.name): macro.macro_sql for macro in document.macros.values()}
    return Manifest(document.metadata.adapter_type or "", models, macros)


def _read_document(path: Path) -> _Document:
    try:
        return _Document.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}. {REMEDY}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = " > ".join(map(str, first["loc"])) or "its content"
        fault = "is missing" if first["type"] == "missing" else "has the wrong type"
        raise UsageError(f"{path} is not a dbt manifest: {place} {fault}. {REMEDY}") from error
    except json.JSONDecodeError as error:
        raise UsageError(f"{path} is not JSON: line {error.lineno}, column {error.colno}. {REMEDY}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON text. {REMEDY}") from error
