"""Idempotency keys. One is claimed in the transaction that stores its result, and never before."""

import re
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, exc, insert, select

from vitrify.errors import ConflictError
from vitrify.store.schema import idempotency_keys

_QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


@dataclass(frozen=True)
class Claim:
    api_key_id: int
    key: str
    fingerprint: bytes
    """A hash of the operation and its input."""


class AlreadyClaimedError(Exception):
    """A racing retry committed first. Let the transaction roll back, then `find` its result."""


def unquoted(text: str) -> str:
    """The key in a Structured Field string (RFC 8941). Any other text is a key as it stands."""
    quoted = _QUOTED.fullmatch(text)
    return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else text


def find(connection: Connection, claim: Claim) -> str | None:
    """The id of what an earlier request with this key made."""
    # Release 0.1.0 stored a key that came in quotes with its quotes, and keys never expire.
    quoted = '"' + re.sub(r'["\\]', r"\\\g<0>", claim.key) + '"'
    rows = connection.execute(
        select(idempotency_keys)
        .filter_by(api_key_id=claim.api_key_id)
        .where(idempotency_keys.c.key.in_([claim.key, quoted]))
    ).all()
    if not rows:
        return None
    made = {bytes(row.fingerprint): str(row.resource_id) for row in rows}
    if claim.fingerprint not in made:
        raise ConflictError(
            "this Idempotency-Key was already used with a different request: give each request,"
            " and each step of a batch, its own key"
        )
    return made[claim.fingerprint]


def add(connection: Connection, claim: Claim, resource_id: str) -> None:
    try:
        connection.execute(insert(idempotency_keys), {**asdict(claim), "resource_id": resource_id})
    except exc.IntegrityError as error:
        raise AlreadyClaimedError from error
