"""`/v1/feeds/read`."""

from fastapi import Response

from vitrify.api.context import TheService
from vitrify.api.guard import guarded_router
from vitrify.api.problems import documented
from vitrify.usecases import pasted_feeds as usecase

router = guarded_router("formulations")


@router.post(
    "/feeds/read",
    response_model=usecase.ReadFeeds,
    response_description="The feeds",
    responses=documented(400, 409, 413),
)
def read_feeds(pasted: usecase.PastedFeeds, service: TheService) -> Response:
    """Turn JSON or lines of a spreadsheet into feeds. Nothing is solved or stored."""
    found = usecase.read_feeds(service, pasted)
    return Response(found.model_dump_json(exclude_defaults=True), media_type="application/json")
