"""Recognising a retry."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel

from vitrify.store import idempotency
from vitrify.store.idempotency import Claim
from vitrify.store.keys import ApiKey
from vitrify.usecases.service import Service

_Answer = TypeVar("_Answer")


class Once(NamedTuple, Generic[_Answer]):
    answer: _Answer
    is_repeat: bool
    """An earlier request with the same idempotency key made it."""


def claim_for(caller: ApiKey, key: str, operation: str, request: BaseModel) -> Claim:
    """The same request gives the same claim, whatever its spacing or the order of its keys."""
    content = (operation, request.model_dump(mode="json", exclude_defaults=True))
    fingerprint = hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).digest()
    return Claim(caller.id, key, fingerprint)


def once(
    service: Service,
    caller: ApiKey | None,
    key: str | None,
    operation: str,
    request: BaseModel,
    make: Callable[[Claim | None], _Answer],
    fetch: Callable[[Service, str], _Answer],
) -> Once[_Answer]:
    """`make` the answer, or `fetch` by its id the one that an earlier try with this key made.

    `make` must add its claim in the transaction that stores the answer.
    """
    if not (caller and key):
        return Once(make(None), is_repeat=False)
    claim = claim_for(caller, key, operation, request)
    while True:
        with service.database.read() as connection:
            earlier_id = idempotency.find(connection, claim)
        if earlier_id:
            return Once(fetch(service, earlier_id), is_repeat=True)
        with suppress(idempotency.AlreadyClaimedError):  # a racing retry won: find its answer
            return Once(make(claim), is_repeat=False)
