import pytest

from tests.steps.users import Users


@pytest.fixture(scope="session")
def users(new_service):
    with new_service() as (service, client):
        yield Users(service, client)
