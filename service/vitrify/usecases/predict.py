"""The properties of given glasses. Nothing is stored."""

from vitrify.formulation.prediction import PredictRequest
from vitrify.usecases import tasks
from vitrify.usecases.service import Service


def predict(service: Service, request: PredictRequest) -> str:
    """`Predictions`, as JSON."""
    return service.run(service.serving_set_id(request.plant), tasks.predict_as_json, request)
