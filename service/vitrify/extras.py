"""Optional parts of Vitrify, whose heavy libraries are installed only by those who want them."""

from importlib.util import find_spec

from vitrify.errors import InvalidInputError


def is_installed(*modules: str) -> bool:
    """Whether all these top-level modules can be imported. None is loaded to find out."""
    return all(find_spec(module) is not None for module in modules)


def require(extra: str, *modules: str) -> None:
    """Refuse, saying what to install, unless the `modules` that make up `extra` are there."""
    missing = [module for module in modules if not is_installed(module)]
    if missing:
        raise InvalidInputError(
            f"This needs Vitrify's extra '{extra}', which is not installed (missing: "
            f'{", ".join(missing)}). In a clone of Vitrify, run: pip install ".[{extra}]"'
        )
