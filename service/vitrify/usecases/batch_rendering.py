"""A batch's outcomes as a table. Workers load this file, and start quickly: it needs no NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass

from vitrify.formulation.outcome import Outcome
from vitrify.store.outcome_rows import KeptRow, public_id
from vitrify.tables.writer import Format, Value, encoded

_SIZES = ("glass_mass_kg", "feed_oxide_kg", "feed_volume_l", "water_l", "sucrose_kg")
_AMOUNTS = (*_SIZES, "cost")
_FIGURES = ("waste_loading", "basis", *_SIZES, "confidence")
_LAST = ("binding", "cause", "notes", "simulated", "engine", "formulation_id")
_TRUST = ("chance_within_limits", "unusualness")


@dataclass(frozen=True)
class ResultLayout:
    chemicals: tuple[str, ...]
    properties: tuple[str, ...]
    simulated: bool
    priced: bool
    alarms: str
    """The drift alarms that had widened the models, in words."""

    @property
    def header(self) -> list[str]:
        doses = [f"additions_kg.{name}" for name in self.chemicals]
        ends = [f"{name}.{end}" for name in self.properties for end in ("value", "low", "high")]
        cost = ["cost"] if self.priced else []
        return ["id", "status", *_FIGURES, *cost, *doses, *ends, *_LAST, *_TRUST]

    def rows(self, kept: Sequence[KeptRow]) -> list[list[Value]]:
        no_recipe: list[Value] = [None] * (len(self.header) - len(_LAST) - len(_TRUST) - 2)
        rows = []
        for number, token, feed_id, content in kept:
            outcome = Outcome.from_bytes(content)
            row: list[Value] = [feed_id, outcome.status]
            if batch := outcome.batch:
                row += (batch.waste_loading, batch.basis, batch.glass_mass_kg, batch.feed_oxide_kg)
                row += (batch.feed_volume_l, batch.water_l, batch.sucrose_kg, batch.confidence)
                if self.priced:
                    row.append(batch.cost)
                row += batch.additions_kg
                for own in batch.properties:
                    row += (own.value, own.low, own.high)
                row += (" ".join(outcome.limits) or None, None)
            else:
                row += (*no_recipe, None, cause_of(outcome))
            notes = _notes(outcome, self.alarms)
            row += (notes, self.simulated, outcome.engine, public_id(token, number))
            row += (batch.chance_within_limits, batch.unusualness) if batch else (None, None)
            rows.append(row)
        return rows

    def closing_row(self, cause: str) -> list[Value]:
        """Ends a table that lacks some feeds, so that it cannot pass for a whole one."""
        cells = {"status": "incomplete", "cause": cause}
        return [cells.get(name) for name in self.header]

    def encoded(self, format: Format, kept: Sequence[KeptRow]) -> bytes:
        header, rows = self.header, self.rows(kept)
        amounts = [column for column, name in enumerate(header) if name in _AMOUNTS]
        for row in rows:
            for column in amounts:
                if amount := row[column]:  # 1000 for 999.9999999999999
                    row[column] = float(f"{amount:.12g}")
        return encoded(format, header, rows)


def _notes(outcome: Outcome, alarms: str) -> str | None:
    notes = list(outcome.notes)
    if outcome.below_detection:
        notes.append(f"below detection: {', '.join(outcome.below_detection)}")
    if outcome.counted_as_others:
        notes.append(f"counted as Others: {', '.join(outcome.counted_as_others)}")
    if outcome.taken_as_zero:
        notes.append(f"taken as zero: {', '.join(outcome.taken_as_zero)}")
    if outcome.cut_short:
        notes.append("the time limit stopped an engine")
    if alarms and outcome.status == "infeasible":
        notes.append(alarms)
    return "; ".join(notes) or None


def cause_of(outcome: Outcome) -> str:
    return f"{outcome.field}: {outcome.message}" if outcome.field else outcome.message
