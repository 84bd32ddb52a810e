"""What a batch adds up to. Each chunk is tallied where it is solved, and tallies are merged."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import TypeVar

import msgspec

from vitrify.formulation.outcome import Outcome

BINS = 1000
"""Loadings are counted in bins of 0.1 wt%."""

_Key = TypeVar("_Key")
_Number = TypeVar("_Number", int, float)


class Tally(msgspec.Struct, omit_defaults=True):
    """Stored by name: a new field needs a default."""

    statuses: dict[str, int] = {}
    sums: dict[str, float] = {}
    additions_kg: dict[str, float] = {}
    loading_bins: dict[int, int] = {}
    lowest_loading: float = math.inf
    highest_loading: float = -math.inf
    binding: dict[str, int] = {}
    conflicts: dict[str, int] = {}
    sampled: int = 0
    compared: int = 0
    agreeing: int = 0
    largest_gap: float = 0.0
    waste_kg: float | None = None
    """In the glass. None if release 0.1.0, which did not add it up, made any of the recipes."""

    @staticmethod
    def of(outcomes: Sequence[Outcome], chemicals: Sequence[str]) -> "Tally":
        made = [outcome.batch for outcome in outcomes if outcome.batch]
        loadings = [batch.waste_loading for batch in made]
        doses = zip(*(batch.additions_kg for batch in made), strict=True)

        def limits(status: str) -> dict[str, int]:
            named = (outcome.limits for outcome in outcomes if outcome.status == status)
            return dict(Counter(chain.from_iterable(named)))

        return Tally(
            statuses=dict(Counter(outcome.status for outcome in outcomes)),
            sums={
                "glass_mass_kg": sum(batch.glass_mass_kg for batch in made),
                "feed_oxide_kg": sum(batch.feed_oxide_kg for batch in made),
                "water_l": sum(batch.water_l for batch in made),
                "sucrose_kg": sum(batch.sucrose_kg for batch in made),
                "loading": sum(loadings),
                "loading_squared": sum(loading**2 for loading in loadings),
            },
            additions_kg=dict(zip(chemicals, map(sum, doses), strict=False)),
            loading_bins=dict(Counter(int(loading * BINS) for loading in loadings)),
            lowest_loading=min(loadings, default=math.inf),
            highest_loading=max(loadings, default=-math.inf),
            binding=limits("optimal"),
            conflicts=limits("infeasible"),
            waste_kg=sum(batch.waste_loading * batch.glass_mass_kg for batch in made),
        )

    def __add__(self, other: "Tally") -> "Tally":
        wastes_kg = [own.waste_kg for own in (self, other) if own.loading_bins]
        return Tally(
            statuses=_added(self.statuses, other.statuses),
            sums=_added(self.sums, other.sums),
            additions_kg=_added(self.additions_kg, other.additions_kg),
            loading_bins=_added(self.loading_bins, other.loading_bins),
            lowest_loading=min(self.lowest_loading, other.lowest_loading),
            highest_loading=max(self.highest_loading, other.highest_loading),
            binding=_added(self.binding, other.binding),
            conflicts=_added(self.conflicts, other.conflicts),
            sampled=self.sampled + other.sampled,
            compared=self.compared + other.compared,
            agreeing=self.agreeing + other.agreeing,
            largest_gap=max(self.largest_gap, other.largest_gap),
            waste_kg=None if None in wastes_kg else sum(filter(None, wastes_kg)),
        )

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @staticmethod
    def from_bytes(content: bytes | None) -> "Tally":
        return msgspec.msgpack.decode(content, type=Tally) if content else Tally()


def _added(first: dict[_Key, _Number], second: dict[_Key, _Number]) -> dict[_Key, _Number]:
    return first | {key: first.get(key, 0) + value for key, value in second.items()}
