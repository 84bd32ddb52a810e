"""The loose steps that release 0.1.0 stored become batches, on SQLite and on PostgreSQL.

That release wrote the database in `steps/`. The file beside it names each step, and has its reply.
"""

import json
import lzma
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData, insert, select, text

from tests.stored.replies import as_then
from vitrify.store.database import Database
from vitrify.store.migrate import migrate, upgrade

FOLDER = Path(__file__).with_name("steps")
STORED = json.loads((FOLDER / "0_1_0.json").read_text())
IDS = {name: own["reply"].get("id") for name, own in STORED.items()}


def _copy_to_postgres(file, url):
    with closing(Database(file)) as old, closing(Database(url)) as new:
        tables = MetaData()
        with old.read() as source, new.write() as target:
            upgrade(target, "0007")
            tables.reflect(target, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                if target.execute(select(table)).first():  # what the migrations themselves put in
                    target.execute(table.delete())
                if rows := source.execute(select(table)).mappings().all():
                    target.execute(insert(table), list(map(dict, rows)))
                if rows and "id" in table.c and isinstance(rows[0]["id"], int):
                    sequence = f"pg_get_serial_sequence('{table.name}', 'id')"
                    target.execute(text(f"SELECT setval({sequence}, max(id)) FROM {table.name}"))
        migrate(new, is_asked_for=True)


@pytest.fixture
def settings(settings):
    settings.data_dir.mkdir()
    file = settings.data_dir / "vitrify.db"
    file.write_bytes(lzma.decompress((FOLDER / "0_1_0.db.xz").read_bytes()))
    if settings.database_url:
        _copy_to_postgres(file, settings.database_url.get_secret_value())
        file.unlink()
    return settings


def test_every_reply_is_as_it_was_and_batches_carry_on(own_client):
    for name, own in STORED.items():
        assert as_then(own_client.get(own["path"]).json(), own["reply"]) == own["reply"], name

    def batch(first):
        found = own_client.get(f"/v1/formulations/{IDS[first]}/steps").json()
        names = {own: name for name, own in IDS.items()}
        return found["purpose"], *(
            [names[s["id"]] for s in found[k]] for k in ("steps", "what_ifs")
        )

    assert batch("what-if verification") == (
        "live",
        ["recipe", "correction", "verification"],
        ["what-if correction", "what-if verification"],
    )
    assert batch("planning recipe") == (
        "planning",
        ["planning recipe", "planning verification"],
        [],
    )
    assert batch("second recipe") == ("live", ["second recipe", "command-line verification"], [])

    path = f"/v1/formulations/{IDS['recipe']}/corrections"
    half, whole = (
        STORED[name]["reply"]["request"][field]
        for name, field in (("correction", "added_kg"), ("verification", "additions_kg"))
    )
    assert (
        own_client.post(path, json={"volume_l": 1000, "added_kg": half})
        .json()["field"]
        .startswith("added_kg.")
    )
    reply = own_client.post(path, json={"volume_l": 1000, "added_kg": whole}).json()
    assert reply["request"]["heel"]["oxide_mass_kg"] == 80
    assert sum(reply["still_to_add"]["additions_kg"].values()) < 0.1 * sum(whole.values())
