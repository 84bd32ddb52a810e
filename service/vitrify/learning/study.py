"""A comparison as independent steps: one model on one fold, or on a plant, with all its methods."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from vitrify.arrays import Integers
from vitrify.errors import VitrifyError
from vitrify.learning.comparison import Comparison, ComparisonSettings, PairingResult, PlantTrial
from vitrify.learning.contenders import Contender, contenders, label
from vitrify.learning.cross_validation import fits_without, folds_of
from vitrify.learning.groups import group_column
from vitrify.learning.plant_trial import Vacancy
from vitrify.learning.record import ParityPoints
from vitrify.learning.samples import sample_from_table
from vitrify.learning.training import fits_for
from vitrify.surrogates.base import Learner, Sample
from vitrify.tables.glasses import GlassTable
from vitrify.tables.temperatures import celsius_of
from vitrify.uncertainty.calibration import Judged
from vitrify.uncertainty.fits import Fits
from vitrify.uncertainty.predictor import Predictor
from vitrify.uncertainty.property_model import Scale

logger = logging.getLogger(__name__)

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Findings:
    """What a step found for each of its methods, or the text of what went wrong."""

    by_method: Sequence[Judged | PlantTrial | str]
    learner: Learner | None
    """As it was fitted, after any tuning."""


Step = Callable[[], Findings]


@dataclass(frozen=True)
class Study:
    settings: ComparisonSettings
    sample: Sample
    scale: Scale
    contenders: list[Contender]
    folds: list[Integers]
    """The test rows of each."""
    vacancy: Vacancy | None
    group: str | None
    """The column that named the groups."""

    @classmethod
    def of(
        cls, table: GlassTable, settings: ComparisonSettings, vacancy: Vacancy | None = None
    ) -> "Study":
        """Refuses whatever would fail for every pairing alike."""
        values = table.numbers(settings.target)
        is_pass_fail = set(values[~np.isnan(values)].tolist()) == {0, 1}
        scale = settings.scale or ("logit" if is_pass_fail else "linear")
        sample = sample_from_table(table, settings.target, scale=scale, group=settings.group)
        entered = contenders(settings, scale == "logit", len(sample.values))
        for learner, _ in entered:
            sample = fits_for(learner, sample, scale, settings.seed, settings.folds).sample
        if vacancy:
            celsius = celsius_of(table, settings.target)
            vacancy.check(sample, scale, table.unit(settings.target), celsius)
        folds = folds_of(sample, entered[0].learner, settings.folds, settings.seed)
        group = group_column(table, settings.target, settings.group)
        return cls(settings, sample, scale, entered, folds, vacancy, group)

    def steps(self) -> list[Step]:
        """They can be pickled. `conclude` takes their findings in this order."""
        steps: list[Step] = []
        for contender in self.contenders:
            steps += [partial(self._on_fold, contender, test) for test in self.folds]
            if self.vacancy:
                steps.append(partial(self._on_plant, contender, self.vacancy))
        return steps

    def conclude(self, findings: Sequence[Findings]) -> Comparison:
        """Raises `VitrifyError` if no pairing at all could be judged."""
        each = len(findings) // len(self.contenders)
        results = [
            result
            for index, contender in enumerate(self.contenders)
            for result in self._results(contender, findings[index * each : (index + 1) * each])
        ]
        results.sort(key=lambda pair: (not pair[1], pair[0].rmse or 0, pair[0].rmsce or 0))
        if error := results[0][0].error:
            raise VitrifyError(f"no pairing could be judged: {error}")
        parity: dict[str, ParityPoints] = {}
        for result, judged in results:
            if judged and result.model not in parity:
                parity[result.model] = ParityPoints.of(judged)
        return Comparison(
            target=self.settings.target,
            scale=self.scale,
            rows=len(self.sample.values),
            group=self.group,
            held_out_by=self.sample.held_out_by,
            pairings=[result for result, _ in results],
            parity=parity,
        )

    def _on_fold(self, contender: Contender, test: Integers) -> Findings:
        def judge(predictor: Predictor) -> Judged:
            judged = Judged.of(self.sample.take(test), [(np.arange(len(test)), predictor)])
            if not np.isfinite(judged.mean).all() or not np.isfinite(judged.half_widths).any():
                raise VitrifyError("its predictions or intervals are not finite")
            return judged

        return self._each_method(contender, test, judge)

    def _on_plant(self, contender: Contender, vacancy: Vacancy) -> Findings:
        trial = partial(vacancy.trial, sample=self.sample, scale=self.scale)
        return self._each_method(contender, np.empty(0, np.intp), trial)

    def _each_method(
        self, contender: Contender, test: Integers, use: Callable[[Predictor], Judged | PlantTrial]
    ) -> Findings:
        def tuned_fits() -> Fits:
            seed, tuning = self.settings.seed, self.settings.tuning
            fits = fits_without(self.sample, test, contender.learner, seed)
            if tuning:
                return replace(fits, learner=tuning.best(fits.learner, fits.fitted_rows, seed))
            return fits

        fits = _or_fault(tuned_fits)
        if isinstance(fits, str):
            return Findings([fits] * len(contender.methods), None)
        found = [
            _or_fault(lambda method: use(method.build(fits)), method)
            for method in contender.methods
        ]
        return Findings(found, fits.learner)

    def _results(
        self, contender: Contender, findings: Sequence[Findings]
    ) -> Iterator[tuple[PairingResult, Judged | None]]:
        on_folds = findings[: len(self.folds)]
        tuned = [part.learner.model_dump(mode="json") for part in on_folds if part.learner]
        for index, method in enumerate(contender.methods):
            names = {"model": label(contender.learner), "interval": label(method)}
            parts = [part.by_method[index] for part in on_folds]
            if faults := [part for part in parts if isinstance(part, str)]:
                yield PairingResult.model_validate(names | {"error": faults[0]}), None
                continue
            judged = self._joined([part for part in parts if isinstance(part, Judged)])
            fields = names | self._figures(judged)
            fields["tuned"] = tuned if self.settings.tuning else None
            if self.vacancy:
                trial = findings[-1].by_method[index]
                fields |= dict(trial) if isinstance(trial, PlantTrial) else {"plant_error": trial}
            yield PairingResult.model_validate(fields), judged

    def _joined(self, parts: Sequence[Judged]) -> Judged:
        order = np.concatenate(self.folds).argsort()
        mean = np.concatenate([part.mean for part in parts])[order]
        half_widths = np.concatenate([part.half_widths for part in parts])
        return Judged(self.sample.values, mean, half_widths[order], self.sample.tests(mean))

    def _figures(self, judged: Judged) -> dict[str, object]:
        if self.scale == "logit":
            scores = judged.classification_report()
            return {"rmse": scores.brier**0.5, "rmsce": scores.rmsce, "classification": scores}
        report = judged.regression_report()
        return report.model_dump(exclude={"rows", "mean_width"}) | {"width": report.mean_width}


def in_parallel(steps: Sequence[Step], workers: int) -> Iterator[Findings]:
    """The findings of each step, in order, as they come."""
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(min(workers, len(steps)), return_as="generator", batch_size=1)
    yield from parallel(delayed(step)() for step in steps)


def _or_fault(work: Callable[..., _Found], *args: object) -> _Found | str:
    """One pairing's failure must not end the study."""
    try:
        return work(*args)
    except VitrifyError as error:
        return str(error)
    except Exception as error:
        logger.exception("A pairing failed")
        return f"an unexpected {type(error).__name__}; the log has the details"
