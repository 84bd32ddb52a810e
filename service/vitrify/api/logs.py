"""The log: a JSON object a line on standard error, tied to its request, and free of secrets."""

import logging
import re
from datetime import UTC, datetime

import orjson

from vitrify.settings import Settings
from vitrify.store.caller import current_request_id
from vitrify.store.database import database_url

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
