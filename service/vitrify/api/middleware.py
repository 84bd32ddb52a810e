"""Each request gets an id, is counted, and leaves a line in the log."""

import logging
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vitrify.api.metrics import Metrics
from vitrify.store.caller import current_request_id

logger = logging.getLogger("vitrify.requests")

_SANE_ID = re.compile(rb"[A-Za-z0-9][A-Za-z0-9_.:=+/-]{0,127}")


class ObserveRequests:
    """ASGI middleware. It notes the route and not the path or query, which hold what users type."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request_id = _request_id(dict(scope["headers"]))
        # Never reset: each request has its own task, and a fault is logged after this returns.
        current_request_id.set(request_id.decode())
        started, status = time.perf_counter(), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            route, took_s = getattr(scope.get("route"), "path", None), time.perf_counter() - started
            self._metrics.count_request(scope["method"], route, status, took_s)
            _log(scope, route, status, took_s)


def _request_id(headers: dict[bytes, bytes]) -> bytes:
    given = headers.get(b"x-request-id", b"")
    key = headers.get(b"authorization", b"").rpartition(b" ")[2]
    if _SANE_ID.fullmatch(given) and not (key and key in given):
        return given
    return secrets.token_hex(12).encode()


def _log(scope: Scope, route: str | None, status: int, duration_s: float) -> None:
    level = logging.INFO if scope["path"].startswith("/v1/") else logging.DEBUG
    if status >= 500 and level == logging.INFO:
        level = logging.WARNING
    if logger.isEnabledFor(level):
        caller = scope.get("state", {}).get("caller")
        fields = {
            "method": scope["method"],
            "route": route,
            "status": status,
            "duration_ms": round(1000 * duration_s, 2),
            "key": caller and caller.name,
            "client": (scope.get("client") or [None])[0],
        }
        logger.log(level, "request", extra={"fields": fields})
