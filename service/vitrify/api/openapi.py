"""What FastAPI's OpenAPI document leaves out, or words in a way that client generators mangle."""

from typing import Any

from pydantic import BaseModel

from vitrify.api.problems import MEDIA_TYPE

Json = dict[str, Any]

BINARY = {"type": "string", "format": "binary"}
_REFERENCE = "#/components/schemas/"
_NULL = {"type": "null"}
_REPLAYED = {
    "Idempotent-Replayed": {
        "description": "Present if an earlier request with this `Idempotency-Key` made the answer.",
        "schema": {"type": "string", "enum": ["true"]},
    }
}
_RETRY_AFTER = {
    "Retry-After": {"description": "Seconds to wait before a retry.", "schema": {"type": "integer"}}
}


def schema_of(model: type[BaseModel]) -> Json:
    """For a body that a route reads by hand, and describes in its `openapi_extra`."""
    return model.model_json_schema(ref_template=f"{_REFERENCE}{{model}}")


def completed(document: Json) -> Json:
    components = document["components"]
    components["securitySchemes"] = {"ApiKey": {"type": "http", "scheme": "bearer"}}
    for path in document["paths"].values():
        for operation in path.values():
            _complete(operation, components["schemas"])
    names = {name: _short_name(name) for name in components["schemas"] if "__" in name}
    components["schemas"] = {
        names.get(name, name): schema | {"title": names[name]} if name in names else schema
        for name, schema in sorted(components["schemas"].items())
    }
    plain: Json = _plain(document, names)
    return plain


def _complete(operation: Json, schemas: Json) -> None:
    parameters = operation.get("parameters", [])
    for parameter in parameters:  # left out, perhaps, but never null
        schema = parameter["schema"]
        if schema.get("anyOf", [])[1:] == [_NULL]:
            schema |= schema.pop("anyOf")[0]
    for content in operation.get("requestBody", {}).get("content", {}).values():
        if title := content["schema"].get("title"):
            for name, schema in content["schema"].pop("$defs", {}).items():
                schemas.setdefault(name, schema)
            if content["schema"].get("type") == "object":
                schemas[title], content["schema"] = content["schema"], {"$ref": _REFERENCE + title}
    is_idempotent = any(parameter["name"] == "Idempotency-Key" for parameter in parameters)
    for status, response in operation["responses"].items():
        if status.startswith(("4", "5")):  # FastAPI gives errors the media type of the success
            (content,) = response["content"].values()
            response["content"] = {MEDIA_TYPE: content}
        if status == "503":
            response["headers"] = _RETRY_AFTER
        elif status.startswith("2") and is_idempotent:
            response["headers"] = _REPLAYED


def _short_name(qualified: str) -> str:
    """Pydantic names two classes of one name by their whole paths. Their modules are enough."""
    *_, module, name = qualified.split("__")
    return module.title().replace("_", "") + name


def _plain(node: object, names: dict[str, str]) -> Any:
    """A copy that shares no part, since YAML would write a shared one as an alias."""
    if isinstance(node, list):
        return [_plain(part, names) for part in node]
    if not isinstance(node, dict):
        return node
    own = {key: _plain(part, names) for key, part in node.items()}
    if name := names.get(own.get("$ref", "").removeprefix(_REFERENCE)):
        own["$ref"] = _REFERENCE + name
    if patterns := own.pop("patternProperties", None):  # generators would leave the values untyped
        ((pattern, own["additionalProperties"]),) = patterns.items()
        own["propertyNames"] = own.get("propertyNames", {}) | {"pattern": pattern}
    branches = own.get("anyOf", [])
    if branches[1:] == [_NULL] and "title" in own and "$ref" not in branches[0]:
        branches[0]["title"] = own["title"]  # or its class would be named `...Type0`
    return own
