"""Parts of a trained model as JSON and plain arrays. Opening a file never runs code from it."""

import dataclasses
import importlib
import pkgutil
from typing import Any, ClassVar

import numpy as np
import orjson
import safetensors.numpy

from vitrify.errors import InvalidInputError

FORMAT_VERSION = 2
_PACKAGES_OF_PARTS = ("vitrify.surrogates", "vitrify.uncertainty")
SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    RecursionError,
)


class Stored:
    """A frozen dataclass whose fields are arrays, JSON values, other parts, or tuples of those.

    `kind` and the field names are the stored format: they cannot change without a migration.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            Stored.kinds[kind] = cls


def dump(part: Stored) -> bytes:
    """A safetensors file: the part's arrays, and a JSON tree that names them."""
    kind_of = {cls: kind for kind, cls in Stored.kinds.items()}
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"array{len(arrays)}"
            arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        if isinstance(value, Stored) and dataclasses.is_dataclass(value):
            fields = {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
            return {"kind": kind_of[type(value)], "fields": fields}
        if isinstance(value, tuple):
            return [encode(item) for item in value]
        return {"json": value}

    tree = {"format": FORMAT_VERSION, "part": encode(part)}
    text = orjson.dumps(tree, option=orjson.OPT_SORT_KEYS | orjson.OPT_SERIALIZE_NUMPY)
    return safetensors.numpy.save({**arrays, "tree": np.frombuffer(text, np.uint8)})


def load(content: bytes) -> Stored:
    """The part that `dump` wrote."""

    def decode(node: Any) -> Any:
        if isinstance(node, list):
            return tuple(decode(item) for item in node)
        if "array" in node:
            return arrays[node["array"]]
        if "json" in node:
            return node["json"]
        fields = {name: decode(value) for name, value in node["fields"].items()}
        return _class_of(node["kind"])(**fields)

    try:
        arrays = safetensors.numpy.load(content)
        tree = orjson.loads(arrays["tree"].tobytes())
        if tree["format"] > FORMAT_VERSION:
            raise InvalidInputError("this model file was written by a later release of Vitrify")
        part: Stored = decode(tree["part"])
    except (safetensors.SafetensorError, *SIGNS_OF_DAMAGE) as e:
        raise InvalidInputError(f"not a Vitrify model file ({e})") from e
    return part


def import_all_kinds() -> None:
    """Register every kind of part, so that a new family needs nothing but its own file."""
    for package in _PACKAGES_OF_PARTS:
        for module in pkgutil.walk_packages(
            importlib.import_module(package).__path__, f"{package}."
        ):
            importlib.import_module(module.name)


def _class_of(kind: str) -> type[Stored]:
    if kind not in Stored.kinds:  # importing every family is slow, so only on need
        import_all_kinds()
    return Stored.kinds[kind]
