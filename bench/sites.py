"""Sites and their problems. Peers import this too, so it loads nothing that they would not need."""

from vitrify.formulation.demands import Demands
from vitrify.formulation.plant import Plant
from vitrify.formulation.posing import pose
from vitrify.formulation.request import Options
from vitrify.formulation.site import ServedModel, Site
from vitrify.formulation.vessel import Vessel
from vitrify.uncertainty.property_model import PropertyModel


def site_in(folder, plant=None):
    """From a model file for each property, and from plant.json unless a `plant` is given."""
    plant = plant or Plant.model_validate_json((folder / "plant.json").read_bytes())
    files = {name: (folder / f"{name}.safetensors").read_bytes() for name in plant.properties}
    return Site(
        plant,
        {
            name: ServedModel(name, 1, PropertyModel.from_bytes(file))
            for name, file in files.items()
        },
    )


def posed(site, feeds, options=None):
    """The problem, its charge and its demands."""
    vessel = Vessel.of(site, options or Options())
    charge = vessel.charge(feeds, [vessel.read(feed) for feed in feeds])
    demands = Demands.of(site, options or Options())
    return pose(site, charge, demands), charge, demands
