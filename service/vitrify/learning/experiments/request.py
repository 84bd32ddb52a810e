"""What a user asks of the design of experiments."""

from typing import Literal

from pydantic import Field

from vitrify.chemistry.feed import Feed
from vitrify.errors import InvalidInputError
from vitrify.formulation.charge import Charge
from vitrify.formulation.request import Options
from vitrify.formulation.site import Site
from vitrify.formulation.vessel import Vessel
from vitrify.spec import Name, Spec

MOST_FEEDS, MOST_GLASSES = 500, 50

MethodName = Literal["loading_gain", "lagrangian_mean", "lagrangian_ei", "entropy", "random"]


class ExperimentRequest(Spec):
    """Feeds whose loading should rise, and how many glasses the laboratory can melt."""

    feeds: list[Feed] = Field(min_length=1, max_length=MOST_FEEDS, fail_fast=True)
    """Each counts equally, whatever its size."""
    count: int = Field(10, ge=1, le=MOST_GLASSES, strict=True)
    """How many glasses to suggest."""
    plant: Name | None = None
    """The plant. If left out, the default plant."""
    method: MethodName = "loading_gain"
    """How to choose among the glasses that would raise a feed's loading."""
    seed: int = Field(0, ge=0, lt=2**31, strict=True)
    """Of the search. The same seed, feeds and models give the same glasses."""


def charge_of(site: Site, feeds: list[Feed]) -> Charge:
    """Raises `InvalidInputError`, naming the feed, for one that the plant cannot take."""
    vessel, analyses = Vessel.of(site, Options()), []
    for row, feed in enumerate(feeds):
        try:
            analyses.append(vessel.read(feed))
        except InvalidInputError as error:
            within = (error.field or "").removeprefix("feed")
            raise InvalidInputError(error.cause, f"feeds.{row}{within}") from None
    return vessel.charge(feeds, analyses)
