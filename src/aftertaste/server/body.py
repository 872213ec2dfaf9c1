"""Receiving a request's body, and refusing one that would cost too much to parse.

A limit on bytes is not enough: each unknown key becomes a validation error of a kilobyte, and each
`[]` a Python object.
"""

import numpy as np
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from aftertaste._core.arrays import Array
from aftertaste._core.jit import kernel
from aftertaste.server.error_responses import refusal, too_large
from aftertaste.server.schemas import MAX_BODY_BYTES

MAX_KEYS, MAX_ELEMENTS = 1_000, 100_000
"""For one object, and for all containers and list items together. No valid request comes near."""

_PARSER_DEPTH = 1024
_QUOTE, _BACKSLASH, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'


async def receive_body(receive: Receive) -> bytes:
    """The whole body, or as much as shows that it is too large."""
    body = bytearray()
    while len(body) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    return bytes(body)


def body_refusal(body: bytes) -> JSONResponse | None:
    if len(body) > MAX_BODY_BYTES:
        return too_large()
    keys, elements = _count_members(np.frombuffer(body, np.uint8))
    if keys > MAX_KEYS:
        return refusal(422, f"body: an object has over {MAX_KEYS:,} keys. See /docs.", "body")
    if elements > MAX_ELEMENTS:
        return refusal(422, f"body: over {MAX_ELEMENTS:,} lists, objects and items.", "body")
    return None


@kernel
def _count_members(text: Array) -> tuple[int, int]:
    """The keys of the widest object, and how many containers and list items some JSON has.

    It stops where the parser would: at a stray bracket, or at nesting too deep.
    """
    keys = np.zeros(_PARSER_DEPTH + 2, np.int64)  # For each open container; 0 for a list.
    depth = widest = elements = 0
    quoted = escaped = False
    for byte in text:
        if quoted:
            quoted = escaped or byte != _QUOTE
            escaped = not escaped and byte == _BACKSLASH
        elif byte == _QUOTE:
            quoted = True
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            depth += 1
            keys[depth] = byte == _OPEN_OBJECT
            elements += 1
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth -= 1
        elif byte == _COMMA and keys[depth]:
            keys[depth] += 1
            widest = max(widest, keys[depth])
        elif byte == _COMMA:
            elements += 1
        if not 0 <= depth <= _PARSER_DEPTH:
            break
    return widest, elements
