"""The command line. Each command parses, calls one use case, and renders."""

from vitrify.cli.group import main

__all__ = ["main"]
