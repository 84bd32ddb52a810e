"""Who is calling, and the admin key that an installation starts with."""

import logging
import secrets
import tempfile
from os import fsync
from pathlib import Path

from vitrify.errors import InvalidInputError
from vitrify.settings import KEY_PATTERN
from vitrify.store import keys
from vitrify.store.keys import ApiKey
from vitrify.usecases.service import Service, make_data_dir

logger = logging.getLogger(__name__)

ADMIN = "admin"
"""The role, and the name of the first key."""

_ADVISED_LENGTH = 16


def authenticate(service: Service, secret: str) -> ApiKey | None:
    with service.database.read() as connection:
        return keys.find(connection, secret)


def new_secret() -> str:
    return f"vitrify_{secrets.token_urlsafe(32)}"


def set_up_admin_key(service: Service) -> Path | None:
    """Take the admin key from the settings, else from its file, else make one if there is none.

    It replaces the one before, so a changed key stops working. Returns the file, if that holds it.
    """
    settings = service.settings
    file = None if settings.admin_key else settings.admin_key_file
    with service.database.write_catalogue() as connection:
        if settings.admin_key:
            secret = settings.admin_key.get_secret_value()
        elif settings.admin_key_file.exists():
            secret = _read_key(settings.admin_key_file)
        elif keys.exists(connection, ADMIN):
            return None  # a new key would lock out the clients of the instance that made this one
        else:
            secret = new_secret()
            make_data_dir(settings)
            _write_privately(settings.admin_key_file, secret)
        keys.put(connection, ADMIN, ADMIN, secret)
    if len(secret) < _ADVISED_LENGTH:
        logger.warning("The admin key is easy to guess: use %d characters or more", _ADVISED_LENGTH)
    return file


def _read_key(file: Path) -> str:
    secret = file.read_text("utf-8-sig", errors="replace").strip()
    if not KEY_PATTERN.fullmatch(secret):
        raise InvalidInputError("the file must hold one key, in ASCII with no spaces", str(file))
    return secret


def _write_privately(file: Path, secret: str) -> None:
    # A temporary file is its owner's alone from the start, and the rename is all or nothing.
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
        draft.write(f"{secret}\n")
        draft.flush()
        fsync(draft.fileno())
    Path(draft.name).replace(file)
