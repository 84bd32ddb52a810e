"""What was said of a property before it was measured."""

import math
from statistics import NormalDist
from typing import NamedTuple

from vitrify.formulation.recipe import PropertyResult
from vitrify.spec import Spec
from vitrify.uncertainty.property_model import Scale

FAR_OUTLIER_SD = 5.0
_SAME_DIGITS = 2e-6
_SUREST = 1e-12


def normal_reach(confidence: float) -> float:
    """How many standard deviations a two-sided normal interval reaches."""
    return NormalDist().inv_cdf((1 + confidence) / 2)


class Observation(NamedTuple):
    """A measurement beside its interval, on the modelling scale. A pass is 1 and a fail 0."""

    number: int
    """Its place in the order of arrival."""
    value: float
    mean: float
    low: float
    high: float
    model_sd: float
    process_sd: float
    confidence: float
    is_verdict: bool = False

    @property
    def error(self) -> float:
        return self.value - (chance_of(self.mean) if self.is_verdict else self.mean)

    @property
    def standard_error(self) -> float:
        """The error in standard deviations, of the model and the process together."""
        if self.is_verdict:
            chance = chance_of(self.mean)
            return self.error / math.sqrt(chance * (1 - chance))
        return self.error / max(math.hypot(self.model_sd, self.process_sd), _SUREST)

    @property
    def is_far(self) -> bool:
        return not self.is_verdict and abs(self.standard_error) > FAR_OUTLIER_SD

    def with_model_half_width(self, half_width: float) -> "Observation":
        """Beside the same prediction, with another width of the model's own interval."""
        reach = normal_reach(self.confidence)
        total = math.hypot(half_width, reach * self.process_sd)
        low, high = self.mean - total, self.mean + total
        return self._replace(low=low, high=high, model_sd=half_width / reach)


class Expectation(Spec):
    """The prediction and interval that were given, in the property's unit."""

    value: float
    """The prediction."""
    interval: tuple[float, float]
    """With the process error, unless the glass itself was given."""
    model_interval: tuple[float, float]
    """From the model's uncertainty alone."""
    process_sd: float
    """On `scale`."""
    scale: Scale
    """The scale on which the property is modelled."""
    confidence: float
    """The level of both intervals."""

    @classmethod
    def of(cls, result: PropertyResult, confidence: float) -> "Expectation":
        shared = result.model_dump(include=set(cls.model_fields))
        return cls(**shared, confidence=confidence)

    def is_repeated_by(self, value: float) -> bool:
        """Whether `value` is the prediction or an end of its interval, to six digits."""
        return self.scale != "logit" and any(
            math.isclose(value, given, rel_tol=_SAME_DIGITS)
            for given in (self.value, *self.interval)
        )

    def observe(self, number: int, value: float) -> Observation:
        mean, low, high, model_low, model_high = map(
            self._modelled, (self.value, *self.interval, *self.model_interval)
        )
        model_sd = (model_high - model_low) / 2 / normal_reach(self.confidence)
        is_verdict = self.scale == "logit"
        value = value if is_verdict else self._modelled(value)
        return Observation(
            number, value, mean, low, high, model_sd, self.process_sd, self.confidence, is_verdict
        )

    def _modelled(self, value: float) -> float:
        """A stored figure may have rounded to 0 or 1, which have no logarithm or log-odds."""
        if self.scale == "logit":
            chance = min(max(value, _SUREST), 1 - _SUREST)
            return math.log(chance / (1 - chance))
        return math.log(max(value, 1e-300)) if self.scale == "log" else value


def chance_of(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
