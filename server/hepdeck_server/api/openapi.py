"""The OpenAPI description of a table of routes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from hepdeck_model.shape import Shape
from hepdeck_server.api.operation import Operation, operations
from hepdeck_server.api.refusals import Refusal

PARAMETER = re.compile(r"\{(\w+)\}")

type Use = tuple[type[BaseModel], JsonSchemaMode]
# A shape that is both taken and given has a schema for each.
type References = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]

_REFERENCE = "#/components/schemas/{model}"


class Description(Shape):
    """An OpenAPI document."""

    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class Api:
    title: str
    routes: Mapping[str, type]
    token: str
    """What the Authorization header holds."""
    refusals: str
    """What each 4XX status means."""
    further: Mapping[tuple[str, str], dict[str, Any]]
    """By path and verb, what to say besides: all there is to say of a verb that does not answer with JSON."""
    further_shapes: Sequence[Use] = ()

    def describe(self, url: str) -> Description:
        typed = operations(self.routes)
        shapes: list[Use] = [*self.further_shapes, (Refusal, "serialization")]
        shapes += [(each.body, "validation") for each in typed.values() if each.body]
        shapes += [(each.reply, "serialization") for each in typed.values() if each.reply]
        references, schemas = models_json_schema(shapes, ref_template=_REFERENCE)
        paths: dict[str, dict[str, Any]] = {path: {} for path in self.routes}
        for (path, verb), each in typed.items():
            paths[path][verb] = self._operation(each, path, references)
        for (path, verb), said in self.further.items():
            paths[path].setdefault(verb, {"parameters": _parameters(path)}).update(said)
        token = {"type": "apiKey", "in": "header", "name": "Authorization", "description": self.token}
        return Description.model_validate(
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
                "4XX": {"description": self.refusals, **_content(Refusal, "serialization", references)},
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
