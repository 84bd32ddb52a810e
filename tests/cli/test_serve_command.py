import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import psutil
import pytest

SERVE = [sys.executable, "-m", "vitrify.cli", "serve", "--port"]


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_printed_line_gets_a_recipe_and_a_stop_leaves_no_process(environment, tmp_path):
    variables = os.environ | environment | {"VITRIFY_DATA_DIR": "it's my $data"}
    with subprocess.Popen(
        [*SERVE, "0"], env=variables, cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as server:
        watchdog = threading.Timer(60, server.terminate)
        watchdog.start()
        try:
            printed = ""
            for line in server.stdout:
                printed += line
                if line.startswith("curl"):
                    break
            pasted = subprocess.run(["sh", "-c", line], cwd="/", capture_output=True, timeout=60)
            workers = psutil.Process(server.pid).children(recursive=True)
        finally:
            watchdog.cancel()
            server.terminate()
    recipe = json.loads(pasted.stdout)
    assert (recipe["feed_id"], recipe["status"]) == ("AP-107", "optimal")
    assert "http://127.0.0.1:" in line
    assert (tmp_path / "it's my $data/admin.key").read_text().strip() not in printed
    assert server.returncode == 0
    assert workers
    assert not any(worker.is_running() for worker in workers)


def test_a_port_in_use_is_explained(environment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*SERVE, str(taken.getsockname()[1])]
        result = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=60
        )
    assert result.returncode == 1
    assert "--port" in result.stderr
    assert "Traceback" not in result.stderr
