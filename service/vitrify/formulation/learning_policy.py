"""What a plant lets the service do with its measurements."""

from typing import Annotated

from pydantic import Field

from vitrify.spec import Number, Spec

Count = Annotated[int, Field(ge=10, le=1_000_000, strict=True)]


class LearningPolicy(Spec):
    """When to raise an alarm, when to retrain, and who promotes."""

    false_alarm_rate: Annotated[Number, Field(ge=1e-6, le=0.5)] = 0.05
    """The most that the chance of any false alarm may be, in 500 measurements of every property.
    The properties share it equally."""
    retrain_every: Count | None = 100
    """Train a challenger after this many new measurements of a property. Null: never."""
    retrain_in_alarm_every: Count | None = 25
    """Train one at an alarm, and after each so many measurements while it stands. Null: never."""
    train_on_planned: bool = False
    """Also train on compositions that were only planned, although a pour mixes batches."""
    promote_automatically: bool = False
    """Promote a challenger that passes the gate, if every plant that uses the model says so."""
