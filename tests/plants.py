"""The starter plant, and variations on it, for tests of the numerical packages."""

from functools import cache

from models import simulation
from models.rebuild import PLANT
from vitrify.chemistry.feed import Feed
from vitrify.engines.formulate import formulate
from vitrify.formulation.heel import Heel
from vitrify.formulation.plant import Plant
from vitrify.formulation.request import Options
from vitrify.formulation.site import ServedModel, Site
from vitrify.uncertainty.property_model import PropertyModel

AP107 = PLANT.reference_feeds[0]
HEEL = Heel(
    composition=dict(zip(simulation.COMPONENTS, simulation.REAL_GLASSES[0].tolist(), strict=True)),
    oxide_mass_kg=150,
    volume_l=200,
    traces={"Tc-99": 1e5},
)


@cache
def starter_models():
    files = {name: simulation.STARTER / f"{name}.safetensors" for name in PLANT.properties}
    return {name: PropertyModel.from_bytes(file.read_bytes()) for name, file in files.items()}


def site_with(models=None, chemical=None, **changes):
    """`chemical` changes every chemical; `changes` replace fields of the plant."""
    plant = PLANT.model_dump() | changes
    plant["chemicals"] = {name: own | (chemical or {}) for name, own in plant["chemicals"].items()}
    served = starter_models() | (models or {})
    return Site(
        Plant.model_validate(plant),
        {name: ServedModel(name, 1, model) for name, model in served.items()},
    )


@cache
def starter():
    return site_with()


@cache
def real_plant():
    """Every part of the mass balance and every kind of process error. The figures are made up."""
    return site_with(
        chemical={"assay_rsd": 0.01},
        volume_rsd=0.02,
        retention={"Cl": 0.55, "F": 0.7, "SO3": 0.85, "Na2O": 0.99, "B2O3": 0.98, "Tc-99": 0.35},
        retention_rsd={"Cl": 0.2, "SO3": 0.08, "Na2O": 0.005, "Tc-99": 0.2},
        traces={"Tc-99": {"unit": "Bq", "maximum_per_kg": 2e6, "rsd": 0.1}},
        rules={
            "alkali": {"weights": {"Na2O": 1, "K2O": 0.66}, "maximum": 0.24, "basis": "batched"}
        },
        carbon_to_nitrogen=0.75,
        dilute_to_mol_per_l={"Na": 5},
        reference_feeds=[changed(feed, traces={"Tc-99": 3e6}) for feed in PLANT.reference_feeds],
    )


def changed(feed, **changes):
    if any(size in changes for size in ("glass_mass_kg", "oxide_mass_kg", "vessel_volume_l")):
        changes = {"volume_l": None} | changes
    return Feed.model_validate(feed.model_dump() | changes)


def feeds(count, seed, **fields):
    return [
        changed(AP107, id=None, composition=composition, **fields)
        for composition in simulation.draw_feeds(count, seed)
    ]


def solve(site, feed, engine="sqp", **options):
    return formulate(site, [feed], Options(engine=engine, **options), 60)[0]


def additions(site, outcome):
    return dict(zip(site.plant.chemicals, outcome.batch.additions_kg, strict=True))
