"""What a model would do for a plant: the loading and solve time of its reference feeds."""

import time
from dataclasses import dataclass, replace

from vitrify.chemistry.units import same_unit
from vitrify.engines.catalogue import choose_engine
from vitrify.engines.formulate import formulate
from vitrify.engines.solution import Effort
from vitrify.errors import InvalidInputError
from vitrify.formulation.plant import Plant
from vitrify.formulation.request import Options
from vitrify.formulation.site import ServedModel, Site
from vitrify.learning.comparison import ComparisonSettings, PlantTrial
from vitrify.learning.training import valid_range
from vitrify.surrogates.base import Sample
from vitrify.tables.cells import quoted
from vitrify.uncertainty.predictor import Predictor
from vitrify.uncertainty.property_model import Scale
from vitrify.uncertainty.region import Region
from vitrify.uncertainty.temperature import one_temperature

_TIME_LIMIT_S = 30.0


@dataclass(frozen=True)
class Vacancy:
    """A plant with its models, one of which is to be replaced."""

    plant: Plant
    models: dict[str, ServedModel]
    name: str
    options: Options

    @classmethod
    def of(cls, site: Site, settings: ComparisonSettings) -> "Vacancy":
        plant, wanted = site.plant, settings.property or settings.target
        if not plant.reference_feeds:
            raise InvalidInputError(f"{plant.name} has no reference feeds", "plant")
        for name in sorted(plant.properties, key=lambda name: name != wanted):
            if name.casefold() == wanted.casefold():
                return cls(plant, site.models, name, Options(engine=settings.engine))
        known = ", ".join(plant.properties)
        raise InvalidInputError(f"{plant.name} has no {quoted(wanted)}, only {known}", "property")

    def check(self, sample: Sample, scale: Scale, unit: str | None, celsius: float | None) -> None:
        """Refuse, before any fitting, a table whose models the plant could not use."""
        served = self.models[self.name].model
        if (scale == "logit") != (served.scale == "logit"):
            cause = f"only one of the column and the plant's {self.name} is pass/fail"
            raise InvalidInputError(cause, "target")
        if unit and not same_unit(unit, served.unit) and scale != "logit":
            cause = f"the column is in {unit}, but the plant's {self.name} is in {served.unit}"
            raise InvalidInputError(cause, "target")
        stated = {
            "the column": celsius,
            f"the plant's {self.name}": self.plant.properties[self.name].celsius,
            "its model": served.celsius,
        }
        one_temperature(stated, "target")
        if unknown := [name for name in sample.components if name not in self.plant.components]:
            cause = f"the table has {', '.join(unknown)}, which {self.plant.name} does not know"
            raise InvalidInputError(cause, "plant")

    def trial(self, predictor: Predictor, sample: Sample, scale: Scale) -> PlantTrial:
        lowest, highest = valid_range(sample.glasses)
        served = self.models[self.name]
        model = replace(
            served.model,
            components=sample.components,
            lowest=lowest,
            highest=highest,
            centre=sample.glasses.mean(0),
            scale=scale,
            predictor=predictor,
            region=Region.around(sample),
        )
        site = Site(self.plant, self.models | {self.name: replace(served, model=model)})
        feeds = self.plant.reference_feeds
        try:
            choose_engine(site, self.options)
        except InvalidInputError as error:  # the engine asked for cannot take this family
            return PlantTrial(plant_error=str(error))
        formulate(site, feeds[:1], self.options, _TIME_LIMIT_S, "any")  # fills the caches
        started = time.perf_counter()
        effort: Effort = "full" if self.options.engine else "local"
        outcomes = [formulate(site, [it], self.options, _TIME_LIMIT_S, effort)[0] for it in feeds]
        elapsed_s = time.perf_counter() - started
        loadings = [outcome.batch.waste_loading for outcome in outcomes if outcome.batch]
        faults = (
            f"reference feed {feed.id or row + 1} is {outcome.status}: {outcome.message}"
            for row, (feed, outcome) in enumerate(zip(feeds, outcomes, strict=True))
            if not outcome.batch
        )
        return PlantTrial(
            waste_loading=sum(loadings) / len(feeds) if len(loadings) == len(feeds) else None,
            waste_loadings=[o.batch.waste_loading if o.batch else None for o in outcomes],
            solve_time_s=elapsed_s / len(feeds),
            plant_error=next(faults, None),
        )
