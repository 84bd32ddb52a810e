"""A PostgreSQL server of a benchmark's own, on loopback, that it may restart and freeze."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PROGRAMS = max(
    Path("/usr/lib/postgresql").glob("*/bin"),
    key=lambda path: float(path.parent.name),
    default=None,
)


class OwnPostgres:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._folder, password = Path(folder), secrets.token_hex()
        self._user = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        self.url = f"postgresql://vitrify:{password}@127.0.0.1:{self._port}/postgres"
        (self._folder / "password").write_text(password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, "postgres")
        access = ("--username=vitrify", "--pwfile=password", "--auth=scram-sha-256")
        self._run("initdb", *access, "--encoding=UTF8", "--locale=C", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._run("pg_ctl", "start", "--log=log", "--wait", f"--options={options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    @contextmanager
    def frozen(self):
        master = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        master.suspend()
        processes = [master, *master.children()]
        try:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def _run(self, program, *arguments):
        command = [PROGRAMS / program, "--pgdata=data", *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "cwd": self._folder}
        subprocess.run(command, check=True, timeout=120, **quiet, **self._user)


@contextmanager
def own_postgres():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # TMPDIR may be closed to its user
        server = OwnPostgres(folder)
        server.start()
        try:
            yield server
        finally:
            with suppress(subprocess.CalledProcessError):
                server.crash()
