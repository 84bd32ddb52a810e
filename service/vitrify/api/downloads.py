"""Files that are sent while they are being made."""

from collections.abc import Generator
from itertools import chain

import anyio
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send


class Download(StreamingResponse):
    """Makes the first piece at once, so that an early fault is an error reply. This blocks.

    A later fault breaks the connection, so that a client cannot take a part for the whole.
    """

    def __init__(self, pieces: Generator[bytes, None, None], name: str, media_type: str) -> None:
        self._pieces = pieces
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        super().__init__(chain([next(pieces)], pieces), headers=headers, media_type=media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(self._pieces.close)
