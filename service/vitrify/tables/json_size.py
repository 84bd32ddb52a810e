"""The size of JSON, counted before it is parsed: `{},` takes 25 times its bytes once built."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BLOCK_BYTES = 2**18
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_BRACKET_AND_COMMAS = re.compile(rb"([][{}]|^)(,*)")


class JsonLimits(NamedTuple):
    array_items: int
    object_fields: int
    arrays_and_objects: int
    values: int


def excess(text: bytes, limits: JsonLimits) -> str | None:
    """The first limit that this UTF-8 passes, in words. Faults of syntax are the parser's."""
    room_of = {b"[": limits.array_items, b"{": limits.object_fields}
    kinds: list[bytes] = []
    rooms: list[int] = []
    opened = values = 0
    for block in _structure(text):
        for bracket, commas in _BRACKET_AND_COMMAS.findall(block):
            if bracket in room_of:
                kinds.append(bracket)
                rooms.append(room_of[bracket] - 1)
                opened += 1
            elif bracket and not rooms:
                return None  # the parser stops here too
            elif bracket:
                del kinds[-1], rooms[-1]
            if commas and rooms:
                rooms[-1] -= len(commas)
                if rooms[-1] < 0 and kinds[-1] == b"[":
                    return f"a JSON array has more than {limits.array_items:,} items"
                if rooms[-1] < 0:
                    return f"a JSON object has more than {limits.object_fields:,} fields"
            if opened > limits.arrays_and_objects:
                return f"the JSON has more than {limits.arrays_and_objects:,} arrays and objects"
        values += block.count(b",")
        if values + opened > limits.values:
            return f"the JSON has more than {limits.values:,} values"
    return None


def _structure(text: bytes) -> Iterator[bytes]:
    """The brackets and commas that are outside strings, a block at a time."""
    text, in_string = text.replace(b"\\\\", b"").replace(b'\\"', b""), 0
    for start in range(0, len(text), _BLOCK_BYTES):
        marks = text[start : start + _BLOCK_BYTES].translate(None, _NOT_STRUCTURE)
        parts = marks.replace(b'""', b"").split(b'"')  # most strings are empty by now
        yield b"".join(parts[in_string::2])
        in_string = (in_string + len(parts) - 1) % 2
