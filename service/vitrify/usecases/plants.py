"""Creating, showing and retiring plants."""

from itertools import compress

import numpy as np

from vitrify.arrays import Flags
from vitrify.chemistry.components import OTHERS
from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.formulation.outcome import Outcome
from vitrify.formulation.plant import Plant
from vitrify.formulation.site import Site
from vitrify.learning.promotion import faults_near_recipes, solve_reference_feeds
from vitrify.spec import Spec
from vitrify.store import models, plants, temperatures
from vitrify.store.database import Connection
from vitrify.store.plants import PlantSummary, PlantVersion
from vitrify.store.site_source import SiteSource
from vitrify.uncertainty.temperature import one_temperature
from vitrify.usecases.aside import run_aside
from vitrify.usecases.promotion import MOST_ATTEMPTS
from vitrify.usecases.service import Service


class CreatedPlant(Spec):
    """A plant that was accepted, and serves."""

    plant: PlantSummary
    """How it stands."""
    reference_waste_loadings: list[float]
    """What each reference feed reaches, in order."""
    warnings: list[str]
    """Such as a chemical that no recipe can use."""


def create_plant(service: Service, given: Plant, by: str) -> CreatedPlant:
    """Serve the next version of a plant, if it fits its models and its reference feeds solve."""
    for _ in range(MOST_ATTEMPTS):
        with service.database.read() as connection:
            champions = plants.champions_for(connection, given)
            plant = _at_model_temperatures(connection, given)
            sources = {
                name: models.load(connection, plant.properties[name].model, version)
                for name, version in champions.items()
            }
        source = SiteSource(plant.name, 0, plant.model_dump_json(), sources)
        loadings, warnings = run_aside(service, _try_out, source)
        warnings += [
            f"{name} states no `celsius`, and so takes its model's: {limits.celsius:g} °C"
            for name, limits in plant.properties.items()
            if limits != given.properties[name]
        ]
        with service.database.write_catalogue() as connection:
            now = plants.champions_for(connection, given), _at_model_temperatures(connection, given)
            if now == (champions, plant):  # else it must be tried again
                plants.add_version(connection, plant, by)
                summary = plants.summary(connection, plant.name)
                return CreatedPlant(
                    plant=summary, reference_waste_loadings=loadings, warnings=warnings
                )
    raise UnavailableError("the plant's models keep changing")


def list_plants(service: Service) -> list[PlantSummary]:
    with service.database.read() as connection:
        return plants.summaries(connection)


def get_plant(service: Service, name: str, version: int | None = None) -> PlantVersion:
    with service.database.read() as connection:
        return plants.get_version(connection, name, version)


def make_default(service: Service, name: str, by: str) -> PlantSummary:
    with service.database.write_catalogue() as connection:
        plants.make_default(connection, name, by)
        return plants.summary(connection, name)


def retire(service: Service, name: str, by: str) -> PlantSummary:
    """Its stored outcomes can still be read and replayed."""
    with service.database.write_catalogue() as connection:
        plants.retire(connection, name, by)
        return plants.summary(connection, name)


def _at_model_temperatures(connection: Connection, plant: Plant) -> Plant:
    """With each `celsius` that was left out filled in. Refuses a model at a second temperature."""
    properties, champions = {}, plants.champions_for(connection, plant)
    for name, limits in plant.properties.items():
        stated = {
            key: own.celsius for key, own in plant.properties.items() if own.model == limits.model
        }
        field = f"properties.{name}.celsius"
        known = temperatures.of_model(connection, limits.model)
        one_temperature(known, field, "First retire the wrong plant, or give it another model")
        celsius = one_temperature({**stated, **known}, field)
        if not (known and temperatures.has_served(connection, limits.model)):
            columns = temperatures.of_columns(connection, limits.model, champions[name])
            celsius = one_temperature(
                {name: celsius, **columns}, field, temperatures.TO_MEND_A_COLUMN
            )
        is_left_out = limits.celsius is None
        properties[name] = limits.model_copy(update={"celsius": celsius}) if is_left_out else limits
    return plant.model_copy(update={"properties": properties})


def _try_out(source: SiteSource) -> tuple[list[float], list[str]]:
    site = source.build()
    warnings = [
        f"{name} can never be used: it brings {', '.join(brought)}, of which a glass may hold none"
        for name, oxides in zip(site.plant.chemicals, site.chemical_oxides, strict=True)
        if (brought := _barred(site, oxides > 0))
    ]
    if OTHERS in _barred(site, np.ones(site.columns.size, bool)):
        warnings.append(
            f"the glasses behind a model hold no {OTHERS}, so a feed with any oxide that their"
            f" table does not name has no recipe: give the table a column {OTHERS}, or leave such"
            " traces out of the feed"
        )
    outcomes = solve_reference_feeds(site)
    loadings = _reference_loadings(outcomes, warnings)
    for name, fault in faults_near_recipes(site, outcomes.values()).items():
        warnings.append(f"the gate would object to the model of {name}: {fault}")
    return loadings, warnings


def _barred(site: Site, among: Flags) -> list[str]:
    """The components of which a rule, or the range of a model, allows none."""
    weights = site.linear_limits.weights
    is_barred = weights[weights.max(axis=1) <= 0].any(axis=0)
    return list(compress(site.columns.names, is_barred & among))


def _reference_loadings(outcomes: dict[str, Outcome], warnings: list[str]) -> list[float]:
    loadings = []
    for row, (label, outcome) in enumerate(outcomes.items()):
        field = f"reference_feeds.{row}"
        if outcome.status == "invalid":
            inside = (outcome.field or "").removeprefix("feed").strip(".")
            raise InvalidInputError(outcome.message, f"{field}.{inside}".rstrip("."))
        if outcome.batch is None:
            cause = f"feed {label} has no recipe: {outcome.message}"
            raise InvalidInputError(". Note that ".join([cause, *warnings]), field)
        loadings.append(outcome.batch.waste_loading)
    return loadings
