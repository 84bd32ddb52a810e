"""What follows from measurements: drift, wider intervals, and retraining.

All of it happens in the caller's `write_catalogue`, which instances enter one at a time.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat

from vitrify.formulation.plant import Plant
from vitrify.learning.drift import alarm_threshold
from vitrify.learning.recalibration import widened
from vitrify.spec import Spec
from vitrify.store import aliases, drift, jobs, measurements, plants
from vitrify.store.database import Connection
from vitrify.store.drift import Alarm
from vitrify.store.measurements import Measurement
from vitrify.usecases.evidence import (
    Finding,
    counted,
    first_to_alarm,
    load_model,
    observations,
    raise_alarm,
)
from vitrify.usecases.lifting import Change, reconsider
from vitrify.usecases.lineage import AUTHOR, Lineage, tested_after


class Consequences(Spec):
    """What followed from a request."""

    alarms: list[Alarm]
    """Those that this request raised."""
    lifted: list[Alarm]
    """Those that it lifted. If the evidence calls for another width, `alarms` has a new one."""
    retrainings: list[str]
    """The ids of the jobs that it started."""


def watch(connection: Connection, new: Sequence[Measurement]) -> Consequences:
    """For measurements that have just been stored."""
    today, lineages = _plants_of(connection, new), _lineages_of(connection, new)
    by_version, by_test = defaultdict(list), defaultdict(list)
    for it in counted(new):
        by_version[it.model, it.model_version].append(it)
        by_test[it.model, lineages[it.model].tested_with(it.model_version)].append(it)
    for (name, version), own in by_version.items():
        state = drift.watch_of(connection, name, version)
        for it in own:
            state.tally(it.observation())
        drift.put_watch(connection, name, version, state)
    found = (
        _follow(connection, lineages[name], version, own, _threshold(today[own[-1].plant]))
        for (name, version), own in by_test.items()
    )
    raised = [alarm for alarm in found if alarm]
    return _with_retrainings(connection, new, today, raised, [])


def watch_again(
    connection: Connection, changed: Sequence[Measurement], change: Change
) -> Consequences:
    """For measurements that have been reviewed or corrected."""
    today, lineages = _plants_of(connection, changed), _lineages_of(connection, changed)
    latest = {(it.model, lineages[it.model].trained(it.model_version)): it for it in changed}
    raised, lifted = [], []
    for (name, trained), last in latest.items():
        new, gone = reconsider(connection, name, trained, _threshold(today[last.plant]), change)
        raised += new
        lifted += gone
    return _with_retrainings(connection, changed, today, raised, lifted)


def _plants_of(connection: Connection, rows: Sequence[Measurement]) -> dict[str, Plant]:
    names = {it.plant for it in rows}
    return {name: plants.get_version(connection, name, None).definition for name in names}


def _lineages_of(connection: Connection, rows: Sequence[Measurement]) -> dict[str, Lineage]:
    return {name: Lineage(connection, name) for name in {it.model for it in rows}}


def _threshold(plant: Plant) -> float:
    return alarm_threshold(plant.learning.false_alarm_rate, len(plant.properties))


def _follow(
    connection: Connection, lineage: Lineage, tested: int, new: list[Measurement], threshold: float
) -> Alarm | None:
    """Carry on the test of one version or, if alarms have widened it, of what serves for it."""
    name, serves = lineage.model, tested == lineage.chosen
    if not serves and tested_after(tested, lineage.overtaken):
        return None  # one alarm is enough against a version that does not serve
    version = lineage.champion if serves else tested
    state = drift.watch_of(connection, name, version)
    seen, is_widened = observations(connection, new, version), version in lineage.made_by
    place = first_to_alarm(state, seen, repeat(threshold), is_widened=is_widened)
    alarm = None
    if place is not None:
        cause, first_number = state.finding()
        state.restart_test()
        since = [
            it
            for it in counted(measurements.standing(connection, name, from_number=first_number))
            if it.first_number >= first_number and lineage.tested_with(it.model_version) == tested
        ]
        run = observations(connection, since, version)
        wider = widened(load_model(connection, name, version), version, run) if serves else None
        last_number = measurements.last_number(connection)
        found = Finding(cause, new[place], threshold, run, last_number, wider)
        alarm = raise_alarm(connection, version, found)
    drift.put_watch(connection, name, version, state)
    return alarm


def _with_retrainings(
    connection: Connection,
    rows: Sequence[Measurement],
    today: dict[str, Plant],
    raised: list[Alarm],
    lifted: list[Alarm],
) -> Consequences:
    latest = {it.model: it for it in rows}.values()
    started = [
        _retrain(connection, it)
        for it in latest
        if _is_retraining_due(connection, it, today[it.plant], raised, lifted)
    ]
    return Consequences(alarms=raised, lifted=lifted, retrainings=started)


def _is_retraining_due(
    connection: Connection,
    last: Measurement,
    plant: Plant,
    raised: Sequence[Alarm],
    lifted: Sequence[Alarm],
) -> bool:
    name, policy, limits = last.model, plant.learning, plant.properties.get(last.property)
    if not limits or limits.model != name or plants.summary(connection, plant.name).retired_at:
        return False
    every, champion = policy.retrain_every, aliases.champion(connection, name)
    standing = drift.standing_alarm(drift.alarms(connection, model=name), champion)
    if policy.retrain_in_alarm_every:
        if standing:
            every = 0 if standing in raised else policy.retrain_in_alarm_every
        if champion and any(it.model == name for it in lifted):
            from vitrify.usecases.retraining import withdrawn_objections  # slow to import

            every = 0 if withdrawn_objections(connection, name, champion) else every
    new = measurements.count_accepted(
        connection, name, drift.last_retrained_number(connection, name)
    )
    return every is not None and new >= every and not drift.has_queued_retraining(connection, name)


def _retrain(connection: Connection, last: Measurement) -> str:
    from vitrify.usecases.retraining import RETRAINING, Retraining, note_request  # slow to import

    job_id, request = jobs.new_id(), Retraining(plant=last.plant, property=last.property)
    asked = request.model_dump_json(exclude_unset=True)
    jobs.add(
        connection, job_id, RETRAINING, asked, by=AUTHOR, api_key_id=None, total=None, files={}
    )
    note_request(connection, job_id, last.model)
    return job_id
