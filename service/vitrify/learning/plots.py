"""Parity and calibration plots of a comparison, with a panel for each model."""

import io
import math
import textwrap
from typing import TYPE_CHECKING, Literal

import numpy as np

from vitrify.learning.comparison import Comparison, PairingResult
from vitrify.uncertainty.property_model import from_modelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Plot = Literal["parity", "calibration"]

_PANEL_INCHES = 4.2
_MARKERS = "osD^v<>PX*"


def draw(comparison: Comparison, plot: Plot) -> bytes:
    """A PNG image."""
    from matplotlib.figure import Figure

    count = len(comparison.parity)
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    figure = Figure((columns * _PANEL_INCHES, rows * _PANEL_INCHES + 0.4), layout="constrained")
    target = textwrap.shorten(comparison.target, 40, placeholder="…")
    figure.suptitle(f"{target}: held-out {plot}", parse_math=False)
    for place, model in enumerate(comparison.parity, 1):
        axes = figure.add_subplot(rows, columns, place, box_aspect=1)
        axes.set_title(textwrap.fill(model[:120], 40), parse_math=False)
        axes.grid(alpha=0.25)
        pairings = [p for p in comparison.pairings if p.model == model and not p.error]
        panel = _calibration if plot == "calibration" else _parity
        panel(axes, comparison, pairings)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def _parity(axes: "Axes", comparison: Comparison, pairings: list[PairingResult]) -> None:
    first = pairings[0]
    points = comparison.parity[first.model]
    measured, predicted = np.array(points.measured), np.array(points.predicted)
    if comparison.scale == "logit":
        chances = from_modelled(predicted, "logit")
        outcomes = [chances[measured == 0], chances[measured == 1]]
        axes.hist(outcomes, 10, range=(0, 1), label=["failed", "passed"], color=["C1", "C0"])
        axes.set(xlabel="predicted chance of passing", ylabel="glasses")
        axes.legend(loc="upper center")
        return
    if points.half_width:
        missed = np.abs(measured - predicted) > points.half_width
        axes.plot(measured[~missed], predicted[~missed], ".", alpha=0.5, label="in 90% interval")
        axes.plot(measured[missed], predicted[missed], "x", markersize=4, label="outside it")
    else:
        axes.plot(measured, predicted, ".", label="held-out row")
    ends = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
    axes.plot(ends, ends, color="0.3", linewidth=0.8)
    suffix = " (ln)" if comparison.scale == "log" else ""
    axes.set(xlim=ends, ylim=ends, xlabel=f"measured{suffix}", ylabel=f"predicted{suffix}")
    axes.legend(title=f"{first.interval}\nRMSE {first.rmse:.3g}", loc="upper left", fontsize=8)


def _calibration(axes: "Axes", comparison: Comparison, pairings: list[PairingResult]) -> None:
    axes.plot((0, 1), (0, 1), color="0.3", linewidth=0.8)
    methods = sorted({pairing.interval for pairing in comparison.pairings})
    for pairing in sorted(pairings, key=lambda pairing: pairing.rmsce or 0):
        if pairing.classification:
            curve = [(part.predicted, part.observed) for part in pairing.classification.bins]
        else:
            curve = [(level.confidence, level.coverage) for level in pairing.levels]
        style = methods.index(pairing.interval) % len(_MARKERS)
        axes.plot(
            *np.transpose(curve),
            f"C{style}-{_MARKERS[style]}",
            markersize=3,
            linewidth=1,
            label=f"{pairing.interval} ({pairing.rmsce:.3f})",
        )
    if comparison.scale == "logit":
        axes.set(xlabel="predicted chance of passing", ylabel="share that passed")
    else:
        axes.set(xlabel="confidence", ylabel="coverage")
    axes.legend(title="interval (RMSCE)", fontsize=7, title_fontsize=8)
