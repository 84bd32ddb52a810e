"""`/v1/plants`."""

from typing import Annotated, Literal

from fastapi import Depends, Request, Response

from vitrify.api.context import Caller, TheService, reply
from vitrify.api.guard import guarded_router
from vitrify.api.openapi import BINARY
from vitrify.api.problems import documented
from vitrify.api.registry import VersionInPath, created
from vitrify.spec import Name
from vitrify.store.plants import PlantSummary, PlantVersion
from vitrify.usecases import plants as usecase
from vitrify.usecases.plant_files import plant_as_yaml, read_plant

router = guarded_router("plants")

_YAML = "application/yaml"
_PLANT = {"schema": {"$ref": "#/components/schemas/Plant"}}
_FILE = {"schema": BINARY}
_SHOWN: dict[int | str, dict[str, object]] = {200: {"content": {_YAML: _PLANT}}, **documented(404)}
Format = Literal["json", "yaml"]


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post(
    "/plants",
    status_code=201,
    response_model=usecase.CreatedPlant,
    response_description="The plant, which now serves",
    responses=documented(400, 413),
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": _PLANT, _YAML: _FILE}}
    },
)
def create_plant(
    body: Annotated[bytes, Depends(_body)], service: TheService, caller: Caller
) -> Response:
    """The next version of a plant, in YAML or JSON. Its reference feeds must solve."""
    result = usecase.create_plant(service, read_plant(body), caller.name)
    return created(result, "plants", result.plant.name, result.plant.version)


@router.get("/plants", response_description="By name")
def list_plants(service: TheService) -> list[PlantSummary]:
    """Each plant with the model versions that serve it. Retired ones too."""
    return usecase.list_plants(service)


@router.get(
    "/plants/{name}",
    response_model=PlantVersion,
    response_description="The plant",
    responses=_SHOWN,
)
def get_plant(name: Name, service: TheService, format: Format = "json") -> Response:
    """The latest version. As `yaml`, its definition alone, to edit and send back."""
    return _shown(usecase.get_plant(service, name), format)


@router.get(
    "/plants/{name}/versions/{version}",
    response_model=PlantVersion,
    response_description="The plant",
    responses=_SHOWN,
)
def get_plant_version(
    name: Name, version: VersionInPath, service: TheService, format: Format = "json"
) -> Response:
    """Any version."""
    return _shown(usecase.get_plant(service, name, version), format)


@router.post(
    "/plants/{name}/default", response_description="The plant", responses=documented(404, 409)
)
def make_default_plant(name: Name, service: TheService, caller: Caller) -> PlantSummary:
    """Let this plant serve the requests that name none."""
    return usecase.make_default(service, name, caller.name)


@router.post(
    "/plants/{name}/retire", response_description="The plant", responses=documented(404, 409)
)
def retire_plant(name: Name, service: TheService, caller: Caller) -> PlantSummary:
    """Take a plant out of service. Its outcomes stay, and a new version brings it back."""
    return usecase.retire(service, name, caller.name)


def _shown(plant: PlantVersion, format: Format) -> Response:
    if format == "yaml":
        return Response(plant_as_yaml(plant.definition), media_type=_YAML)
    return reply(plant)
