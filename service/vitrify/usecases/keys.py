"""Making and revoking keys, who is calling, who changed what, and the first admin key."""

import logging
import secrets
import tempfile
from os import fsync
from pathlib import Path
from typing import Final

from pydantic import StrictBool

from vitrify.errors import ConflictError, InvalidInputError
from vitrify.settings import KEY_PATTERN
from vitrify.spec import Name, Spec
from vitrify.store import audit, keys
from vitrify.store.audit import AuditPage, AuditSearch
from vitrify.store.caller import Role
from vitrify.store.keys import ApiKey, KeySummary
from vitrify.usecases.service import Service, make_data_dir

logger = logging.getLogger(__name__)

ADMIN: Final = "admin"
"""The role, and the name of the first key."""

_ADVISED_LENGTH = 16


class NewKey(Spec):
    """A key to make."""

    name: Name
    """What the history and the audit log will call its holder. No name is used twice."""
    role: Role
    """What it may do."""
    allow_simulated: StrictBool = False
    """For a control system: give it answers that rest on simulated data, as in a rehearsal."""


class KeyChange(Spec):
    """What can change in a control system's key."""

    allow_simulated: StrictBool
    """Whether it gets answers that rest on simulated data."""


class CreatedKey(KeySummary):
    """A new key."""

    secret: str
    """Send it as `Authorization: Bearer SECRET`. It cannot be shown again."""


def authenticate(service: Service, secret: str) -> ApiKey | None:
    """Asks the database each time, so that a revoked key stops at once on every instance."""
    with service.database.reserved.read() as connection:
        return keys.find(connection, secret)


def create_key(service: Service, new: NewKey, by: str) -> CreatedKey:
    if new.name.lower() == ADMIN:
        raise ConflictError(f"{ADMIN} is the name of the key in the settings: choose another")
    if new.allow_simulated:
        _require_control_system(new.role)
    secret = new_secret()
    with service.database.write_catalogue() as connection:
        keys.add(connection, new.name, new.role, secret, by, allow_simulated=new.allow_simulated)
        created = CreatedKey(**dict(keys.summary(connection, new.name)), secret=secret)
    if service.pool and new.role == "control_system":
        service.pool.reserve_worker()
    return created


def list_keys(service: Service) -> list[KeySummary]:
    with service.database.read() as connection:
        return keys.summaries(connection)


def get_key(service: Service, name: str) -> KeySummary:
    with service.database.read() as connection:
        return keys.summary(connection, name)


def change_key(service: Service, name: str, change: KeyChange, by: str) -> KeySummary:
    _require_control_system(get_key(service, name).role)
    with service.database.write_catalogue() as connection:
        keys.allow_simulated(connection, name, change.allow_simulated, by)
        return keys.summary(connection, name)


def revoke_key(service: Service, name: str, by: str) -> KeySummary:
    with service.database.write_catalogue() as connection:
        keys.revoke(connection, name, by)
        return keys.summary(connection, name)


def list_changes(service: Service, search: AuditSearch) -> AuditPage:
    with service.database.read() as connection:
        return audit.page(connection, search)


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
        if keys.summary(connection, ADMIN).revoked_at:
            logger.warning("The key %s was revoked, and stays so until it is replaced", ADMIN)
            return None
    if len(secret) < _ADVISED_LENGTH:
        logger.warning("The admin key is easy to guess: use %d characters or more", _ADVISED_LENGTH)
    return file


def _require_control_system(role: Role) -> None:
    if role != "control_system":
        cause = "only a control system's key is ever refused simulated plants"
        raise InvalidInputError(cause, "allow_simulated")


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
