import pytest


@pytest.fixture
def key_for(own_client):
    """Makes a key, and gives the header that carries it."""

    def make(role, name=None, **more):
        made = own_client.post("/v1/keys", json={"name": name or f"a-{role}", "role": role, **more})
        assert made.status_code == 201, made.text
        return {"Authorization": f"Bearer {made.json()['secret']}"}

    return make
