import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from pydantic import SecretStr
from sqlalchemy import select

from vitrify.errors import InvalidInputError, UnavailableError
from vitrify.formulation.plant import Plant
from vitrify.settings import read_settings
from vitrify.store import schema
from vitrify.store.bundled import bundled_folder
from vitrify.usecases.keys import authenticate, set_up_admin_key
from vitrify.usecases.readiness import Readiness
from vitrify.usecases.service import open_service


def test_the_starter_is_served_as_it_is_shipped(service):
    folder = bundled_folder("models") / "demo-law"
    source = service.source(service.serving_set_id(None))
    shipped = Plant.model_validate(yaml.safe_load((folder / "plant.yaml").read_bytes()))
    served = source.build().plant
    assert served == shipped
    assert list(served.chemicals) == list(shipped.chemicals)
    for name, model in source.models.items():
        content = (folder / f"{name}.safetensors").read_bytes()
        assert (model.content, model.sha256) == (content, hashlib.sha256(content).hexdigest())


def test_instances_that_start_together_set_up_once(settings):
    together = threading.Barrier(3)

    def start(_):
        together.wait()
        with open_service(settings) as service:
            key = set_up_admin_key(service).read_text().strip()
            with service.database.read() as connection:
                versions = connection.scalars(select(schema.model_versions.c.version)).all()
            return key, tuple(versions), service.serving_set_id(None)

    with ThreadPoolExecutor(3) as threads:
        ((_, versions, _),) = set(threads.map(start, range(3)))
    assert versions == (1,) * 5


def test_without_the_starter_the_service_is_not_ready(settings):
    with (
        open_service(settings.model_copy(update={"starter_plant": False})) as service,
        pytest.raises(UnavailableError, match="no default plant"),
    ):
        Readiness(service).require()


def test_the_first_key_is_private_hashed_and_kept(settings):
    with open_service(settings) as service:
        file = set_up_admin_key(service)
        secret = file.read_text().strip()
        assert set_up_admin_key(service).read_text().strip() == secret
        assert file.stat().st_mode & 0o777 == 0o600
        assert authenticate(service, secret).role == "admin"
        assert authenticate(service, secret[:-1]) is None
        with service.database.read() as connection:
            assert secret not in str(connection.execute(select(schema.api_keys)).all())


def test_a_given_key_replaces_the_one_before(settings):
    with open_service(settings) as service:
        old = set_up_admin_key(service).read_text().strip()
    given = settings.model_copy(update={"admin_key": SecretStr("a-long-key-of-my-own")})
    with open_service(given) as service:
        assert set_up_admin_key(service) is None
        assert authenticate(service, "a-long-key-of-my-own")
        assert authenticate(service, old) is None


def test_an_instance_with_no_key_of_its_own_leaves_the_key_alone(settings):
    with open_service(settings) as service:
        file = set_up_admin_key(service)
        secret = file.read_text().strip()
        file.unlink()
        assert set_up_admin_key(service) is None
        assert authenticate(service, secret)


@pytest.mark.parametrize("variable", ["VITRIFY_WORKERS", "VITRIFY_ADMIN_KEY"])
def test_a_bad_setting_is_named_without_its_value(monkeypatch, variable):
    monkeypatch.setenv(variable, "my secret")
    with pytest.raises(InvalidInputError, match=variable) as raised:
        read_settings()
    assert "my secret" not in str(raised.value)
