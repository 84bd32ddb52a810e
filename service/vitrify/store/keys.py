"""API keys. Only their hashes are kept. Change them in `write_catalogue`."""

import hashlib
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, select, update

from vitrify.errors import ConflictError, NotFoundError
from vitrify.spec import Spec
from vitrify.store import audit
from vitrify.store.caller import ApiKey as ApiKey
from vitrify.store.caller import Role
from vitrify.store.schema import api_keys, now

_BY_HASH = select(*api_keys.c["id", "name", "role", "allow_simulated"]).where(
    api_keys.c.sha256 == bindparam("sha256"), api_keys.c.revoked_at.is_(None)
)
_SUMMARIES = select(*api_keys.c["name", "role", "allow_simulated", "created_at", "revoked_at"])


class KeySummary(Spec):
    """A key, without its secret."""

    name: str
    """What the history and the audit log call its holder."""
    role: Role
    """What it may do."""
    allow_simulated: bool
    """Whether a control system's key gets answers that rest on simulated data."""
    created_at: datetime
    """When it was made."""
    revoked_at: datetime | None
    """When it stopped working."""


def find(connection: Connection, secret: str) -> ApiKey | None:
    row = connection.execute(_BY_HASH, {"sha256": _hashed(secret)}).first()
    return None if row is None else ApiKey(*row)


def exists(connection: Connection, name: str) -> bool:
    return connection.scalar(select(api_keys.c.id).filter_by(name=name)) is not None


def summaries(connection: Connection, **equal_to: str | None) -> list[KeySummary]:
    """Oldest first. Keywords, such as `role`, narrow the list."""
    rows = connection.execute(_SUMMARIES.filter_by(**equal_to).order_by(api_keys.c.id))
    return [KeySummary(**row) for row in rows.mappings()]


def summary(connection: Connection, name: str) -> KeySummary:
    for key in summaries(connection, name=name):
        return key
    raise NotFoundError(f"no key is called {name}")


def add(
    connection: Connection,
    name: str,
    role: Role,
    secret: str,
    by: str,
    *,
    allow_simulated: bool = False,
) -> None:
    """A name is never used twice, so that it means one holder throughout the audit log."""
    if exists(connection, name):
        raise ConflictError(f"a key is or was called {name}: choose another name")
    rights = {"role": role, "allow_simulated": allow_simulated}
    connection.execute(insert(api_keys).values(name=name, sha256=_hashed(secret), **rights))
    audit.record(connection, by, "create", "key", name, **rights)


def put(connection: Connection, name: str, role: Role, secret: str, by: str = "start-up") -> None:
    """Add a key or, if the name is taken, give it this secret. A revoked secret stays revoked."""
    holder = connection.scalar(select(api_keys.c.name).filter_by(sha256=_hashed(secret)))
    if holder == name:
        return
    if holder is not None:
        raise ConflictError(f"the key {name} cannot have the same secret as the key {holder}")
    row = {"role": role, "sha256": _hashed(secret), "revoked_at": None}
    if connection.execute(update(api_keys).filter_by(name=name), row).rowcount:
        audit.record(connection, by, "replace", "key", name, role=role)
    else:
        add(connection, name, role, secret, by)


def allow_simulated(connection: Connection, name: str, is_allowed: bool, by: str) -> None:
    if summary(connection, name).allow_simulated != is_allowed:
        connection.execute(update(api_keys).filter_by(name=name).values(allow_simulated=is_allowed))
        audit.record(connection, by, "change", "key", name, allow_simulated=is_allowed)


def revoke(connection: Connection, name: str, by: str) -> None:
    key = summary(connection, name)
    if key.revoked_at:
        return
    if summaries(connection, role="admin", revoked_at=None) == [key]:
        raise ConflictError(f"{name} is the last admin key: make another first")
    connection.execute(update(api_keys).filter_by(name=name).values(revoked_at=now()))
    audit.record(connection, by, "revoke", "key", name, role=key.role)


def _hashed(secret: str) -> str:
    # Keys are long and random, so a slow password hash would only slow each request.
    return hashlib.sha256(secret.encode()).hexdigest()
