"""The registry: immutable model versions, and the aliases that point at them."""

import hashlib

from sqlalchemy import Connection, func, insert, select

from vitrify.errors import NotFoundError
from vitrify.store.schema import model_aliases, model_versions
from vitrify.uncertainty.property_model import PropertyModel

CHAMPION = "champion"
"""The alias of the version that plants serve."""


def add_version(connection: Connection, name: str, content: bytes, by: str) -> int:
    """Keep a model file as the next version of `name`, and return its number. It is not served."""
    model = PropertyModel.from_bytes(content)
    latest = select(func.max(model_versions.c.version)).where(model_versions.c.name == name)
    version: int = (connection.scalar(latest) or 0) + 1
    connection.execute(
        insert(model_versions).values(
            name=name,
            version=version,
            sha256=hashlib.sha256(content).hexdigest(),
            origin=model.origin,
            record=model.record,
            content=content,
            created_by=by,
        )
    )
    return version


def version_id(connection: Connection, name: str, version: int) -> int:
    found: int | None = connection.scalar(
        select(model_versions.c.id).filter_by(name=name, version=version)
    )
    if found is None:
        raise NotFoundError(f"the model {name} has no version {version}")
    return found


def point_alias(
    connection: Connection, name: str, alias: str, version: int, by: str, reason: str
) -> None:
    """Move an alias. For `CHAMPION`, call `plants.promote`, which also moves the plants."""
    connection.execute(
        insert(model_aliases).values(
            name=name,
            alias=alias,
            model_version_id=version_id(connection, name, version),
            created_by=by,
            reason=reason,
        )
    )


def aliased_version_id(connection: Connection, name: str, alias: str) -> int:
    found: int | None = connection.scalar(
        select(model_aliases.c.model_version_id)
        .filter_by(name=name, alias=alias)
        .order_by(model_aliases.c.id.desc())
        .limit(1)
    )
    if found is None:
        raise NotFoundError(f"no version of the model {name} is {alias}")
    return found
