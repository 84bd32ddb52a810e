"""The order for a long evolutionary search."""

from vitrify.jobs.queue import Order
from vitrify.store import checkpoints
from vitrify.store.jobs import new_id
from vitrify.usecases.searches import JOB_KIND, SearchRequest, first_checkpoint
from vitrify.usecases.service import Service
from vitrify.usecases.steps.heels import with_heel


def search_order(service: Service, request: SearchRequest) -> Order:
    model_set_id = service.serving_set_id(request.plant)
    request = with_heel(service, request, model_set_id)
    job_id, content = new_id(), first_checkpoint(service, request, model_set_id).to_bytes()
    return Order(
        JOB_KIND,
        request,
        total=request.generations,
        id=job_id,
        prepare=lambda connection: checkpoints.replace(connection, job_id, content),
    )
