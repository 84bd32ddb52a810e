"""How alarms and people have brought a model to the version that serves."""

from vitrify.store import aliases, drift
from vitrify.store.database import Connection
from vitrify.store.drift import Alarm

AUTHOR = "drift watch"
"""No key can have this name."""


class Lineage:
    """One model at one moment. Read it again after raising or lifting an alarm."""

    def __init__(self, connection: Connection, model: str) -> None:
        self.model = model
        self.alarms = drift.alarms(connection, model=model)[::-1]
        """Oldest first, with the lifted ones."""
        self.made_by = {it.widened_version: it for it in self.alarms if it.widened_version}
        """The alarm behind each widened version."""
        served: list[int] = []
        for move in aliases.history(connection, model):
            if move.created_by == AUTHOR and move.action == "roll_back":
                served.pop()
            elif move.created_by == AUTHOR and move.version in self.made_by:
                served.append(move.version)
            else:
                served = [move.version]
        self.chosen, *widened = served
        """The version that a person, or a retraining, last put into service."""
        self.champion = served[-1]
        standing = [it for it in self.alarms if not it.lifted_at]
        self.in_force = [it for it in standing if (it.widened_version or it.version) in widened]
        """The alarms that lead from `chosen` to the champion. Only their widening may be undone."""
        self.overtaken = [it for it in standing if it not in self.in_force]
        """The other alarms that stand: someone has chosen a version since."""

    def trained(self, version: int) -> int:
        """The version that this one was widened from in the first place, or itself."""
        while alarm := self.made_by.get(version):
            version = alarm.version
        return version

    def tested_with(self, version: int) -> int:
        """The version whose test takes the measurements that were set against this one.

        Widening changes no prediction, so a measurement stays evidence when the width changes.
        """
        while version != self.chosen:
            alarm = self.made_by.get(version)
            if alarm is None or alarm in self.overtaken:
                break
            version = alarm.version
        return version


def tested_after(version: int, alarms: list[Alarm]) -> int:
    """The number after which the test of a version began afresh, given these alarms."""
    return max((it.last_number for it in alarms if it.version == version), default=0)
