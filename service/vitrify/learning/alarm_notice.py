"""A drift alarm, as it is told to those whose recipes it changes."""

from collections.abc import Sequence
from datetime import datetime

from vitrify.learning.drift import CAUSE_IN_WORDS, Cause
from vitrify.spec import Spec

REMEDY = (
    "If those measurements are wrong, reject or correct them, which lifts the alarm; otherwise"
    " retrain the model, and promote the new version."
)


class AlarmNotice(Spec):
    """A drift alarm that bears on the intervals of a property."""

    property: str
    """As this plant calls it."""
    model: str
    version: int
    """The version that served with this alarm."""
    widening: float
    """How many times wider that version's intervals are than when the model was trained."""
    alarm_id: int
    """Its `id` in `/v1/drift`."""
    raised_at: datetime
    raised_by_plant: str
    """The plant that sent the measurements. Every plant that uses the model is affected."""
    cause: Cause
    """`too_high`: measurements lay above the predictions."""
    first_number: int
    """The evidence is the model's measurements from this `number` on."""
    last_number: int
    """And up to this one."""
    remedy: str
    """How to end it."""


def in_words(notices: Sequence[AlarmNotice]) -> str:
    """Of alarms that widened intervals. Empty if there are none."""
    sentences = [
        f"Drift alarm {it.alarm_id} of {it.raised_at:%Y-%m-%d} left the intervals of {it.property}"
        f" {it.widening:.3g} times as wide as trained ({it.model} version {it.version}), because"
        f" {CAUSE_IN_WORDS[it.cause]} (numbers {it.first_number} to {it.last_number}, from plant"
        f" {it.raised_by_plant})."
        for it in notices
    ]
    return " ".join([*sentences, REMEDY]) if sentences else ""


def with_alarms(cause: str, notices: Sequence[AlarmNotice]) -> str:
    """Why a feed has no recipe, and then the alarms that may be behind that."""
    return f"{cause}. {in_words(notices)}" if notices else cause
