"""API keys. Only their hashes are kept."""

import hashlib
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select, update

from vitrify.store.schema import api_keys

_BY_HASH = select(*api_keys.c["id", "name", "role"]).where(
    api_keys.c.sha256 == bindparam("sha256"), api_keys.c.revoked_at.is_(None)
)


@dataclass(frozen=True)
class ApiKey:
    id: int
    name: str
    role: str


def find(connection: Connection, secret: str) -> ApiKey | None:
    row = connection.execute(_BY_HASH, {"sha256": _hashed(secret)}).first()
    return None if row is None else ApiKey(*row)


def exists(connection: Connection, name: str) -> bool:
    return connection.scalar(select(api_keys.c.id).filter_by(name=name)) is not None


def put(connection: Connection, name: str, role: str, secret: str) -> None:
    """Add a key or, if the name is taken, replace that key's secret."""
    row = {"role": role, "sha256": _hashed(secret), "revoked_at": None}
    if not connection.execute(update(api_keys).filter_by(name=name), row).rowcount:
        connection.execute(insert(api_keys).values(name=name, **row))


def _hashed(secret: str) -> str:
    # Keys are long and random, so a slow password hash would only slow each request.
    return hashlib.sha256(secret.encode()).hexdigest()
