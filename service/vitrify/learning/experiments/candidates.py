"""Glasses that might be melted, with what today's models say of them. Only `predict` is used."""

from dataclasses import dataclass

import numpy as np

from vitrify.arrays import Flags, Floats, Integers
from vitrify.formulation.charge import ByFeed
from vitrify.formulation.problem import Problem
from vitrify.formulation.site import Site

_LEAST_SD = 1e-9


@dataclass(frozen=True, eq=False)
class Candidates(ByFeed):
    """A row for each glass."""

    feed: Integers
    x: Floats
    glass: Floats
    loading: Floats
    room: Floats
    """(glasses, property limits): how far the predicted mean lies inside each limit."""
    sd: Floats
    """The same shape: the calibrated standard deviation of that prediction."""
    mean: Floats
    """(glasses, properties)"""

    @classmethod
    def at(cls, problem: Problem, feed: Integers, x: Floats) -> "Candidates":
        site, limits = problem.site, problem.site.property_limits
        glass = problem.glass_origin[feed] + np.vecmat(x, problem.glass_slope[feed])
        glass = np.maximum(glass, 0)
        origin = np.vecdot(problem.shares_origin, problem.waste_share)
        loading = origin[feed] + np.vecdot(problem.objective[feed], x)
        mean, sd = calibrated(site, glass)
        room = limits.sign * (mean[:, limits.property] - limits.at(glass[:, None])[0])
        return cls(feed, x, glass, loading, room, sd[:, limits.property], mean)

    def __len__(self) -> int:
        return len(self.feed)

    def joined(self, other: "Candidates") -> "Candidates":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Candidates(*(np.concatenate(pair) for pair in pairs))


def calibrated(site: Site, glasses: Floats) -> tuple[Floats, Floats]:
    """Each property's mean, and the sd of the normal law that has the model's interval."""
    level = site.level(None)
    mean, variance = site.predict(glasses)
    return mean, np.maximum(level.model / level.process * np.sqrt(variance), _LEAST_SD)


def pass_fail_limits(site: Site) -> Flags:
    return np.array(
        [site.scales[index] == "logit" for index in site.property_limits.property], bool
    )


def chance_of_passing(site: Site, candidates: Candidates) -> Floats:
    """That one measurement of every property meets its limits, if their errors are independent.

    A pass/fail test meets its limit with the outcome that the limit asks to be likely.
    """
    from scipy.special import expit, ndtr

    limits = site.property_limits
    odds = limits.sign * candidates.mean[:, limits.property]
    broken = np.where(
        pass_fail_limits(site),
        expit(-odds / np.sqrt(1 + np.pi / 8 * candidates.sd**2)),  # averaged over the doubt
        ndtr(-candidates.room / candidates.sd),
    )
    # No value breaks both of a property's limits, so those chances add.
    by_property = broken @ np.eye(len(site.models))[limits.property]
    chance: Floats = np.maximum(1 - by_property, 0).prod(axis=1)
    return chance


def spans(site: Site) -> Floats:
    """The width of the models' range in each column: the unit in which glasses are compared."""
    span: Floats = np.where(site.columns.mass > 0, site.highest - site.lowest, 0)
    return np.where(span > 1e-9, span, np.inf)
