"""Running coverage and bias of one model version, and the sequential test of its intervals.

Each way of failing has a Shiryaev-Roberts statistic R ← (R + 1) · e, where e has a mean of at most
1 while the intervals hold. So a weighted mean of them has a mean of at most n after n measurements,
and reaches n / rate by then with a chance of at most `rate` (Shin, Ramdas and Rinaldo, 2023).
"""

import math
from dataclasses import dataclass, field
from typing import Literal

from vitrify.learning.expectation import Observation, chance_of, normal_reach
from vitrify.uncertainty.calibration import USUAL_LEVEL

Cause = Literal["too_high", "too_low", "under_coverage"]
CAUSE_IN_WORDS: dict[Cause, str] = {
    "too_high": "measurements lay above the predictions",
    "too_low": "measurements lay below the predictions",
    "under_coverage": "too many measurements lay outside them",
}

HORIZON = 500
TOLERATED_BIAS_SD = 0.4
"""An optimiser goes where a model errs in its favour, so even a sound one is biased there."""
USUAL_REACH = normal_reach(USUAL_LEVEL)

_TOLERATED_MISSES = 0.13  # of 90% intervals: what the tolerated bias costs
_FEARED_MISSES = {"some_misses": 0.25, "many_misses": 0.6}
_BIAS_BET = 1.1
_CLIP_SD = 3.0  # so that a far outlier counts, and yet no slip of the pen raises an alarm alone
_TOLERATED_LOG_ODDS = 0.25
_FEARED_LOG_ODDS = 2.0
_MOST_EVIDENCE = 1e100


def alarm_threshold(false_alarm_rate: float, properties: int) -> float:
    return HORIZON * properties / false_alarm_rate


@dataclass
class Watch:
    """Stored by field name: a new field needs a default."""

    count: int = 0
    covered: int = 0
    confidence_sum: float = 0.0
    error_sum: float = 0.0
    standard_error_sum: float = 0.0
    statistics: dict[str, float] = field(default_factory=dict)
    """Weighted already."""
    rising_since: dict[str, int] = field(default_factory=dict)
    """The number of the measurement with which each statistic last began to climb."""

    @property
    def evidence(self) -> float:
        return sum(self.statistics.values())

    def tally(self, seen: Observation) -> None:
        self.count += 1
        self.covered += seen.low <= seen.value <= seen.high
        self.confidence_sum += seen.confidence
        self.error_sum += seen.error
        self.standard_error_sum += seen.standard_error

    def test(self, seen: Observation, *, is_widened: bool) -> None:
        """A widened version is known to be biased, and is asked only to cover."""
        bets = _verdict_bets(seen) if seen.is_verdict else _value_bets(seen, is_widened)
        for name, (weight, payoff) in bets.items():
            before = self.statistics.get(name, 0.0)
            if before <= weight:
                self.rising_since[name] = seen.number
            self.statistics[name] = min((before + weight) * payoff, _MOST_EVIDENCE)

    def finding(self) -> tuple[Cause, int]:
        """What the evidence is mostly for, and the number of the measurement where it began."""
        name = max(self.statistics, key=self.statistics.__getitem__)
        causes: dict[str, Cause] = {"too_high": "too_high", "too_low": "too_low"}
        return causes.get(name, "under_coverage"), self.rising_since[name]

    def restart_test(self) -> None:
        self.statistics, self.rising_since = {}, {}


def _value_bets(seen: Observation, is_widened: bool) -> dict[str, tuple[float, float]]:
    """The weight and the e of each statistic. A clipped normal error is still sub-Gaussian."""
    error = min(max(seen.standard_error, -_CLIP_SD), _CLIP_SD)
    missed = abs(error) > USUAL_REACH
    bets = {
        name: (0.5 if is_widened else 0.1, _likelihood_ratio(missed, feared, _TOLERATED_MISSES))
        for name, feared in _FEARED_MISSES.items()
    }
    if not is_widened:
        for name, excess in (("too_high", error), ("too_low", -error)):
            bets[name] = 0.4, math.exp(_BIAS_BET * (excess - TOLERATED_BIAS_SD - _BIAS_BET / 2))
    return bets


def _verdict_bets(seen: Observation) -> dict[str, tuple[float, float]]:
    """Against a chance of passing that lies inside the interval given, or nearly."""

    def against(happened: bool, most_log_odds: float) -> tuple[float, float]:
        tolerated = min(most_log_odds + _TOLERATED_LOG_ODDS, 20)
        feared = chance_of(max(tolerated + _FEARED_LOG_ODDS, -2))
        # One surprise, however great, is never enough.
        return 0.5, min(_likelihood_ratio(happened, feared, chance_of(tolerated)), 20)

    passed = seen.value > 0
    return {"too_high": against(passed, seen.high), "too_low": against(not passed, -seen.low)}


def _likelihood_ratio(happened: bool, feared: float, tolerated: float) -> float:
    return feared / tolerated if happened else (1 - feared) / (1 - tolerated)
