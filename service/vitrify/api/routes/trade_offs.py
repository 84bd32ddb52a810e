"""`/v1/trade-offs`."""

from fastapi import Response

from vitrify.analysis.trade_offs import TradeOff, TradeOffRequest
from vitrify.api.context import TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.usecases import analyses

router = guarded_router("formulations")


@router.post(
    "/trade-offs",
    response_model=TradeOff,
    response_description="The front, as checked recipes",
    responses=documented(400, 409, 413),
)
def find_trade_off(request: TradeOffRequest, service: TheService) -> Response:
    """What a higher waste loading costs, in chemicals or in margin."""
    return reply(analyses.trade_off(service, request))
