"""A laboratory that measures the simulated truth."""

import numpy as np
import pytest

from models import simulation


@pytest.fixture
def specimens():
    """Analysed glasses with their viscosity, which is `shift` too high in ln units."""
    rng = np.random.default_rng(5)

    def specimens(count, shift=0.0, **fields):
        glasses = simulation.draw_glasses(count, rng)
        values = np.exp(simulation.measure("viscosity", glasses, rng) + shift)
        named = (dict(zip(simulation.COMPONENTS, row, strict=True)) for row in glasses.tolist())
        return [
            {"glass": glass, "values": {"viscosity": value}, **fields}
            for glass, value in zip(named, values.tolist(), strict=True)
        ]

    return specimens


@pytest.fixture
def quiet_client(service):
    """As `own_client`, but no job runs until a test runs it."""
    from fastapi.testclient import TestClient

    from vitrify.api.app import create_app
    from vitrify.usecases.keys import set_up_admin_key

    set_up_admin_key(service)
    headers = {"Authorization": f"Bearer {service.settings.admin_key.get_secret_value()}"}
    return TestClient(create_app(service), headers=headers)


@pytest.fixture
def send(quiet_client):
    def send(*measurements, status=201, **fields):
        body = {"measurements": list(measurements), **fields}
        response = quiet_client.post("/v1/measurements", json=body)
        assert response.status_code == status, response.text
        return response.json()

    return send


@pytest.fixture
def drift(quiet_client):
    def drift(name="viscosity"):
        lines = quiet_client.get("/v1/drift").json()["properties"]
        return next(line for line in lines if line["property"] == name)

    return drift


@pytest.fixture
def change_plant(service):
    """Serves the starter plant with some fields replaced."""
    from vitrify.formulation.plant import Plant
    from vitrify.store import plants

    def change_plant(**fields):
        plant = service.site(service.serving_set_id(None)).plant
        with service.database.write_catalogue() as connection:
            plants.add_version(connection, Plant(**dict(plant) | fields), "test")

    return change_plant
