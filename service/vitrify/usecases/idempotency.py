"""Recognising a retry."""

import hashlib

import orjson
from pydantic import BaseModel

from vitrify.store.idempotency import Claim
from vitrify.store.keys import ApiKey


def claim_for(caller: ApiKey, key: str, operation: str, request: BaseModel) -> Claim:
    """The same request gives the same claim, whatever its spacing or the order of its keys."""
    content = (operation, request.model_dump(mode="json", exclude_defaults=True))
    fingerprint = hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).digest()
    return Claim(caller.id, key, fingerprint)
