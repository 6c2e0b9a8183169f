"""The OpenAPI description of a table of routes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from hepdeck_model.shape import Shape
from hepdeck_server.api.errors import ErrorResponse
from hepdeck_server.api.operation import Operation, operations

PARAMETER = re.compile(r"\{(\w+)\}")

type ShapeUse = tuple[type[BaseModel], JsonSchemaMode]
# A shape that is used in both requests and responses has a schema for each.
type References = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]

_REFERENCE = "#/components/schemas/{model}"


class OpenApiDocument(Shape):
    """An OpenAPI document."""

    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class Api:
    """A table of routes, with what its OpenAPI document needs beyond the handlers' annotations."""

    title: str
    routes: Mapping[str, type]
    token: str
    """What the Authorization header holds."""
    error_statuses: str
    """What each 4XX status means."""
    extras: Mapping[tuple[str, str], dict[str, Any]]
    """Additional OpenAPI fields, by path and verb. They are the whole description of a verb that returns no JSON."""
    extra_shapes: Sequence[ShapeUse] = ()

    def describe(self, url: str) -> OpenApiDocument:
        typed = operations(self.routes)
        shapes: list[ShapeUse] = [*self.extra_shapes, (ErrorResponse, "serialization")]
        shapes += [(each.body, "validation") for each in typed.values() if each.body]
        shapes += [(each.reply, "serialization") for each in typed.values() if each.reply]
        references, schemas = models_json_schema(shapes, ref_template=_REFERENCE)
        paths: dict[str, dict[str, Any]] = {path: {} for path in self.routes}
        for (path, verb), each in typed.items():
            paths[path][verb] = self._operation(each, path, references)
        for (path, verb), extra in self.extras.items():
            paths[path].setdefault(verb, {"parameters": _parameters(path)}).update(extra)
        token = {"type": "apiKey", "in": "header", "name": "Authorization", "description": self.token}
        return OpenApiDocument.model_validate(
            {
                "openapi": "3.1.0",
                "info": {"title": self.title, "version": version("hepdeck")},
                "servers": [{"url": url}],
                "security": [{"token": []}],
                "paths": paths,
                "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": token}},
            }
        )

    def _operation(self, described: Operation, path: str, references: References) -> dict[str, Any]:
        body = _content(described.body, "validation", references)
        reply = _content(described.reply, "serialization", references)
        return {
            "summary": described.summary,
            "parameters": _parameters(path, described.query),
            **({"requestBody": {"required": True, **body}} if body else {}),
            "responses": {
                str(described.status.value): {"description": described.status.phrase, **reply},
                "4XX": {"description": self.error_statuses, **_content(ErrorResponse, "serialization", references)},
            },
        }


def _parameters(path: str, query: type[Shape] | None = None) -> list[dict[str, Any]]:
    schema = query.model_json_schema() if query else {"properties": {}}
    return [
        *(
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in PARAMETER.findall(path)
        ),
        *(
            {"name": name, "in": "query", "schema": field}
            | ({"required": True} if name in schema.get("required", ()) else {})
            for name, field in schema["properties"].items()
        ),
    ]


def _content(shape: type[Shape] | None, mode: JsonSchemaMode, references: References) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": references[shape, mode]}}} if shape else {}
