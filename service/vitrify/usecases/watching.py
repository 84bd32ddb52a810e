"""What follows from measurements: drift, wider intervals, and retraining.

All of it happens in the caller's `write_catalogue`, which instances enter one at a time.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from vitrify.formulation.plant import Plant
from vitrify.learning.drift import Watch, alarm_threshold
from vitrify.learning.recalibration import widened, widening_of
from vitrify.store import aliases, datasets, drift, jobs, measurements, models, plants
from vitrify.store.database import Connection
from vitrify.store.drift import Alarm
from vitrify.store.measurements import Measurement
from vitrify.store.schema import now
from vitrify.uncertainty.property_model import PropertyModel

AUTHOR = "drift watch"
_IN_WORDS = {
    "too_high": "measurements lay above the predictions",
    "too_low": "measurements lay below the predictions",
    "under_coverage": "too many measurements lay outside them",
}


def watch(
    connection: Connection, changed: Sequence[Measurement], *, recount: bool = False
) -> tuple[list[Alarm], list[str]]:
    """The alarms raised and the jobs started. `recount` is for a change to earlier measurements."""
    by_version = defaultdict(list)
    for it in changed:
        by_version[it.model, it.model_version].append(it)
    names = {it.plant for it in changed}
    today = {name: plants.get_version(connection, name, None).definition for name in names}
    raised = (
        _follow(connection, own, today[own[-1].plant], recount) for own in by_version.values()
    )
    alarms = [alarm for alarm in raised if alarm]
    latest = {it.model: it for it in changed}.values()
    started = (_retrain_if_due(connection, it, today[it.plant], alarms) for it in latest)
    return alarms, [job_id for job_id in started if job_id]


def _counted(found: Iterable[Measurement]) -> list[Measurement]:
    """Held ones count: a run of far outliers is just what a large shift looks like."""
    counted = (it for it in found if it.watched and not it.expected.is_repeated_by(it.value))
    return sorted(counted, key=lambda it: it.first_number)


def _follow(
    connection: Connection, changed: list[Measurement], plant: Plant, recount: bool
) -> Alarm | None:
    """For measurements that were set against one model version."""
    last = changed[-1]
    name, version = last.model, last.model_version
    history = drift.alarms(connection, model=name)
    tested_after = max((it.last_number for it in history if it.version == version), default=0)
    is_widened = any(it.widened_version == version for it in history)
    may_alarm = not tested_after or aliases.champion(connection, name) == version
    threshold = alarm_threshold(plant.learning.false_alarm_rate, len(plant.properties))

    stored = drift.watches(connection, model=name, version=version).get((name, version))
    state = stored if stored and not recount else Watch()
    found = None
    for it in _counted(measurements.standing(connection, name, version) if recount else changed):
        seen = it.observation()
        state.tally(seen)
        if it.first_number > tested_after and not found:
            state.test(seen, is_widened=is_widened)
            if may_alarm and state.evidence >= threshold:
                found = (*state.finding(), it.number)
                state.restart_test()
    drift.put_watch(connection, name, version, state)
    if not found:
        return None

    cause, first_number, raised_by_number = found
    since = _counted(measurements.standing(connection, name, version, first_number))
    observations = [it.observation() for it in since if it.first_number >= first_number]
    wider = widened_version = None
    if aliases.champion(connection, name) == version:
        model = PropertyModel.from_bytes(models.load(connection, name, version).content)
        wider = widened(model, version, observations)
    if wider:
        links = models.datasets_of(connection, name, version)
        made_from = [datasets.describe(connection, link.name, link.version) for link in links]
        widened_version = models.add_version(connection, name, wider.to_bytes(), AUTHOR, made_from)
        reason = f"the intervals of version {version} were shown not to hold: {_IN_WORDS[cause]}"
        plants.promote(connection, name, widened_version, AUTHOR, reason)
    alarm = Alarm(
        created_at=now(),
        plant=last.plant,
        property=last.property,
        model=name,
        version=version,
        cause=cause,
        first_number=first_number,
        raised_by_number=raised_by_number,
        last_number=measurements.last_number(connection),
        bias=fmean(seen.error for seen in observations),
        widened_version=widened_version,
        widening=widening_of(wider) if wider else None,
    )
    drift.add_alarm(connection, alarm)
    return alarm


def _retrain_if_due(
    connection: Connection, last: Measurement, plant: Plant, raised: Sequence[Alarm]
) -> str | None:
    name, policy, limits = last.model, plant.learning, plant.properties.get(last.property)
    if not limits or limits.model != name or plants.summary(connection, plant.name).retired_at:
        return None
    every, champion = policy.retrain_every, aliases.champion(connection, name)
    standing = drift.standing_alarm(drift.alarms(connection, model=name), champion)
    if standing and policy.retrain_in_alarm_every:
        every = 0 if standing in raised else policy.retrain_in_alarm_every
    new = measurements.count_accepted(
        connection, name, drift.last_retrained_number(connection, name)
    )
    if every is None or new < every or drift.has_queued_retraining(connection, name):
        return None

    from vitrify.usecases.retraining import RETRAINING, Retraining, note_request  # slow to import

    job_id, request = jobs.new_id(), Retraining(plant=plant.name, property=last.property)
    asked = request.model_dump_json(exclude_unset=True)
    jobs.add(
        connection, job_id, RETRAINING, asked, by=AUTHOR, api_key_id=None, total=None, files={}
    )
    note_request(connection, job_id, name)
    return job_id
