"""A site in its stored form. This file imports no SQL, because workers load it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import orjson

from vitrify.formulation.plant import Plant
from vitrify.formulation.site import ServedModel, Site
from vitrify.learning.alarm_notice import AlarmNotice
from vitrify.uncertainty.property_model import PropertyModel


@dataclass(frozen=True)
class ModelSource:
    name: str
    version: int
    sha256: str
    content: bytes


@dataclass(frozen=True)
class SiteSource:
    """All that a process needs to build a `Site`."""

    plant_name: str
    plant_version: int
    plant_json: str
    models: dict[str, ModelSource]
    """By property."""
    alarms: tuple[AlarmNotice, ...] = ()
    """Those that widened these versions. Each was stored with its version, so they never change."""

    @cached_property
    def sha256(self) -> str:
        """Names the content, so it means the same site in any database and on any machine."""
        models = {key: (m.name, m.version, m.sha256) for key, m in self.models.items()}
        identity = (self.plant_version, self.plant_json, models)
        return hashlib.sha256(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)).hexdigest()

    def build(self) -> Site:
        """Raises `InvalidInputError` if the plant and the models do not fit."""
        plant = Plant.model_validate_json(self.plant_json)
        served = {}
        for name in plant.properties:
            source = self.models[name]
            model = PropertyModel.from_bytes(source.content)
            served[name] = ServedModel(source.name, source.version, model)
        return Site(plant, served)
