"""Requests made up from the OpenAPI document, against a service of the test's own on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bench.common import KEY, running_service

pytestmark = pytest.mark.deploy

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
# A 503 is a documented answer, as when made-up jobs have filled their queue.
CONFIGURATION = """
[checks.not_a_server_error]
expected-statuses = ["2xx", "3xx", "4xx", "503"]
"""


def test_no_500_and_no_reply_outside_the_schema(environment, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with running_service(**environment, VITRIFY_TIME_LIMIT_S="5") as client:
        (tmp_path / "openapi.json").write_bytes(client.get("/openapi.json").content)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            *("run", "openapi.json", "--url", str(client.base_url)),
            *("--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(CHECKS)),
            *("--phases", "examples,fuzzing", "--max-examples", "20", "--seed", "1"),
            *("--no-shrink", "--suppress-health-check", "all", "--request-timeout", "60"),
            *("--exclude-path-regex", "^/v1/keys/."),  # or it might revoke the key that it uses
        ]
        variables = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        assert subprocess.run(command, cwd=tmp_path, env=variables, timeout=900).returncode == 0
