import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from click.testing import CliRunner
from sqlalchemy import exc, text

from vitrify.cli.group import main
from vitrify.errors import ConflictError
from vitrify.settings import Settings
from vitrify.store import plants
from vitrify.usecases import keys
from vitrify.usecases.service import open_service


def changes(client, **filters):
    entries = client.get("/v1/audit", params=filters).json()["entries"]
    return [(it["created_by"], it["action"], it["name"]) for it in reversed(entries)]


def test_a_secret_is_shown_once_and_a_name_used_once(own_client, key_for):
    key = key_for("read_only", "wall")
    me = own_client.get("/v1/keys/me", headers=key).json()
    assert (me["name"], me["role"]) == ("wall", "read_only")
    shown = own_client.get("/v1/keys").text + own_client.get("/v1/audit").text
    assert "wall" in shown
    assert key["Authorization"].split()[1] not in shown
    own_client.post("/v1/keys/wall/revoke")
    for name in ("wall", "Admin"):
        assert own_client.post("/v1/keys", json={"name": name, "role": "admin"}).status_code == 409


def test_the_command_line_changes_keys_under_a_running_instance(own_client, environment):
    def run(*words):
        result = CliRunner().invoke(main, words, env=environment)
        assert result.exit_code == 0, result.output
        return result.stdout

    secret = run("keys", "create", "dcs", "--role", "control_system").strip()
    key = {"Authorization": f"Bearer {secret}"}
    run("keys", "simulated", "dcs", "allow")
    assert own_client.get("/v1/keys/me", headers=key).json()["allow_simulated"]
    run("keys", "revoke", "dcs")
    assert own_client.get("/v1/keys/me", headers=key).status_code == 401
    assert "control_system" in run("keys", "list")
    entries = json.loads(run("audit", "--name", "dcs", "--json"))
    assert [it["action"] for it in entries] == ["revoke", "change", "create"]
    assert all("command line" in it["created_by"] for it in entries)
    assert "make_default" in run("audit")


def test_racing_revocations_leave_one_admin(own_client, service, key_for):
    names = ["admin", "b", "c", "d"]
    for name in names[1:]:
        key_for("admin", name)

    def revoke(name):
        with suppress(ConflictError):
            keys.revoke_key(service, name, "test")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(revoke, names))
    assert sum(key.revoked_at is None for key in keys.list_keys(service)) == 1


def test_a_restart_does_not_revive_a_revoked_admin_key(own_client, service, key_for):
    assert own_client.post("/v1/keys/admin/revoke").status_code == 409
    key_for("admin", "other")
    assert own_client.post("/v1/keys/admin/revoke").status_code == 200
    keys.set_up_admin_key(service)
    assert own_client.get("/v1/keys/me").status_code == 401
    renewed = Settings(**dict(service.settings) | {"admin_key": "a-new-key-for-tests"})
    with open_service(renewed) as restarted:
        keys.set_up_admin_key(restarted)
    assert keys.authenticate(service, "a-new-key-for-tests").role == "admin"


def test_each_change_is_recorded_once(own_client, service, promote_cautious_models):
    plant = own_client.get("/v1/plants/demo-law").json()["definition"]
    own_client.post("/v1/plants", json=plant | {"name": "b"})
    for _ in range(2):
        own_client.post("/v1/plants/b/default")
        own_client.post("/v1/plants/demo-law/retire")
    assert changes(own_client, kind="plant") == [
        ("first start", "create", "demo-law"),
        ("first start", "make_default", "demo-law"),
        ("admin", "create", "b"),
        ("admin", "make_default", "b"),
        ("admin", "retire", "demo-law"),
    ]
    promote_cautious_models(service)
    model = plant["properties"]["viscosity"]["model"]
    path, headers = f"/v1/models/{model}/rollback", {"X-Request-ID": "shift-7"}
    own_client.post(path, json={"reason": "too wide"}, headers=headers)
    assert changes(own_client, name=model)[2:] == [
        ("test", "create", model),
        ("test", "promote", model),
        ("admin", "roll_back", model),
    ]
    page = own_client.get("/v1/audit?limit=1").json()
    (last,) = page["entries"]
    assert last["details"] == {"version": 1, "reason": "too wide", "plants": ["b"]}
    assert last["request_id"] == "shift-7"
    assert changes(own_client, cursor=page["next_cursor"]) == changes(own_client)[:-1]


def test_an_entry_falls_with_its_change_and_cannot_be_altered(own_client, service):
    before, plant = changes(own_client), service.site(service.serving_set_id(None)).plant
    with pytest.raises(ZeroDivisionError), service.database.write_catalogue() as connection:
        plants.add_version(connection, plant, "test")
        raise ZeroDivisionError
    for statement in ("DELETE FROM audit_entries", "UPDATE audit_entries SET name = 'x'"):
        with (
            pytest.raises(exc.IntegrityError, match="append-only"),
            service.database.write() as connection,
        ):
            connection.execute(text(statement))
    assert changes(own_client) == before
