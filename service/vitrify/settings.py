"""How an installation is configured: one `VITRIFY_` environment variable a field."""

import os
import re
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from vitrify.errors import InvalidInputError

KEY_PATTERN = re.compile(r"[!-~]{1,512}")
"""What can travel in an `Authorization` header."""


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Settings(BaseSettings):
    """docs/operations.md describes each field."""

    model_config = SettingsConfigDict(env_prefix="VITRIFY_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("vitrify-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    workers: int = Field(default_factory=lambda: min(_usable_cores(), 8), ge=1, le=256)
    queue_limit: int = Field(default=32, ge=1, le=1000)
    time_limit_s: float = Field(default=30, gt=0, le=3600)
    upload_pause_s: float = Field(default=30, gt=0, le=3600)
    job_limit: int = Field(default=100, ge=1, le=10_000)
    dask_scheduler: str | None = None
    starter_plant: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

    @field_validator("admin_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not KEY_PATTERN.fullmatch(key.get_secret_value()):
            raise ValueError("a key is up to 512 ASCII characters, with no spaces")
        return key

    @property
    def database_location(self) -> str | Path:
        url = self.database_url
        return url.get_secret_value() if url else self.data_dir / "vitrify.db"

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir.absolute() / "admin.key"


def read_settings() -> Settings:
    """The settings in the environment. An error names the variable, never its value."""
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(first["msg"], f"VITRIFY_{first['loc'][0]}".upper()) from None
