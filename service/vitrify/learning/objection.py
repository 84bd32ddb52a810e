"""What the gate holds against a model. The store keeps these, and needs no solver for that."""

from typing import Literal

from vitrify.spec import Spec


class Objection(Spec):
    """One reason not to promote a version."""

    check: Literal[
        "fit",
        "evidence",
        "predictions",
        "skill",
        "coverage",
        "local_coverage",
        "widening",
        "origin",
        "reference_feeds",
        "comparison",
        "drift",
    ]
    """The check that failed. Any but `fit` can be overridden."""
    detail: str
    """What was found."""
