"""Idempotency keys. One is claimed in the transaction that stores its result, and never before."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, exc, insert, select

from vitrify.errors import ConflictError
from vitrify.store.schema import idempotency_keys


@dataclass(frozen=True)
class Claim:
    api_key_id: int
    key: str
    fingerprint: bytes
    """A hash of the operation and its input."""


class AlreadyClaimedError(Exception):
    """A racing retry committed first. Let the transaction roll back, then `find` its result."""


def find(connection: Connection, claim: Claim) -> str | None:
    """The id of what an earlier request with this key made."""
    row = connection.execute(
        select(idempotency_keys).filter_by(api_key_id=claim.api_key_id, key=claim.key)
    ).first()
    if row is None:
        return None
    if row.fingerprint != claim.fingerprint:
        raise ConflictError(
            "this Idempotency-Key was already used with a different request: give each request,"
            " and each step of a batch, its own key"
        )
    return str(row.resource_id)


def add(connection: Connection, claim: Claim, resource_id: str) -> None:
    try:
        connection.execute(insert(idempotency_keys), {**asdict(claim), "resource_id": resource_id})
    except exc.IntegrityError as error:
        raise AlreadyClaimedError from error
