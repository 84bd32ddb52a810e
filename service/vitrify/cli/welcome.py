"""What `vitrify serve` prints once it is ready."""

import json
import shlex
from pathlib import Path

from vitrify.usecases.service import Service

_EXAMPLE_FEED = "AP-107"
_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def base_url(host: str, port: int) -> str:
    host = _LOOPBACK_FOR_ANY.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def welcome(service: Service, url: str, key_file: Path | None) -> str:
    """The curl line says where the key is, so that the key itself reaches no log."""
    site = service.site(service.serving_set_id(None))
    lines = [f"Vitrify is ready at {url}, with its API reference at {url}/docs"]
    if site.simulated:
        lines.append(f"The plant {site.plant.name} has models trained on simulated data.")
    if key_file:
        lines.append(f"The admin key is in {key_file}")
        key = f"$(cat {shlex.quote(str(key_file))})"
    else:
        lines.append(
            "Export the admin key as VITRIFY_ADMIN_KEY in the terminal that you call from."
        )
        key = "$VITRIFY_ADMIN_KEY"
    if feeds := site.plant.reference_feeds:
        feed = next((feed for feed in feeds if feed.id == _EXAMPLE_FEED), feeds[0])
        body = json.dumps({"feed": feed.model_dump(exclude_defaults=True)}, separators=(",", ":"))
        lines.append(
            "For a first recipe, paste this into another terminal:\n\n"
            f'curl -sS {shlex.quote(f"{url}/v1/optimize")} -H "Authorization: Bearer {key}"'
            f" -H 'Content-Type: application/json' -d {shlex.quote(body)}\n"
        )
    return "\n".join(lines)
