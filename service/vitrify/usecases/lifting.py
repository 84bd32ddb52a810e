"""Judging a model's alarms again, once measurements have been reviewed or corrected.

The test is run anew on the measurements that stand. An alarm stays if it comes out again, and is
lifted otherwise. All of it happens in the caller's `write_catalogue`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from vitrify.learning.drift import Watch
from vitrify.learning.recalibration import widened, widening_of
from vitrify.store import audit, drift, measurements, plants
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
from vitrify.usecases.lineage import AUTHOR, Lineage, tested_after

_SAME_WIDENING = 0.02  # far inside the error of its estimate, and not worth a new version


class Change(NamedTuple):
    """Who changed the evidence, and why."""

    by: str
    reason: str


def reconsider(
    connection: Connection, model: str, trained: int, threshold: float, change: Change
) -> tuple[list[Alarm], list[Alarm]]:
    """The alarms raised and those lifted, for a trained version and all that were widened from it.

    `threshold` is the plant's today. The evidence of an alarm is held to that alarm's own.
    """
    lineage = Lineage(connection, model)
    versions = {it for it in (trained, *lineage.made_by) if lineage.trained(it) == trained}
    rows = counted(it for own in versions for it in measurements.standing(connection, model, own))
    _tally_anew(connection, model, versions, rows)
    lifted = [
        _lift(connection, alarm, change, is_replaced=False)
        for alarm in lineage.overtaken
        if alarm.version in versions and not _is_supported(connection, lineage, alarm, rows)
    ]

    if lifted and not lineage.in_force:  # otherwise a later alarm still wants its retraining
        drift.cancel_retrainings(connection, lifted[0], AUTHOR)

    lineage, raised = Lineage(connection, model), []
    for version in sorted({lineage.tested_with(it) for it in versions}):
        own = [it for it in rows if lineage.tested_with(it.model_version) == version]
        new, gone = _test_anew(connection, lineage, version, own, threshold, change)
        raised += new
        lifted += gone
    return raised, lifted


def _tally_anew(
    connection: Connection, model: str, versions: set[int], rows: Sequence[Measurement]
) -> None:
    watches: dict[int, Watch] = defaultdict(Watch)
    for it in rows:
        watches[it.model_version].tally(it.observation())
    for _, version in drift.watches(connection, model=model):
        if version in versions:
            drift.put_watch(connection, model, version, watches[version])


def _is_supported(
    connection: Connection, lineage: Lineage, alarm: Alarm, rows: Sequence[Measurement]
) -> bool:
    """For an overtaken alarm. Later measurements count, until its version's next alarm."""
    version, made_by = alarm.version, lineage.made_by.get(alarm.version)
    same = [it for it in (*lineage.overtaken, *lineage.in_force) if it.version == version]
    after = tested_after(version, [it for it in same if it.id < alarm.id])
    after = max(after, made_by.last_number) if made_by else after
    before = min((it.first_number for it in same if it.id > alarm.id), default=math.inf)
    own = [it for it in rows if after < it.first_number < before]
    seen = observations(connection, own, version)
    thresholds = repeat(alarm.threshold)
    return first_to_alarm(Watch(), seen, thresholds, is_widened=made_by is not None) is not None


def _test_anew(
    connection: Connection,
    lineage: Lineage,
    version: int,
    rows: Sequence[Measurement],
    threshold: float,
    change: Change,
) -> tuple[list[Alarm], list[Alarm]]:
    """Follow the measurements from `version` on, through as many alarms as they raise."""
    name, serves = lineage.model, version == lineage.chosen
    after = tested_after(version, lineage.overtaken)
    is_widened = version in lineage.made_by
    unconfirmed = list(lineage.in_force) if serves else []
    raised: list[Alarm] = []
    lifted: list[Alarm] = []
    while True:
        rows, state = [it for it in rows if it.first_number > after], Watch()
        if after and not serves:
            break  # one alarm is enough against a version that does not serve
        seen = observations(connection, rows, version)
        thresholds = [_threshold_at(it.first_number, lineage, threshold) for it in rows]
        place = first_to_alarm(state, seen, thresholds, is_widened=is_widened)
        if place is None:
            break
        cause, first_number = state.finding()
        after = _end_of_evidence(rows[place].first_number, lineage)
        run = [one for one in seen if first_number <= one.number <= after]
        wider = widened(load_model(connection, name, version), version, run) if serves else None
        found = Finding(cause, rows[place], thresholds[place], run, after, wider)
        if unconfirmed and _is_same(unconfirmed[0], found):
            alarm = unconfirmed.pop(0)
        else:
            lifted += _withdraw(connection, unconfirmed, change, is_replaced=True)
            unconfirmed = []
            alarm = raise_alarm(connection, version, found)
            raised.append(alarm)
        if alarm.widened_version:
            version, is_widened = alarm.widened_version, True
    lifted += _withdraw(connection, unconfirmed, change, is_replaced=False)

    stored = drift.watch_of(connection, name, version)
    stored.statistics, stored.rising_since = state.statistics, state.rising_since
    drift.put_watch(connection, name, version, stored)
    return raised, lifted


def _threshold_at(number: int, lineage: Lineage, today: float) -> float:
    """A change of the plant's policy must not lift an alarm whose evidence stands."""
    return next((it.threshold for it in lineage.in_force if number <= it.last_number), today)


def _end_of_evidence(number: int, lineage: Lineage) -> int:
    """What arrived together is weighed together again, so the same evidence widens as before."""
    alarms = (*lineage.in_force, *reversed(lineage.alarms))
    ends = (it.last_number for it in alarms if it.first_number <= number <= it.last_number)
    return next(ends, number)


def _is_same(alarm: Alarm, found: Finding) -> bool:
    if (alarm.cause, alarm.last_number) != (found.cause, found.last_number):
        return False
    if found.since_change[0].number < alarm.first_number:
        return False
    if alarm.widening is None or found.wider is None:
        return alarm.widening is None and found.wider is None
    return math.isclose(alarm.widening, widening_of(found.wider), rel_tol=_SAME_WIDENING)


def _withdraw(
    connection: Connection, in_force: Sequence[Alarm], change: Change, *, is_replaced: bool
) -> list[Alarm]:
    """Lift these, the last alarms in force, and undo their widening."""
    lifted = []
    for alarm in reversed(in_force):
        lifted.append(_lift(connection, alarm, change, is_replaced=is_replaced))
        if alarm.widened_version:
            reason = f"{change.by} lifted drift alarm {alarm.id}: {lifted[-1].lifted_because}"
            plants.roll_back(connection, alarm.model, AUTHOR, reason)
        drift.cancel_retrainings(connection, alarm, AUTHOR)
    return lifted


def _lift(connection: Connection, alarm: Alarm, change: Change, *, is_replaced: bool) -> Alarm:
    finding = "call for another alarm in its place" if is_replaced else "do not support it"
    because = f"the measurements that stand {finding} ({change.reason})"
    details = {"alarm": alarm.id, "version": alarm.version, "reason": because}
    audit.record(connection, change.by, "lift_alarm", "model", alarm.model, **details)
    return drift.lift_alarm(connection, alarm, change.by, because)
