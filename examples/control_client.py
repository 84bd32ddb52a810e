"""A control system's client, with time-outs and safe retries. It needs only the standard library.

    python3 examples/control_client.py URL BATCH

It reads its key from `VITRIFY_KEY`. It formulates a feed, pretends that too much of it was
transferred, corrects the batch, and verifies it as made. docs/api.md gives the rules.
"""

import http.client
import json
import os
import random
import sys
import time
import urllib.error
import urllib.request
from collections import Counter

RETRIED = (408, 502, 503, 504)  # 502 and 504 come from a proxy, while the service restarts
FEED = {
    "id": "AP-107",
    "unit": "mol/L",
    "volume_l": 1000,
    "composition": {"Na": 5.392, "Al": 0.3381, "K": 0.1015, "SO4": 0.04893, "Cl": 0.07307},
}


class RefusedError(Exception):
    """The same request would be refused again. `kind` is a name such as `no-feasible-recipe`."""

    def __init__(self, problem):
        self.problem, self.kind = problem, problem["type"].rpartition(":")[2]
        super().__init__(f"{self.kind}: {problem['detail']}")


class Client:
    def __init__(self, url, key, timeout_s=45, patience_s=180):
        """`timeout_s` is for one try, and `patience_s` for all the tries of a request."""
        self.url, self.key, self.timeout_s, self.patience_s = url, key, timeout_s, patience_s

    def post(self, path, body, idempotency_key):
        """Raises `RefusedError`, or `TimeoutError` if the service gave no answer in time."""
        headers = {
            "Authorization": f"Bearer {self.key}",
            "Content-Type": "application/json",
            "Idempotency-Key": idempotency_key,
        }
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), headers)
        deadline = time.monotonic() + self.patience_s
        while True:
            wait_s = 1
            try:
                with urllib.request.urlopen(request, timeout=self.timeout_s) as reply:
                    return json.load(reply)
            except urllib.error.HTTPError as reply:
                with reply:
                    if reply.code in RETRIED:
                        cause, wait_s = reply, int(reply.headers.get("Retry-After", wait_s))
                    elif reply.headers.get_content_type() == "application/problem+json":
                        raise RefusedError(json.load(reply)) from None
                    else:
                        raise
            except (OSError, http.client.HTTPException) as error:  # it may have been stored, or not
                cause = error
            if time.monotonic() + wait_s > deadline:
                raise TimeoutError(f"no answer to {idempotency_key}: {cause}")
            time.sleep(wait_s * random.uniform(1, 1.5))  # so that clients do not retry in step


def masses_kg(recipe):
    return Counter({dose["chemical"]: dose["mass_kg"] for dose in recipe["additions"]})


def make_batch(client, batch):
    """Each step has its own key, made from the batch's name, so a second run changes nothing."""
    recipe = client.post("/v1/optimize", {"feed": FEED}, f"{batch}/recipe")
    added_kg, measured_l = masses_kg(recipe), 1060

    correction = client.post(
        f"/v1/formulations/{recipe['id']}/corrections",
        {"volume_l": measured_l, "added_kg": added_kg},
        f"{batch}/correction-1",
    )
    as_made = {
        "formulation_id": correction["id"],
        "feed": FEED | {"volume_l": measured_l},
        "additions_kg": added_kg + masses_kg(correction),
    }
    verdict = client.post("/v1/verify", as_made, f"{batch}/as-made")
    return {
        "formulation_id": recipe["id"],
        "additions_kg": added_kg,
        "further_additions_kg": masses_kg(correction),
        "acceptable": verdict["acceptable"],
        "simulated": verdict["simulated"],
    }


if __name__ == "__main__":
    if len(sys.argv) != 3 or "VITRIFY_KEY" not in os.environ:
        sys.exit(__doc__)
    try:
        made = make_batch(Client(sys.argv[1], os.environ["VITRIFY_KEY"]), sys.argv[2])
    except (RefusedError, TimeoutError) as error:
        sys.exit(str(error))
    print(json.dumps(made, indent=2))
