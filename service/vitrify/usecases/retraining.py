"""A retraining: what it reads, and what it commits. `challenge` does the work between the two."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from vitrify.chemistry.units import same_unit
from vitrify.errors import ConflictError, InvalidInputError
from vitrify.formulation.request import StepRequest
from vitrify.formulation.site import ServedModel
from vitrify.learning.objection import Objection
from vitrify.learning.record import record_of
from vitrify.learning.replay import FeedReplay
from vitrify.learning.retraining import RetrainingNote
from vitrify.learning.training import TrainingSettings
from vitrify.spec import Name, Spec
from vitrify.store import datasets, drift, measurements, models, outcomes, plants
from vitrify.store.database import Connection
from vitrify.store.measurements import Measurement
from vitrify.store.models import DatasetLink
from vitrify.store.parsed_table import ParsedTable
from vitrify.uncertainty.temperature import temperatures_differ
from vitrify.usecases.challenge import ID_COLUMN, SNAPSHOT_SOURCE, Brief, Challenger
from vitrify.usecases.datasets import simulated_tables
from vitrify.usecases.service import Service
from vitrify.usecases.training import StoredRows

RETRAINING = "retraining"
_FEEDS_REPLAYED = 50


class Retraining(Spec):
    """A challenger to train."""

    property: Name
    """The property whose model is retrained."""
    plant: Name | None = None
    """Left out, the default plant."""
    settings: TrainingSettings | None = None
    """Left out, the champion's."""
    include_simulated: bool = False
    """Train on simulated measurements although the champion is not simulated."""


class RetrainingResult(RetrainingNote):
    """The `result` of the job."""

    model: str
    version: int
    """The challenger."""
    datasets: list[DatasetLink]
    """What it was trained on, the snapshot of the measurements included."""
    left_out: dict[str, int]
    """How many measurements were not trained on, by the reason."""
    replay: FeedReplay | None
    """Null if the challenger does not fit the plant."""
    objections: list[Objection]
    """What the gate said."""
    promoted: bool
    """Only where the plants opt in to automatic promotion."""


class Start(NamedTuple):
    brief: Brief
    model_set_ids: list[int]
    may_promote: bool


def checked(service: Service, request: Retraining) -> tuple[Retraining, str]:
    """`request` with its plant filled in, and the name of the model."""
    plant, champion = _champion(service, request, service.serving_set_id(request.plant))
    _settings(request, champion).method()
    return request.model_copy(update={"plant": plant}), champion.name


def note_request(connection: Connection, job_id: str, model: str) -> None:
    """New measurements are counted from here, towards the next automatic retraining."""
    drift.add_retraining(connection, job_id, model, measurements.last_number(connection))


def start(service: Service, request: Retraining) -> Start:
    set_id = service.serving_set_id(request.plant)
    plant, champion = _champion(service, request, set_id)
    with service.database.read() as connection:
        set_ids = plants.sets_using(connection, champion.name)
        links = models.datasets_of(connection, champion.name, champion.version)
        used = [datasets.describe(connection, link.name, link.version) for link in links]
        parsed = [datasets.parsed_of(connection, dataset) for dataset in used]
        standing = measurements.standing(connection, champion.name)
        requests = _recent_requests(connection, plant)
    policies = {it.plant.name: it.plant.learning for it in map(service.site, set_ids)}
    planning = {name for name, policy in policies.items() if policy.train_on_planned}
    celsius = champion.model.celsius
    if celsius is None:
        celsius = service.site(set_id).plant.properties[request.property].celsius
    reasons = [_why_left_out(it, request, champion, planning, celsius) for it in standing]
    rows = [it for it, reason in zip(standing, reasons, strict=True) if not reason]
    tables = list(zip(used, parsed, strict=True))
    base = [(dataset, table) for dataset, table in tables if dataset.source != SNAPSHOT_SOURCE]
    brief = Brief(
        property=request.property,
        site=service.source(set_id),
        sites=[service.source(it) for it in set_ids],
        settings=_settings(request, champion),
        base=StoredRows([it for it, _ in base], [it for _, it in base], simulated_tables(service)),
        earlier_snapshots=[table for dataset, table in tables if dataset.source == SNAPSHOT_SOURCE],
        measurements=sorted(rows, key=lambda it: (it.measured_at, it.first_number)),
        requests=requests,
        left_out=dict(Counter(filter(None, reasons))),
        has_new_settings=request.settings is not None,
        workers=service.settings.workers,
    )
    may_promote = set_id in set_ids and all(it.promote_automatically for it in policies.values())
    return Start(brief, set_ids, may_promote)


def keep(connection: Connection, begun: Start, made: Challenger, by: str) -> RetrainingResult:
    """The snapshots, the version and any promotion, in the caller's `write_catalogue`."""
    name = begun.brief.site.models[begun.brief.property].name
    snapshots = [datasets.add_version(connection, new, file, by) for new, file in made.snapshots]
    version = models.add_version(connection, name, made.content, by, [*made.base, *snapshots])
    # The gate's word holds only for the plants and champion that it was asked about.
    is_current = plants.sets_using(connection, name) == begun.model_set_ids
    objections = made.objections + withdrawn_objections(connection, name, version)
    promoted = begun.may_promote and is_current and not objections
    if promoted:
        plants.promote(connection, name, version, by, "retrained, and passed by the gate")
    return RetrainingResult(
        **dict(made.note),
        model=name,
        version=version,
        datasets=models.datasets_of(connection, name, version),
        left_out=begun.brief.left_out,
        replay=made.replay,
        objections=objections,
        promoted=promoted,
    )


def withdrawn_objections(connection: Connection, model: str, version: int) -> list[Objection]:
    """Against a version that was trained on measurements which are no longer accepted."""
    links = models.datasets_of(connection, model, version)
    used = (datasets.describe(connection, link.name, link.version) for link in links)
    snapshots = (datasets.parsed_of(connection, it) for it in used if it.source == SNAPSHOT_SOURCE)
    ids = [key for it in snapshots for key in ParsedTable.from_bytes(it).texts(ID_COLUMN)]
    count = sum(it.status != "accepted" for it in measurements.find(connection, ids).values())
    detail = f"{count} of the measurements that it was trained on have been rejected or corrected"
    return [Objection(check="comparison", detail=detail)] if count else []


def _champion(service: Service, request: Retraining, set_id: int) -> tuple[str, ServedModel]:
    site = service.site(set_id)
    if request.property not in site.models:
        cause = f"plant {site.plant.name} has only {', '.join(site.models)}"
        raise InvalidInputError(cause, "property")
    return site.plant.name, site.models[request.property]


def _settings(request: Retraining, champion: ServedModel) -> TrainingSettings:
    record = record_of(champion.model)
    if request.settings:
        return request.settings
    if record.rows and "surrogate" in record.settings:
        with suppress(ValidationError):
            return TrainingSettings.model_validate(record.settings)
    raise ConflictError(f"{champion.name} was not trained here: give `settings` to retrain it")


def _why_left_out(
    it: Measurement,
    request: Retraining,
    champion: ServedModel,
    planning: set[str],
    celsius: float | None,
) -> str | None:
    model = champion.model
    has_no_logarithm = model.scale == "log" and it.value <= 0
    reasons = {
        "held": it.status == "held",
        "planned": it.composition == "planned" and it.plant not in planning,
        "simulated": it.simulated and model.origin != "simulated" and not request.include_simulated,
        "other_unit": not same_unit(it.unit, model.unit) or has_no_logarithm,
        "other_temperature": temperatures_differ(it.celsius, celsius),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _recent_requests(connection: Connection, plant: str) -> list[StepRequest]:
    page = outcomes.page(connection, outcomes.Search(plant=plant, limit=_FEEDS_REPLAYED))
    solved = (line for line in page.formulations if line.status in ("optimal", "infeasible"))
    return [outcomes.get(connection, line.id).request for line in solved]
