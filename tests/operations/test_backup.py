import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner

from tests.conftest import _database_url
from vitrify.cli import main
from vitrify.formulation.request import OptimizeRequest
from vitrify.settings import Settings
from vitrify.store.database import Database
from vitrify.usecases.formulations import get_formulation, replay_formulation
from vitrify.usecases.optimize import optimize
from vitrify.usecases.service import open_service


def vitrify(settings, *arguments):
    url = settings.database_url
    variables = {
        "VITRIFY_DATA_DIR": str(settings.data_dir),
        "VITRIFY_DATABASE_URL": url.get_secret_value() if url else "",
    }
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables)


@pytest.fixture
def fresh(tmp_path):
    with _database_url() as url:
        yield Settings(data_dir=tmp_path / "fresh ?%", database_url=url)


@pytest.fixture
def formulate(service, feed):
    request = OptimizeRequest(feed=feed, engine="sqp")
    return lambda service=service: optimize(service, request, "live")[0]


@pytest.fixture
def backup(service, settings, tmp_path):
    file = tmp_path / "it's a backup"
    assert vitrify(settings, "backup", file).exit_code == 0
    return file


def test_a_backup_taken_during_writes_restores_and_replays(
    service, settings, fresh, formulate, promote_cautious_models, tmp_path
):
    first, file = formulate(), tmp_path / "backup"
    promote_cautious_models(service)
    with ThreadPoolExecutor(1) as thread:
        backing_up = thread.submit(vitrify, settings, "backup", file)
        while not backing_up.done():
            formulate()
    assert backing_up.result().exit_code == 0, backing_up.result().output
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    assert vitrify(fresh, "restore", file).exit_code == 0
    with open_service(fresh) as restored:
        assert get_formulation(restored, first.id) == first
        assert replay_formulation(restored, first.id).matches
        assert {model.version for model in formulate(restored).models.values()} == {2}


def test_nothing_is_ever_replaced(service, settings, formulate, backup):
    content, later = backup.read_bytes(), formulate()
    assert "exists already" in vitrify(settings, "backup", backup).output
    assert backup.read_bytes() == content
    assert "replaces nothing" in vitrify(settings, "restore", backup).output
    assert get_formulation(service, later.id) == later


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_backup_is_refused_and_leaves_room_for_a_whole_one(fresh, backup, tmp_path, kept):
    content, cut = backup.read_bytes(), tmp_path / "cut"
    cut.write_bytes(content[: int(kept * len(content))])
    refusal = vitrify(fresh, "restore", cut)
    assert (refusal.exit_code, refusal.output[:6]) == (1, "Error:")
    assert vitrify(fresh, "restore", backup).exit_code == 0


def test_a_mistyped_location_gives_no_empty_backup(fresh, tmp_path):
    assert vitrify(fresh, "backup", tmp_path / "backup").exit_code == 1
    assert list(tmp_path.iterdir()) == []


def test_a_live_sqlite_file_is_no_backup(tmp_path):
    with closing(Database(tmp_path / "live.db")) as live:
        with live.write() as connection:
            connection.exec_driver_sql("CREATE TABLE recent (id)")
        result = vitrify(Settings(data_dir=tmp_path / "new"), "restore", tmp_path / "live.db")
    assert "vitrify backup" in result.output
