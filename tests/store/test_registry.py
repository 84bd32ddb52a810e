from dataclasses import replace

import pytest
from sqlalchemy import select

from vitrify.errors import InvalidInputError
from vitrify.store import models, plants, schema

NAME = "demo-law-viscosity"


@pytest.fixture
def first_set(service):
    return service.serving_set_id(None)


def add_copy(service, first_set, **changes):
    model = replace(service.site(first_set).models["viscosity"].model, **changes)
    with service.database.write_catalogue() as connection:
        return models.add_version(connection, NAME, model.to_bytes(), "trainer")


def promote(service, version, by):
    with service.database.write_catalogue() as connection:
        plants.promote(connection, NAME, version, by, "")


def test_a_version_serves_only_when_promoted_and_can_be_rolled_back(service, first_set):
    assert add_copy(service, first_set) == 2
    assert service.serving_set_id(None) == first_set
    promote(service, 2, "promoter")
    served = service.site(service.serving_set_id(None)).models
    assert (served["viscosity"].version, served["conductivity"].version) == (2, 1)
    promote(service, 1, "restorer")
    assert service.serving_set_id(None) == first_set
    with service.database.read() as connection:
        history = select(schema.model_aliases.c.created_by).filter_by(name=NAME).order_by("id")
        assert connection.scalars(history).all() == ["first start", "promoter", "restorer"]


def test_a_model_that_does_not_fit_the_plant_is_not_promoted(service, first_set):
    version = add_copy(service, first_set, unit="poise")
    with pytest.raises(InvalidInputError, match="poise"):
        promote(service, version, "promoter")
    assert service.serving_set_id(None) == first_set


def test_plants_are_versioned_and_one_is_the_default(service, first_set):
    plant = service.site(first_set).plant
    with service.database.write_catalogue() as connection:
        assert plants.add_version(connection, plant.model_copy(update={"name": "b"}), "me") == 1
        assert (
            plants.add_version(connection, plant.model_copy(update={"confidence": 0.95}), "me") == 2
        )
    assert service.site(service.serving_set_id(None)).plant.confidence == 0.95
    assert service.site(first_set).plant.confidence == 0.9
    with service.database.write_catalogue() as connection:
        plants.make_default(connection, "b", "test")
    assert service.site(service.serving_set_id(None)).plant.name == "b"
