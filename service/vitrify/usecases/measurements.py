"""Storing, reviewing and correcting measurements. Each change and its alarms commit together."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from pydantic import Field

from vitrify.errors import ConflictError, InvalidInputError, NotFoundError
from vitrify.formulation.plant import Text
from vitrify.formulation.site import Site
from vitrify.learning.record import target_of
from vitrify.learning.specimen import MOST_VALUES, Reading, Specimens
from vitrify.spec import Name, Spec
from vitrify.store import measurements as store
from vitrify.store.measurements import Decision, Measurement, MeasurementPage, Review
from vitrify.store.schema import now
from vitrify.tables.headings import key_of, split_heading
from vitrify.tables.mapping import FileMapping
from vitrify.tables.measurements import read_measurement_table
from vitrify.tables.source import AS_IT_IS, Source
from vitrify.usecases.aside import aside
from vitrify.usecases.documents import validate
from vitrify.usecases.lifting import Change
from vitrify.usecases.measurement_intake import IS_THE_PREDICTION, id_from, prepare, value_fields
from vitrify.usecases.service import Service
from vitrify.usecases.watching import Consequences, watch, watch_again

MOST_FILE_BYTES = 16_000_000
_SMALL_FILE_BYTES = 100_000

Reason = Annotated[Text, Field(min_length=1)]


class Receipt(Consequences):
    """What a request left in the store, and what followed from it."""

    measurements: list[Measurement]
    """One for each value, in the order sent."""
    repeated: int = 0
    """How many of them had been sent before, and changed nothing."""
    notes: tuple[str, ...] = ()
    """What was ignored or assumed in a file."""


class FileOptions(Spec):
    """What holds for a whole file."""

    plant: Name | None = None
    """Left out, the default plant."""
    source: Annotated[Text, Field(min_length=1, max_length=200)] | None = None
    """For the rows that name none."""
    simulated: bool = False
    """Mark every row as simulated."""


class Ruling(Spec):
    """A decision on held measurements. Accepted ones can be rejected too, and the reverse."""

    ids: list[Name] = Field(min_length=1, max_length=MOST_VALUES)
    """The measurements."""
    decision: Decision
    """A rejected one is kept, but is neither trained on nor counted towards drift."""
    reason: Reason
    """Why, for the record."""


class Amendment(Reading):
    """The right value of a measurement. For a wrong glass, reject it and send it anew."""

    reason: Reason
    """Why, for the record."""


def add_measurements(service: Service, request: Specimens, by: str) -> Receipt:
    sent = prepare(service, request, by)
    with service.database.write_catalogue() as connection:
        known, new = store.find(connection, [it.id for it in sent]), []
        number = store.last_number(connection)
        for it in sorted(sent, key=lambda it: it.measured_at):
            if it.id not in known:
                number += 1
                known[it.id] = it.model_copy(update={"number": number, "first_number": number})
                new.append(known[it.id])
            elif known[it.id].simulated != it.simulated:
                kind = "real" if it.simulated else "simulated"
                raise ConflictError(f"this {it.property} was sent before as {kind} ({it.id})")
        store.add(connection, new)
        followed = watch(connection, new)
    service.jobs_changed.set()
    stored, repeated = [known[it.id] for it in sent], len(sent) - len(new)
    return Receipt(measurements=stored, repeated=repeated, **dict(followed))


def add_file(
    service: Service,
    path: Path,
    name: str | None,
    options: FileOptions,
    by: str,
    mapping: FileMapping = AS_IT_IS,
) -> Receipt:
    site = service.site(service.serving_set_id(options.plant))
    plant, headings = site.plant, property_headings(site)
    with aside(service, is_light=path.stat().st_size < _SMALL_FILE_BYTES) as call:
        source = Source(path, name, mapping)
        rows, _, notes = call(read_measurement_table, source, tuple(headings), MOST_VALUES)
    for line, document in rows.items():
        sent = document["values"]
        assert isinstance(sent, dict)
        document["values"] = values = {headings[heading]: value for heading, value in sent.items()}
        if len(values) < len(sent):
            raise InvalidInputError(f"line {line}: one property has two columns", "file")
    marked = {"simulated": True} if options.simulated else {}
    documents = [{"source": options.source} | row | marked for row in rows.values()]
    try:
        request = validate(Specimens, {"measurements": documents, "plant": plant.name})
        return add_measurements(service, request, by).model_copy(update={"notes": notes})
    except InvalidInputError as error:
        match (error.field or "").split(".", 2):
            case ["measurements", row, *rest]:
                where = [f"line {list(rows)[int(row)]}", *(x.removeprefix("values.") for x in rest)]
                raise type(error)(": ".join([*where, error.cause]), "file") from None
        raise


def review(service: Service, ruling: Ruling, by: str) -> Receipt:
    status: store.Status = "accepted" if ruling.decision == "accept" else "rejected"
    entry = Review(decision=ruling.decision, reason=ruling.reason, created_at=now(), created_by=by)
    with service.database.write_catalogue() as connection:
        found = store.find(connection, ruling.ids)
        _require_reviewable(ruling, found)
        changed = [it for it in found.values() if it.status != status]
        for it in changed:
            store.add_review(connection, it.number, entry, status)
        # A repeat is judged too: release 0.1.0 kept alarms whose evidence had been rejected.
        followed = watch_again(connection, list(found.values()), Change(by, ruling.reason))
        found = store.find(connection, ruling.ids)
    service.jobs_changed.set()
    stored, repeated = [found[key] for key in ruling.ids], len(ruling.ids) - len(changed)
    return Receipt(measurements=stored, repeated=repeated, **dict(followed))


def correct(service: Service, measurement_id: str, amendment: Amendment, by: str) -> Receipt:
    """The old one is kept. The new one is set against the same interval."""
    with service.database.write_catalogue() as connection:
        old = store.get(connection, measurement_id)
        own = value_fields(amendment, old.unit, old.celsius, old.expected, "value")
        new_id = id_from(old.id, f"{own['value']:.10g}")
        if is_repeat := old.superseded_by == new_id:
            new = store.get(connection, new_id)
        else:
            _require_current(old)
            new = old.model_copy(
                update=own
                | {"id": new_id, "number": store.last_number(connection) + 1, "reviews": []}
                | {"supersedes": old.id, "correction_reason": amendment.reason}
                | {"created_at": now(), "created_by": by}
            )
            store.supersede(connection, old, new)
        followed = watch_again(connection, [new], Change(by, amendment.reason))
    service.jobs_changed.set()
    return Receipt(measurements=[new], repeated=int(is_repeat), **dict(followed))


def get_measurement(service: Service, measurement_id: str) -> Measurement:
    with service.database.read() as connection:
        return store.get(connection, measurement_id)


def list_measurements(service: Service, search: store.Search) -> MeasurementPage:
    with service.database.read() as connection:
        return store.page(connection, search)


def property_headings(site: Site) -> dict[str, str]:
    """The property that each heading means: its own name, or its model's training column."""
    columns = {
        name: split_heading(target_of(served.model) or name)[0]
        for name, served in site.models.items()
    }
    meanings = Counter(
        key for name, column in columns.items() for key in {key_of(name), key_of(column)}
    )
    unambiguous = {
        column: name
        for name, column in columns.items()
        if meanings[key_of(column)] == 1 and key_of(column) != key_of(name)
    }
    return {name: name for name in columns} | unambiguous


def _require_reviewable(ruling: Ruling, found: dict[str, Measurement]) -> None:
    for key in ruling.ids:
        if key not in found:
            raise NotFoundError(f"no measurement has the id {key}")
        _require_current(found[key])
        if ruling.decision == "accept" and found[key].held_because == IS_THE_PREDICTION:
            raise ConflictError(f"{key} cannot be accepted: {IS_THE_PREDICTION}")


def _require_current(measurement: Measurement) -> None:
    if measurement.superseded_by:
        raise ConflictError(f"{measurement.id} is superseded by {measurement.superseded_by}")
