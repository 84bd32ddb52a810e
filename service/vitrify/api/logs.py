"""The log: a JSON object a line on standard error, tied to its request, and free of secrets."""

import logging
import re
import secrets
import time
from datetime import UTC, datetime

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vitrify.settings import Settings
from vitrify.store.caller import current_request_id
from vitrify.store.database import database_url

logger = logging.getLogger("vitrify.requests")

_SANE_ID = re.compile(rb"[A-Za-z0-9][A-Za-z0-9_.:=+/-]{0,127}")
_SECRET_FORMS = (
    r"vitrify_[A-Za-z0-9_-]{43}",
    r"(?<=:)[^\s:/@]{1,256}(?=@)",  # a URL's password
    r"(?<=password=)[^\s&]+",
)
_SHORTEST_SECRET = 8
"""Hiding a shorter text would garble ordinary words, and give it away by the gaps."""


def log_as_json(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(settings))
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, _level(settings)))
    logging.getLogger("vitrify").setLevel(_level(settings))
    logging.captureWarnings(True)


def _level(settings: Settings) -> int:
    return logging.getLevelNamesMapping()[settings.log_level.upper()]


class JsonLines(logging.Formatter):
    """A record's `fields`, given through `extra`, are written as they are: keep users' text out."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        admin_key = settings.admin_key and settings.admin_key.get_secret_value()
        known = (admin_key, database_url(settings.database_location).password)
        exact = [re.escape(text) for text in known if text and len(text) >= _SHORTEST_SECRET]
        self._secrets = re.compile("|".join([*exact, *_SECRET_FORMS]))

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._clean(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if request_id := current_request_id.get():
            line["request_id"] = self._clean(request_id)
        if record.exc_info:
            line["exception"] = self._clean(self.formatException(record.exc_info))
        return orjson.dumps(line, option=orjson.OPT_UTC_Z).decode()

    def _clean(self, text: str) -> str:
        return self._secrets.sub("[hidden]", text).encode(errors="backslashreplace").decode()


class LogRequests:
    """ASGI middleware. It logs the route and not the path or query, which hold what users type."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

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
            _log(scope, status, time.perf_counter() - started)


def _request_id(headers: dict[bytes, bytes]) -> bytes:
    given = headers.get(b"x-request-id", b"")
    key = headers.get(b"authorization", b"").rpartition(b" ")[2]
    if _SANE_ID.fullmatch(given) and not (key and key in given):
        return given
    return secrets.token_hex(12).encode()


def _log(scope: Scope, status: int, duration_s: float) -> None:
    level = logging.INFO if scope["path"].startswith("/v1/") else logging.DEBUG
    if status >= 500 and level == logging.INFO:
        level = logging.WARNING
    if logger.isEnabledFor(level):
        caller = scope.get("state", {}).get("caller")
        fields = {
            "method": scope["method"],
            "route": getattr(scope.get("route"), "path", None),
            "status": status,
            "duration_ms": round(1000 * duration_s, 2),
            "key": caller and caller.name,
            "client": (scope.get("client") or [None])[0],
        }
        logger.log(level, "request", extra={"fields": fields})
