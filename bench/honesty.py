"""Whether recipes, intervals and chances hold when the truth does not have the model's form."""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench import unseen_worlds, worlds
from bench.common import CORES, arguments, begin_table, report, site_of, table_row
from vitrify.engines.formulate import formulate
from vitrify.formulation.request import Options
from vitrify.learning.promotion import faults_near_recipes, objections_to
from vitrify.learning.samples import sample_from_table
from vitrify.learning.training import TrainingSettings, train
from vitrify.tables.glasses import read_glass_table
from vitrify.tables.source import Source
from vitrify.uncertainty.multipliers import NormalMultiplier
from vitrify.uncertainty.predictor import Predictor
from vitrify.uncertainty.property_model import PropertyModel

DATA = Path(__file__).parents[1] / "tests" / "data"
FEEDS, SURE = 20, 0.999
WORLDS = {  # with the least share of the ideal loading, where there is a target
    worlds.starter: 0.985,
    worlds.few: 0.965,
    worlds.wavy: 0.945,
    worlds.uneven: 0.95,
    worlds.studies: 0.91,
    worlds.unnamed_studies: 0,
    unseen_worlds.thresholds: 0,
    unseen_worlds.phosphate: 0,
}


def table_of(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "glasses.csv")).write_text(text)
        return read_glass_table(Source(path))


def trained_models(world, rng, family=None):
    """As a user would: from a table, with nothing said about its columns."""
    columns = dict(zip(world.plant.components, world.glasses.T, strict=True))
    columns |= {
        name: world.measure(name, world.glasses, rng, world.studies) for name in world.truth
    }
    if world.studies is not None and world.names_studies:
        columns["study"] = world.studies
    rows = [columns, *np.column_stack(list(columns.values())).tolist()]
    table, models = table_of("\n".join(",".join(map(str, row)) for row in rows)), {}
    for name, scale in world.scales.items():
        surrogate = {"family": "gp_classifier" if scale == "logit" else family or "gpr"}
        model = train(
            sample_from_table(table, name, scale="linear"),
            TrainingSettings(surrogate=surrogate),
            unit=world.plant.properties[name].unit,
            scale=scale,
            origin="simulated",
            data={},
        )
        # No further than the ideal may go.
        lowest, highest = np.clip([model.lowest, model.highest], world.lowest, world.highest)
        models[name] = replace(model, lowest=lowest, highest=highest)
    return models


def ideal_site(world):
    """The true models, with 90% intervals of one laboratory's noise alone, over the whole range."""
    models = {
        name: PropertyModel(
            world.plant.components,
            world.lowest,
            world.highest,
            world.glasses.mean(axis=0),
            world.plant.properties[name].unit,
            scale,
            "simulated",
            Predictor(world.truth[name], world.noise[name], NormalMultiplier(scale != "logit")),
            {},
        )
        for name, scale in world.scales.items()
    }
    # With no reference feeds every solve searches widely, so that the ideal is not understated.
    return site_of(models, world.plant.model_copy(update={"reference_feeds": (), "min_chance": 0}))


def solved(site, feeds, **options):
    return formulate(site, feeds, Options(engine="sqp", **options), 1e6)


def total_loading(outcomes):
    return sum(outcome.batch.waste_loading for outcome in outcomes if outcome.batch)


def judged(world, site, outcomes, rng):
    """Lists with an entry for each recipe."""
    batches, ideal = [own.batch for own in outcomes if own.batch], ideal_site(world)
    if not batches:
        return {}
    glasses, limits = np.array([batch.glass for batch in batches]), ideal.property_limits
    room = ideal.predict(glasses)[0][:, limits.property] - limits.at(glasses[:, None])[0]
    found = {
        "holds": (limits.sign * room >= 0).all(axis=1).tolist(),
        "chance": [batch.chance_within_limits for batch in batches],
    }
    fresh = np.repeat(glasses, 200, axis=0)
    for name, served in site.models.items():
        if world.scales[name] != "logit":
            predictor = served.model.predictor
            mean, reach = predictor.mean.predict(glasses), predictor.half_width(glasses, 0.9)
            errors = world.measure(name, fresh, rng).reshape(len(glasses), -1) - mean[:, None]
            found[f"covers {name}"] = (np.abs(errors) <= reach[:, None]).mean(axis=1).tolist()
    return found


def one_draw(make_world, seed, family=None, feeds=FEEDS):
    """`other` is with `min_chance` at `SURE` or, for another family, with no such limit."""
    rng = np.random.default_rng([seed, 2])
    world = make_world(rng)
    models, feeds = trained_models(world, rng, family), world.feeds(feeds, seed)
    site = site_of(models, world.plant)
    outcomes = solved(site, feeds)
    if family:
        other = solved(site_of(models, world.plant.model_copy(update={"min_chance": 0})), feeds)
    else:
        other = solved(site, feeds, min_chance=SURE)
    uneven = faults_near_recipes(site, outcomes)
    return judged(world, site, outcomes, rng) | {
        "other holds": judged(world, site, other, rng).get("holds", []),
        "loading": [total_loading(outcomes)],
        "other loading": [total_loading(other)],
        "ideal": [total_loading(solved(ideal_site(world), feeds))],
        "refused": [
            name in uneven or bool(objections_to(own, [])) for name, own in site.models.items()
        ],
    }


def pooled(draws):
    """Each list of `one_draw` over all draws, with the worst property's `cover` and the `share`."""
    found = {}
    for draw in draws:
        for name, values in draw.items():
            found.setdefault(name, []).extend(values)
    covers = [np.mean(values) for name, values in found.items() if name.startswith("covers")]
    return found | {"cover": min(covers), "share": sum(found["loading"]) / sum(found["ideal"])}


def marked(figure, is_met):
    return figure if is_met else f"**{figure}**"


def report_worlds(pool, seeds):
    headings = ("world", "truly within limits", "mean chance", "worst cover", "share of the ideal")
    begin_table("honesty", (*headings, f"within limits at {SURE}", "models that the gate refuses"))
    for make_world, least_share in WORLDS.items():
        found = pooled(pool.map(partial(one_draw, make_world), seeds))
        holds, chance, sure = (np.mean(found[key]) for key in ("holds", "chance", "other holds"))
        table_row(
            make_world.__name__.replace("_", " "),
            marked(
                f"{holds:.1%} of {len(found['holds'])}",
                holds >= (0.995 if make_world is worlds.starter else 0.96),
            ),
            marked(f"{chance:.1%}", -0.05 <= chance - holds <= 0.02),
            marked(f"{found['cover']:.1%}", found["cover"] >= 0.88),
            marked(f"{found['share']:.1%}", found["share"] >= least_share)
            + f" (target {least_share:.1%})" * bool(least_share),
            marked(f"{sure:.1%} of {len(found['other holds'])}", sure >= 0.995),
            f"{sum(found['refused'])} of {len(found['refused'])}",
        )


def report_families(pool, seeds):
    headings = ("family", "truly within limits", "worst cover", "share of the ideal")
    begin_table("honesty_families", (*headings, "the first and the last with `min_chance` 0"))
    for family in ("pqm", "svr", "mlp"):
        found = pooled(pool.map(partial(one_draw, worlds.wavy, family=family), seeds))
        share = sum(found["other loading"]) / sum(found["ideal"])
        table_row(
            f"`{family}`",
            f"{np.mean(found['holds']):.1%} of {len(found['holds'])}",
            f"{found['cover']:.1%}",
            f"{found['share']:.1%}",
            f"{np.mean(found['other holds']):.1%}; {share:.1%}",
        )


def held_by_a_model_without(sample, rows):
    """Whether its intervals hold those rows, and the cover in its record."""
    rest, test = sample.take(np.setdiff1d(np.arange(len(sample.values)), rows)), sample.take(rows)
    model = train(rest, TrainingSettings(), unit="1", scale="linear", origin="measured", data={})
    if not len(rows):
        return [], model.record["held_out"]["coverage"]
    errors = np.abs(test.values - model.predictor.mean.predict(test.glasses))
    return (errors <= model.predictor.half_width(test.glasses, 0.9)).tolist(), None


def report_measured(pool, seed, most_folds):
    begin_table("honesty_measured")
    for file, target, scale in (
        ("sciglass_conductivity.csv", "conductivity", "log"),
        ("waste_glasses.csv", "liquidus_C", "linear"),
    ):
        # The reader knows no lumped rare earths, so they go under the name of the first.
        table = table_of((DATA / file).read_text())
        sample = sample_from_table(table, target, scale=scale)
        names, study = np.unique(sample.groups, return_inverse=True)
        fold = np.random.default_rng(seed).permutation(len(names))[study] % most_folds
        tests = [np.flatnonzero(fold == own) for own in (-1, *np.unique(fold))]
        (_, record), *parts = pool.map(partial(held_by_a_model_without, sample), tests)
        cover = np.mean([held for part, _ in parts for held in part])
        report(
            f"`{target}`: {len(study)} rows of {len(names)} studies",
            f"{cover:.1%} on unseen studies; the record says {record:.1%}",
            "87 to 94%; within 3 points",
            0.87 <= cover <= 0.94 and abs(record - cover) <= 0.03,
        )


def main():
    asked = arguments(__doc__)
    seeds = range(asked.seed, asked.seed + (2 if asked.quick else 30))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        report_measured(pool, asked.seed, 2 if asked.quick else 10)
        report_worlds(pool, seeds)
        report_families(pool, seeds[:10])


if __name__ == "__main__":
    main()
