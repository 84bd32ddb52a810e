"""Drift alarms, retraining after a shift, and the gate, on the simulated truth over many draws."""

from dataclasses import replace

import numpy as np

from bench.common import arguments, begin_table, benchmark_feeds, optima, report, site_of
from models import simulation
from models.rebuild import PLANT, train_models
from vitrify.formulation.site import ServedModel
from vitrify.learning.contest import contest
from vitrify.learning.drift import HORIZON, USUAL_REACH, Watch, alarm_threshold
from vitrify.learning.expectation import Observation
from vitrify.learning.promotion import objections_to
from vitrify.learning.recalibration import widened
from vitrify.learning.retraining import Material, retrain
from vitrify.learning.training import TrainingSettings
from vitrify.surrogates.base import Sample

NAME, SHIFT = "viscosity", 0.3
BEFORE, AFTER, RUNS = 50, 100, 20
THRESHOLD = alarm_threshold(PLANT.learning.false_alarm_rate, len(PLANT.properties))


def sample(glasses, values):
    return Sample(simulation.COMPONENTS, glasses, values, np.arange(len(values)))


def observations(model, glasses, values):
    means, reaches = model.predictor.mean.predict(glasses), model.predictor.half_width(glasses, 0.9)
    rows = enumerate(zip(values.tolist(), means.tolist(), reaches.tolist(), strict=True))
    return [
        Observation(number, value, mean, mean - reach, mean + reach, reach / USUAL_REACH, 0, 0.9)
        for number, (value, mean, reach) in rows
    ]


def first_alarm(seen, is_widened=False):
    """How many measurements it took, and where the change was placed; or None."""
    watch = Watch()
    for count, observation in enumerate(seen, 1):
        watch.test(observation, is_widened=is_widened)
        if watch.evidence >= THRESHOLD:
            return count, watch.finding()[1]
    return None


def shifted(glasses, rng, after=0):
    return simulation.measure(NAME, glasses, rng) + SHIFT * (np.arange(len(glasses)) >= after)


def coverage(model, glasses, rng):
    glasses = np.repeat(glasses, 50, axis=0)
    errors = shifted(glasses, rng) - model.predictor.mean.predict(glasses)
    return np.mean(np.abs(errors) <= model.predictor.half_width(glasses, 0.9))


def alarms(models, glasses, rng):
    """For each run, whether any property raised a false alarm; and the delay after a shift."""
    false, delays = [], []
    for _ in range(RUNS):
        poured = rng.permutation(glasses)
        runs = (
            observations(m, poured, simulation.measure(n, poured, rng)) for n, m in models.items()
        )
        false.append(any(map(first_alarm, runs)))
        found = first_alarm(observations(models[NAME], poured, shifted(poured, rng, BEFORE)))
        delays.append(found[0] - BEFORE if found else np.inf)
    return {"false": false, "delay": [delay for delay in delays if delay > 0]}


def recovery(models, base, glasses, seed, rng):
    """Pour until the alarm, go on with the widened model, and retrain."""
    champion, poured = models[NAME], glasses[: BEFORE + AFTER]
    values = shifted(poured, rng, BEFORE)
    seen = observations(champion, poured, values)
    figures = {}
    if found := first_alarm(seen):
        count, change = found
        champion = widened(champion, 1, seen[change:count])
        later = optima(site_of(models | {NAME: champion}), benchmark_feeds(AFTER + 50, seed + 1))[1]
        figures["stopped"] = [not len(later)]
        if len(later):  # otherwise the laboratory melts the old recipes
            figures["widened"] = [coverage(champion, later, rng)]
            poured = np.vstack([poured[:count], later, poured[count:]])[: BEFORE + AFTER]
        values = np.append(values[:count], shifted(poured, rng, BEFORE)[count:])
    ids, is_new = [str(row) for row in range(len(values))], np.ones(len(values), bool)
    measured, settings = sample(poured, values), TrainingSettings()
    challenger, _ = retrain(
        Material(champion, 1, settings, base, measured, ids, is_new, "simulated", {})
    )
    fresh = train_models(base.glasses, {NAME: shifted(base.glasses, rng)})
    feeds = benchmark_feeds(100, seed + 2)
    loadings, found_glasses = optima(site_of(models | {NAME: challenger}), feeds)
    in_service = [site_of(models | {NAME: champion})]
    return figures | {
        "coverage": [coverage(challenger, found_glasses, rng)],
        "loading": [np.mean(loadings) / np.mean(optima(site_of(models | fresh), feeds)[0])],
        "passed": [not objections_to(ServedModel(NAME, 2, challenger), in_service)],
    }


def shuffled(models, base, glasses, rng):
    """Judged on the fewest clean rows that a contest accepts, and on more."""
    model = train_models(base.glasses, {NAME: rng.permutation(base.values)})[NAME]
    passed = []
    for rows in (10, 50):
        clean = sample(glasses[-rows:], simulation.measure(NAME, glasses[-rows:], rng))
        result = contest(model, models[NAME], 1, clean)
        data = {"retraining": {"contest": result.model_dump()}}
        candidate = ServedModel(NAME, 2, replace(model, record=model.record | {"data": data}))
        passed.append(not objections_to(candidate, [site_of(models)]))
    return {"shuffled": passed}


def main():
    asked, found = arguments(__doc__, seed=9001), {}
    seeds = range(asked.seed, asked.seed + (2 if asked.quick else 20))
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        training_glasses, values = simulation.draw_training_data(seed)
        models, base = (
            train_models(training_glasses, values),
            sample(training_glasses, values[NAME]),
        )
        glasses = optima(site_of(models), benchmark_feeds(HORIZON, seed))[1]
        figures = alarms(models, glasses, rng) | recovery(models, base, glasses, 1000 * seed, rng)
        for name, own in (figures | shuffled(models, base, glasses, rng)).items():
            found.setdefault(name, []).extend(own)
    delay, loading, covered = (np.array(found[name]) for name in ("delay", "loading", "coverage"))
    begin_table("learning")
    what = f"Measurements until the alarm, after ln viscosity rises by {SHIFT}"
    report(what, f"median {np.median(delay):g}, most {max(delay)}", "30", max(delay) <= 30)
    what, false = f"Runs of {HORIZON} measurements with a false alarm", np.mean(found["false"])
    report(what, f"{false:.1%}", "5%", false <= 0.05)
    once_widened = np.mean(found["widened"])
    figure = f"{once_widened:.1%}; no recipe was left in {sum(found['stopped'])} draws"
    report("Coverage at the optima, once widened", figure, "88%", once_widened >= 0.88)
    what = f"The same, retrained {AFTER} measurements after the shift"
    figure = f"{covered.mean():.1%} (worst draw {covered.min():.1%})"
    report(what, figure, "88%", covered.mean() >= 0.88)
    what = "Its loading, as a share of a fresh model's"
    report(what, f"{loading.mean():.1%}", "98%", loading.mean() >= 0.98)
    passed = np.mean(found["passed"])
    report("Those challengers that pass the gate", f"{passed:.0%}", "most", passed > 0.5)
    figure = f"{sum(found['shuffled'])} of {len(found['shuffled'])}"
    report("Challengers on shuffled labels that do", figure, "none", not any(found["shuffled"]))


if __name__ == "__main__":
    main()
