"""`/v1/predict`."""

from fastapi import Response

from vitrify.api.context import TheService, reply
from vitrify.api.guard import body_limit, guarded_router
from vitrify.api.problems import documented
from vitrify.formulation.prediction import PredictRequest
from vitrify.usecases import analyses

router = guarded_router("predictions")


@router.post(
    "/predict",
    summary="Predict the properties of glasses",
    response_model=analyses.Predictions,
    response_description="One prediction a glass, in order",
    responses=documented(400, 409, 413),
)
@body_limit(32_000_000)
def predict(request: PredictRequest, service: TheService) -> Response:
    """Each property with its interval, each rule's value, and the limits that the glass breaks."""
    return reply(analyses.predict(service, request))
