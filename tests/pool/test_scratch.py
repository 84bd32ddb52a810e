import subprocess
import sys

from vitrify.pool.scratch import clear_abandoned, scratch_folder
from vitrify.usecases.service import open_service

KILLED_AT_WORK = """
import os
from vitrify.pool.scratch import scratch_folder
with scratch_folder("job") as folder:
    (folder / "progress").touch()
    os.kill(os.getpid(), 9)
"""


def test_the_next_start_clears_what_a_kill_left(temp_root, settings, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temp_root))
    subprocess.run([sys.executable, "-c", KILLED_AT_WORK])
    assert len(list(temp_root.glob("vitrify-job-*/progress"))) == 1
    with open_service(settings.model_copy(update={"starter_plant": False})):
        assert list(temp_root.iterdir()) == []


def test_folders_in_use_and_a_users_own_are_spared(temp_root):
    (data := temp_root / "vitrify-data").mkdir()
    (data / "vitrify.db").touch()
    (temp_root / "vitrify-link.scratch").symlink_to(data)
    with scratch_folder("job") as folder:
        clear_abandoned()
        assert folder.is_dir()
    assert not folder.exists()
    assert (data / "vitrify.db").exists()
