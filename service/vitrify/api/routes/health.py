"""What orchestrators and Prometheus read. These take no key, and show no feed or recipe."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import choose_encoder

from vitrify.api.context import TheMetrics
from vitrify.api.problems import documented
from vitrify.spec import Spec

router = APIRouter(tags=["operations"])


class Health(Spec):
    """The check passed."""

    status: Literal["ok"] = "ok"
    """A failed check is a 503."""


@router.get("/healthz")
async def check_health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz", responses=documented(503))
def check_readiness(request: Request) -> Health:
    """The database answers, the default plant's models are loaded, and workers and solver work."""
    request.app.state.readiness.require()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request, metrics: TheMetrics) -> Response:
    """Metrics in Prometheus's text format, or as OpenMetrics if `Accept` asks for that."""
    encode, media_type = choose_encoder(request.headers.get("accept", ""))
    return Response(encode(metrics.registry), media_type=media_type)
