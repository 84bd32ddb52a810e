"""Fixtures for every package's tests.

With VITRIFY_TEST_POSTGRES_URL set, each database is a new one on that server; otherwise SQLite.
Imports are inside the fixtures, so that a package's own tests load only what they need.
"""

import os
import uuid
from contextlib import contextmanager

import pytest

for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")
# A developer's own settings must never point a test at real data.
for _variable in list(os.environ):
    if _variable.upper().startswith("VITRIFY_") and not _variable.startswith("VITRIFY_TEST_"):
        del os.environ[_variable]

ADMIN_KEY = "a-key-for-tests-only"


@contextmanager
def _database_url():
    server = os.environ.get("VITRIFY_TEST_POSTGRES_URL")
    if not server:
        yield None
        return
    import psycopg
    from sqlalchemy import make_url

    url, name = make_url(server).set(drivername="postgresql"), f"vitrify_{uuid.uuid4().hex}"
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def _client(service):
    from fastapi.testclient import TestClient

    from vitrify.api.app import create_app
    from vitrify.usecases.keys import set_up_admin_key

    set_up_admin_key(service)
    headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
    with TestClient(create_app(service), headers=headers) as client:
        yield client


@pytest.fixture
def settings(tmp_path):
    """An installation that has never started."""
    from vitrify.settings import Settings

    with _database_url() as url:
        yield Settings(data_dir=tmp_path / "data", database_url=url, workers=1)


@pytest.fixture
def environment(settings):
    """The same installation, as variables for the command line."""
    url = settings.database_url
    return {
        "VITRIFY_DATA_DIR": str(settings.data_dir),
        "VITRIFY_DATABASE_URL": url.get_secret_value() if url else "",
        "VITRIFY_WORKERS": "1",
    }


@pytest.fixture
def service(settings):
    """A test's own service with the starter plant. It solves in the test's process."""
    from vitrify.settings import Settings
    from vitrify.usecases.service import open_service

    with open_service(Settings(**dict(settings) | {"admin_key": ADMIN_KEY})) as service:
        yield service


@pytest.fixture
def own_client(service):
    """An admin's client of `service`, for tests that change or break something."""
    with _client(service) as client:
        yield client


@pytest.fixture(scope="session")
def new_service(tmp_path_factory):
    """Opens a service and an admin's client of it, for a fixture that outlasts one test."""
    from vitrify.settings import Settings
    from vitrify.usecases.service import open_service

    @contextmanager
    def opened():
        with _database_url() as url:
            folder = tmp_path_factory.mktemp("service")
            settings = Settings(data_dir=folder, database_url=url, admin_key=ADMIN_KEY, workers=1)
            with open_service(settings) as service, _client(service) as client:
                yield service, client

    return opened


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """An admin's client of one service with a real worker, shared by all: leave its plant alone."""
    from vitrify.settings import Settings
    from vitrify.usecases.service import open_service

    with _database_url() as url:
        folder = tmp_path_factory.mktemp("shared")
        settings = Settings(data_dir=folder, database_url=url, admin_key=ADMIN_KEY, workers=1)
        with open_service(settings) as service, service.workers(), _client(service) as client:
            yield client


@pytest.fixture
def feed():
    """The main analytes of Hanford tank AP-107, under an id that no other test uses."""
    return {
        "id": uuid.uuid4().hex,
        "unit": "mol/L",
        "volume_l": 1000,
        "composition": {"Na": 5.392, "Al": 0.3381, "K": 0.1015, "SO4": 0.04893, "Cl": 0.07307},
    }


@pytest.fixture
def promote_cautious_models():
    """Promotes, for every property of a service's default plant, a version with wider intervals."""
    from dataclasses import replace

    import numpy as np

    from vitrify.store import models, plants
    from vitrify.uncertainty.predictor import ConformalMultiplier

    def promote(service):
        site = service.site(service.serving_set_id(None))
        with service.database.write_catalogue() as connection:
            for served in site.models.values():
                predictor = served.model.predictor
                wider = ConformalMultiplier(np.full(200, 1.5 * predictor.multiplier.at(0.9)))
                model = replace(served.model, predictor=replace(predictor, multiplier=wider))
                version = models.add_version(connection, served.name, model.to_bytes(), "test")
                plants.promote(connection, served.name, version, "test", "wider intervals")

    return promote
