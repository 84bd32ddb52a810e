"""Property limits as rows of a programme, about a point.

Each limit is written at one corner of the dosing intervals, and multiplied by the mass of that
corner's glass. A linear mean, a ReLU network and the interval's width are then exactly a linear,
piecewise linear and conic function of x. Anything else gives way to its tangent.
"""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.mip.cone import write_length
from vitrify.engines.mip.networks import ReluFormulation, write_network
from vitrify.engines.mip.programme import Extent, Programme, Terms, scaled, terms
from vitrify.engines.mip.trees import Input, Splits, write_trees
from vitrify.formulation.charge import CHEMICALS, WASTE
from vitrify.formulation.problem import Problem
from vitrify.surrogates.piecewise import Piecewise
from vitrify.surrogates.quadratic import Quadratic
from vitrify.surrogates.rectifiers import Rectifiers
from vitrify.surrogates.trees import Trees

Purpose = Literal["sketch", "recipe", "wary", "bound"]
"""A `sketch` puts trends in place of trees and networks. A `recipe` keeps clear of harmful splits
by its dosing errors, and a `wary` one by its process errors too. A `bound` errs the other way in
everything, so that it admits each recipe that the check passes."""

CLEARANCE = 2e-6  # of an input from a split, for the solver's tolerance


class PropertyWriter:
    def __init__(
        self,
        programme: Programme,
        problem: Problem,
        x: Floats,
        extent: Extent,
        purpose: Purpose,
        relu: ReluFormulation,
    ) -> None:
        self.programme, self.problem, self.site = programme, problem, problem.site
        self.extent, self.purpose, self.relu = extent, purpose, relu
        self.is_exact = True
        """Whether no tangent has stood in for a model or a limit."""
        self.near, self.oxides = np.append(x, 1), problem.oxides[0]
        self.shares = np.vstack([problem.shares_slope[0], problem.shares_origin[0]]).T
        self.glass = self.oxides.T @ self.shares
        self.at, self.one = self.glass @ self.near, np.eye(len(self.near))[-1]
        self.splits = Splits(programme, extent)

    def margins(self, rows: Iterable[int]) -> list[Terms]:
        """The margins of these property limits."""
        site, limits = self.site, self.site.property_limits
        values, gradients = (part[0] for part in site.stack.slope(self.at[None]))
        limit, limit_gradients = limits.at(self.at[None, None])
        limit_gradients = limit_gradients.reshape(-1, len(self.at))
        margins = []
        for row in rows:
            mean, variance = limits.property[row], limits.variance[row]
            self.is_exact &= row not in limits.curved
            sign, multiplier = limits.sign[row], self.problem.level.model[mean]
            model, sd = site.stack.surrogates[mean], np.sqrt(values[variance])
            value, slope = values[mean], gradients[mean]
            rough = model if isinstance(model, Piecewise) and self.purpose != "sketch" else None
            if rough and isinstance(rough.pieces, Trees) and rough.pieces.slopes is None:
                slope = rough.linear
            pull = sign * (slope - limit_gradients[row]) - multiplier * gradients[variance] / sd / 2
            held = self._corner(pull)
            if rough:
                prediction = self._piecewise(rough, held, sign)
            else:
                self.is_exact &= isinstance(model, Quadratic) and not model.hessian.any()
                prediction = terms(self._tangent(value, slope, held))
            own = self._tangent(limit[0, row], limit_gradients[row], held)
            spread = self._model_error(variance, sd, gradients[variance], held)
            process = self._process_error(
                gradients[mean] - limit_gradients[row], limits.batched[row] * limit_gradients[row]
            )
            parts = np.vstack([multiplier * spread, self.problem.level.process * process])
            width = write_length(self.programme, parts, self.near)
            margins.append([*scaled([*prediction, *terms(-own)], sign), (width, -1)])
        self.splits.link()
        return margins

    def _corner(self, pull: Floats) -> Floats:
        """Forms of each column and then of the mass, with every dose at the end against `pull`."""
        effect = (self.oxides[CHEMICALS] - self.at) @ pull
        errors = np.diag(-np.sign(effect) * self.site.dosing_tolerance)
        held = self.glass + self.oxides[CHEMICALS].T @ np.pad(errors, [(0, 0), (0, 1)])
        return np.vstack([held, self.site.columns.mass @ held])

    def _tangent(self, value: float, gradient: Floats, held: Floats) -> Floats:
        form: Floats = np.append(gradient, value - gradient @ self.at) @ held
        return form

    def _model_error(self, index: int, sd: float, gradient: Floats, held: Floats) -> Floats:
        """Forms whose squares sum to the model's variance."""
        variance = self.site.stack.surrogates[index]
        if isinstance(variance, Quadratic):
            edge = variance.linear[None] / 2
            whole = np.block([[variance.hessian / 2, edge.T], [edge, np.array(variance.constant)]])
            sizes, axes = np.linalg.eigh(held.T @ whole @ held)
            if sizes[0] > -1e-9 * sizes[-1]:
                forms: Floats = (axes * np.sqrt(np.maximum(sizes, 0))).T
                return forms
        self.is_exact = False
        return self._tangent(sd, gradient / sd / 2, held)[None]

    def _process_error(self, gap: Floats, steady: Floats) -> Floats:
        """Forms whose squares sum to the process variance. `steady` ignores retention."""
        problem, columns = self.problem, self.site.columns

        def effects(gradient: Floats, directions: Floats) -> Floats:
            """Of adding each direction, which dilutes the rest."""
            own, mass = directions @ gradient, directions @ columns.mass
            if self.purpose != "bound":
                diluted: Floats = own - mass * (gradient @ self.at)
                return diluted
            low, high = self.extent(gradient @ self.glass)
            least: Floats = own - np.clip(own, mass * low, mass * high)
            # The check takes this error at a corner of its own.
            return least * max(1 - 3 * float(self.site.dosing_tolerance.max()), 0)

        each = np.eye(columns.size)
        analysis = np.sqrt(effects(gap, each) ** 2 @ problem.analysis_variance[0])
        amounts = effects(gap, self.oxides) * np.sqrt(problem.source_variance[0])
        kept = effects(gap + steady, each) * columns.retention_rsd
        return np.vstack(
            [
                analysis * self.shares[WASTE],
                amounts[:, None] * self.shares,
                kept[:, None] * self.glass,
            ]
        )

    def _piecewise(self, model: Piecewise, held: Floats, sign: float) -> Terms:
        plane, mass = np.append(model.linear, model.constant) @ held, held[-1]
        inputs = np.vstack([np.vstack([model.matrix, model.shift]).T @ held, mass])
        if isinstance(model.pieces, Rectifiers):
            output = write_network(self.programme, self.extent, model.pieces, inputs, self.relu)
            return [*terms(plane), *output]
        assert isinstance(model.pieces, Trees)
        near = self.at @ model.matrix + model.shift
        ends = cache(lambda index: self._ends(model.matrix[:, index], model.shift.item(index)))
        value, low, high = write_trees(self.splits, model.pieces, ends, near, sign, inputs)
        if model.pieces.slopes is None:
            # The leaves are not multiplied by the mass, which is within a dosing error of 1.
            usual = np.clip(model.pieces.predict(near[None])[0], low, high)
            plane += usual * (mass - self.one)
            if self.purpose == "bound":
                error = np.abs(self.extent(mass - self.one)).max() * max(high - usual, usual - low)
                plane += sign * error * self.one
        return [*terms(plane), *value]

    def _ends(self, weights: Floats, shift: float) -> tuple[Input, Input]:
        """The least and the greatest value that dosing errors can give an input."""
        problem, tolerance = self.problem, self.site.dosing_tolerance
        form, own = weights @ self.glass, self.oxides @ weights
        (low, high), chemicals = self.extent(form), own[CHEMICALS]
        if self.purpose == "bound":
            reach = np.append(tolerance * np.abs(chemicals - np.clip(chemicals, low, high)), 0)
        else:
            apart = np.maximum(high - own, own - low)
            displaced = apart[CHEMICALS] + apart[WASTE] * problem.waste_displaced[0]
            rounding = problem.rounding_kg[0] @ displaced * problem.per_kg(self.near[None, :-1])[0]
            reach = np.append(
                tolerance * apart[CHEMICALS] / (1 - tolerance.max()),
                rounding + CLEARANCE * np.abs(weights).max(),
            )
        if self.purpose == "wary":
            errors = problem.level.process * self._process_error(weights, 0 * weights)
            reach[-1] += np.linalg.norm(errors @ self.near)
        form, low, high = form + shift * self.one, low + shift, high + shift
        most = reach[:-1].max() + reach[-1]  # the shares sum to 1 at most
        return Input(form - reach, low - most, high), Input(form + reach, low, high + most)
