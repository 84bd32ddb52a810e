"""Outcomes as they cross to and from workers. This file imports no SQL, because workers load it."""

NewRow = tuple[str, str, str | None, float | None, bytes, bytes]
"""Feed id, status, engine, waste loading, request and outcome."""

KeptRow = tuple[int, int, str, bytes]
"""Row number, token, feed id and outcome."""


def public_id(token: int, number: int) -> str:
    return f"f_{token:016x}{number:x}"
