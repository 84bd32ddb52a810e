"""Failures that a user can act on. Each interface decides how to show them."""


class VitrifyError(Exception):
    """A failure whose message is written for the user."""


class InvalidInputError(VitrifyError):
    """The input is wrong. `field` is a dotted path to it, such as `feed.composition.Na20`."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(cause, field)
        self.cause = cause
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause


class TooLargeError(InvalidInputError):
    """The input is past a stated limit of size."""


class ForbiddenError(VitrifyError):
    """The caller's key does not allow this."""


class NotFoundError(VitrifyError):
    """Nothing is stored under that name or id."""


class ConflictError(VitrifyError):
    """The request contradicts what is stored."""


class UnavailableError(VitrifyError):
    """The request was sound but could not be served now; a retry may succeed."""
