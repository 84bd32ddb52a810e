"""Each family of models: trained by the command, and asked for predictions and for a recipe."""

import warnings

import numpy as np
import polars
from sklearn import ensemble, gaussian_process, linear_model, neural_network, svm, tree
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from bench.common import timed
from bench.paths.commands import import_s
from bench.paths.figures import against_peer, duration, typical_s
from bench.paths.subjects import unwrapped
from vitrify.uncertainty.property_model import PropertyModel, to_modelled

_KERNEL = gaussian_process.kernels.Matern(10, nu=2.5) + gaussian_process.kernels.WhiteKernel(0.05)
# scikit-learn's nearest estimators, at our sizes. Its processes are spared the search for a kernel.
PEERS = {
    "gpr": [gaussian_process.GaussianProcessRegressor(_KERNEL, optimizer=None, normalize_y=True)],
    "pqm": [PolynomialFeatures(), linear_model.OrthogonalMatchingPursuit(n_nonzero_coefs=80)],
    "svr": [svm.SVR(C=10, epsilon=0.05)],
    "mlp": [
        neural_network.MLPRegressor(
            hidden_layer_sizes=[24], activation="tanh", solver="lbfgs", max_iter=300
        )
    ],
    "gbt": [ensemble.HistGradientBoostingRegressor(max_depth=2, max_bins=16, early_stopping=False)],
    "forest": [ensemble.RandomForestRegressor(30, max_depth=3, max_features=0.5)],
    "linear_tree": [tree.DecisionTreeRegressor(max_depth=2)],
    "logistic": [linear_model.LogisticRegression()],
    "gp_classifier": [gaussian_process.GaussianProcessClassifier(_KERNEL.k1, optimizer=None)],
}
CLASSIFIERS = ("logistic", "gp_classifier")
MOST_ROWS_FOR_THE_CLASSIFIER = 1500  # its peer takes minutes on more


def measure(subject):
    data, folder = subject.copy_of_data("families"), subject.folder
    table = polars.read_csv(folder / "glasses.csv")
    glasses, values = table[:, : len(subject.plant.components)], table[:, -1].to_numpy()
    passes = values < np.median(values)
    verdicts = glasses.with_columns(passes=np.where(passes, "pass", "fail"))
    verdicts.head(MOST_ROWS_FOR_THE_CLASSIFIER).write_csv(folder / "verdicts.csv")
    subject.run("datasets", "add", "verdicts", "verdicts.csv", "--origin", "simulated", data=data)
    start_s, fresh = (
        import_s("polars, sklearn.pipeline"),
        np.resize(subject.new_glasses, (10_000, glasses.width)),
    )
    with subject.service(data) as client:
        for family, steps in PEERS.items():
            words = [
                "--dataset",
                "glasses",
                "--target",
                subject.target,
                *["--log"] * (subject.scale == "log"),
            ]
            known = glasses.to_numpy(), to_modelled(values, subject.scale)
            if family in CLASSIFIERS:
                words = ["--dataset", "verdicts", "--target", "passes"]
                known = [own[:MOST_ROWS_FOR_THE_CLASSIFIER] for own in (known[0], passes)]
            train_s, _ = subject.run(
                "models", "train", family, "--family", family, *words, data=data
            )
            peer, peer_s = timed(
                _judged_and_fitted, make_pipeline(StandardScaler(), *steps), *known
            )
            model = PropertyModel.from_bytes(
                unwrapped(client.get(f"/v1/models/{family}/versions/1/file").content)
            )
            predict_s = [
                typical_s(lambda _, own=own: own.predict(fresh), 5, 1)
                for own in (model.predictor.mean, peer)
            ]
            recipe = _recipe_with(subject, client, family)
            yield (
                f"`{family}`",
                f"{against_peer(train_s, start_s + peer_s)}; {against_peer(*predict_s)}; {recipe}",
            )


def _judged_and_fitted(peer, glasses, values):
    with warnings.catch_warnings(action="ignore"):
        cross_val_predict(peer, glasses, values, cv=5)
        return peer.fit(glasses, values)


def _recipe_with(subject, client, family):
    """A default request, with this model serving the last property."""
    plant = subject.plant.model_dump(mode="json", exclude_defaults=True)
    plant |= {"name": family, "reference_feeds": plant["reference_feeds"][:2]}
    plant["properties"][subject.target]["model"] = family
    if family in CLASSIFIERS:
        plant["properties"][subject.target] = {
            "model": family,
            "unit": "probability",
            "minimum": 0.2,
        }
    promotion = {"version": 1, "override": True, "reason": "benchmark"}
    client.post(f"/v1/models/{family}/promote", json=promotion).raise_for_status()
    if client.post("/v1/plants", json=plant).is_error:
        return "no recipe"
    replies = [client.post("/v1/optimize", json=subject.request(plant=family))]
    while len(replies) < 7 and sum(reply.elapsed.total_seconds() for reply in replies) < 3:
        replies.append(
            client.post("/v1/optimize", json=subject.request(len(replies), plant=family))
        )
    if not any(reply.is_success for reply in replies):
        return "no recipe"
    return duration(np.median([reply.elapsed.total_seconds() for reply in replies]))
