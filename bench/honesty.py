"""Whether recipes and intervals hold in the simulated truth, over many training draws."""

from dataclasses import dataclass, replace

import numpy as np

from bench.common import (
    arguments,
    begin_table,
    benchmark_feeds,
    errorless_plant,
    report,
    site_of,
    starter_site,
)
from models import simulation
from models.rebuild import train_models
from vitrify.engines.formulate import formulate
from vitrify.formulation.request import Options
from vitrify.surrogates.base import Expansion, Surrogate
from vitrify.surrogates.quadratic import Quadratic
from vitrify.uncertainty.predictor import ConformalMultiplier, Predictor

FEEDS = 40


@dataclass(frozen=True)
class Truth(Surrogate):
    name: str

    def predict(self, glasses):
        return simulation.true_values(self.name, glasses)

    def expand(self, glasses):
        """Central differences, and the curvature of the published products alone."""
        size = glasses.shape[1]
        ahead, behind = (
            self.predict((glasses[:, None] + step * np.eye(size)).reshape(-1, size))
            for step in (1e-6, -1e-6)
        )
        half = np.zeros((size, size))
        for *pair, weight in simulation.PUBLISHED[self.name].get("products", ()):
            half[tuple(map(simulation.COMPONENTS.index, pair))] = weight
        hessian = np.broadcast_to(half + half.T, (len(glasses), size, size))
        return Expansion(self.predict(glasses), (ahead - behind).reshape(-1, size) / 2e-6, hessian)

    def write(self, algebra, glass):
        raise NotImplementedError("the truth is only solved by sqp")


def ideal_site():
    """The true models, with 90% intervals of measurement noise alone, over the whole range."""
    models = {}
    for name, served in starter_site().models.items():
        noise = Quadratic.flat(simulation.NOISE_SD[name] ** 2, len(simulation.COMPONENTS))
        predictor = Predictor(Truth(name), noise, ConformalMultiplier(np.full(99, 1.645)))
        models[name] = replace(
            served.model, predictor=predictor, lowest=simulation.LOWEST, highest=simulation.HIGHEST
        )
    # With no reference feeds every solve searches widely, so that the ideal is not understated.
    return site_of(models, errorless_plant().model_copy(update={"reference_feeds": ()}))


def optima(site, feeds, engine="sqp"):
    """The loadings, with 0 for no recipe, and the glasses."""
    batches = [outcome.batch for outcome in formulate(site, feeds, Options(engine=engine), 1e6)]
    return [b.waste_loading if b else 0 for b in batches], np.array([b.glass for b in batches if b])


def main():
    asked, ideal = arguments(__doc__), ideal_site()
    rng, draws = np.random.default_rng(asked.seed), 2 if asked.quick else 30
    loadings, ideals, safe, covered = [], [], [], {name: [] for name in simulation.NOISE_SD}
    for seed in range(asked.seed, asked.seed + draws):
        models, feeds = (
            train_models(*simulation.draw_training_data(seed)),
            benchmark_feeds(FEEDS, seed),
        )
        loading, glasses = optima(site_of(models, errorless_plant()), feeds)
        loadings += loading
        ideals += optima(ideal, feeds)[0]
        safe.append(simulation.meets_every_limit(glasses).mean())
        fresh = np.repeat(glasses, 50, axis=0)
        for name, model in models.items():
            error = simulation.measure(name, fresh, rng) - model.predictor.mean.predict(fresh)
            covered[name].append(np.mean(np.abs(error) <= model.predictor.half_width(fresh, 0.9)))
    covers, share = [np.mean(own) for own in covered.values()], np.mean(loadings) / np.mean(ideals)
    begin_table("honesty")
    figure = f"{np.mean(safe):.1%} of {draws * FEEDS:,}"
    report("Recipes whose true properties meet every limit", figure, "99%", np.mean(safe) >= 0.99)
    what = "Each 90% interval covers a fresh measurement at the optima"
    report(what, f"{min(covers):.1%} to {max(covers):.1%}", "88%", min(covers) >= 0.88)
    report("Mean loading, as a share of the ideal", f"{share:.2%}", "99.5%", share >= 0.995)


if __name__ == "__main__":
    main()
