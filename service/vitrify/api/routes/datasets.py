"""`/v1/datasets`."""

from typing import Annotated

from fastapi import Form, Response, UploadFile

from vitrify.api.context import Caller, TheService
from vitrify.api.guard import body_limit, guarded_router
from vitrify.api.problems import documented
from vitrify.api.registry import A_FILE, VersionInPath, attachment, created
from vitrify.api.uploads import spooled
from vitrify.spec import Name
from vitrify.store.datasets import Dataset, NewDataset
from vitrify.usecases import datasets as usecase
from vitrify.usecases.mappings import AskedMapping, MappingText

router = guarded_router("datasets")


class DatasetUpload(NewDataset):
    """A table of glasses, and what is known about it."""

    file: UploadFile
    """CSV or xlsx, with a row a glass."""
    mapping: MappingText = ""
    plant: Name | None = None
    """The plant that keeps the mapping, if not the default one."""


@router.post(
    "/datasets",
    status_code=201,
    response_model=Dataset,
    response_description="The stored version",
    responses=documented(400, 409, 413),
)
@body_limit(usecase.MOST_DATASET_BYTES + 100_000)
def add_dataset(
    upload: Annotated[DatasetUpload, Form(media_type="multipart/form-data")],
    service: TheService,
    caller: Caller,
) -> Response:
    """Keep a table for good. Rows known to be simulated are refused under any other origin."""
    new = NewDataset(name=upload.name, origin=upload.origin, source=upload.source)
    mapping = AskedMapping.of(upload.mapping).resolved(service, upload.plant)
    with spooled(upload.file.file) as path:
        dataset = usecase.add_dataset(
            service, new, path, upload.file.filename or "", caller.name, mapping
        )
    return created(dataset, "datasets", dataset.name, dataset.version)


@router.get("/datasets", response_description="Every version, by name")
def list_datasets(service: TheService) -> list[Dataset]:
    """Each with its origin and columns."""
    return usecase.list_datasets(service)


@router.get("/datasets/{name}", response_description="The dataset", responses=documented(404))
def get_dataset(name: Name, service: TheService) -> Dataset:
    """The latest version."""
    return usecase.get_dataset(service, name)


@router.get(
    "/datasets/{name}/versions/{version}",
    response_description="The dataset",
    responses=documented(404),
)
def get_dataset_version(name: Name, version: VersionInPath, service: TheService) -> Dataset:
    """Any version."""
    return usecase.get_dataset(service, name, version)


@router.get(
    "/datasets/{name}/versions/{version}/file",
    response_class=Response,
    response_description="The file",
    responses=A_FILE | documented(404),
)
def download_dataset(name: Name, version: VersionInPath, service: TheService) -> Response:
    """Byte for byte as it was uploaded."""
    dataset, content = usecase.download_dataset(service, name, version)
    return attachment(content, dataset.file_name or name)
