"""Plants and other definitions as files, in YAML or JSON."""

import json
from pathlib import Path

from vitrify.errors import TooLargeError
from vitrify.formulation.plant import Plant
from vitrify.usecases.documents import MAX_REQUEST_BYTES, parse_json, validate

_TEXT_FIELDS = ("id", "name", "model", "description", "unit", "formula", "source")


def read_definition(content: bytes) -> object:
    """JSON if it starts with a brace, and otherwise YAML."""
    if len(content) > MAX_REQUEST_BYTES:
        raise TooLargeError(f"over the limit of {MAX_REQUEST_BYTES / 1e6:g} MB", "file")
    if content.decode(json.detect_encoding(content), "replace").lstrip().startswith("{"):
        return parse_json(content)

    from vitrify.usecases.yaml_documents import parse_yaml

    return parse_yaml(content, _TEXT_FIELDS)


def read_definition_file(path: Path) -> object:
    with path.open("rb") as file:
        return read_definition(file.read(MAX_REQUEST_BYTES + 1))


def read_plant(content: bytes) -> Plant:
    return validate(Plant, read_definition(content))


def plant_as_yaml(plant: Plant) -> str:
    """What `read_plant` reads back as the same plant. Defaults are left out."""
    import yaml

    document = plant.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(
        document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
