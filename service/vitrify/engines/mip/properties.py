"""The limits that rest on models, as rows of a programme, about a point.

Each limit is written at one corner of the dosing intervals, and multiplied by the mass of that
corner's glass. A linear mean, a ReLU network and the interval's width are then exactly a linear,
piecewise linear and conic function of x. Anything else gives way to its tangent.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from vitrify.arrays import Floats
from vitrify.engines.mip.chance import PAST_COUNTING, write_log_odds, write_quotient
from vitrify.engines.mip.cone import write_length
from vitrify.engines.mip.networks import ReluFormulation, write_network
from vitrify.engines.mip.programme import Extent, Programme, Terms, scaled, terms
from vitrify.engines.mip.trees import Input, Splits, write_trees
from vitrify.formulation.chance import LOG_ODDS_PER_SD
from vitrify.formulation.charge import CHEMICALS, HEEL, WASTE, WASTE_AND_HEEL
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

    def margins(self, rows: Sequence[int]) -> list[Terms]:
        """The margins of these modelled limits, and last that of the chance of meeting them."""
        site, level = self.site, self.problem.level
        values, gradients = (part[0] for part in site.stack.slope(self.at[None]))
        margins, rooms = [], []
        for row in rows:
            if row >= len(site.typical_sd):
                index = site.modelled_limits.property[row]
                margins.append(self._region(index, values[index], gradients[index]))
                continue
            margin, widths, distance = self._property(row, values, gradients)
            margins.append(margin)
            if site.error_scale[row] and level.min_chance:
                rooms += self._room(row, margin, widths, distance, values)
        self.splits.link()
        log_odds = write_log_odds(self.programme, [scaled(room, LOG_ODDS_PER_SD) for room in rooms])
        least = level.least_log_odds if rooms else 0
        return [*margins, [(log_odds, 1), (self.programme.one, -least)]]

    def _property(self, row: int, values: Floats, gradients: Floats) -> tuple[Terms, Floats, float]:
        """Its margin, ending in the half width; the forms whose length that is; and the distance
        to the limit at the point."""
        site, limits = self.site, self.site.property_limits
        limit, limit_gradients = limits.at(self.at[None, None])
        limit_gradient = limit_gradients.reshape(-1, len(self.at))[row]
        mean, variance = limits.property[row], limits.variance[row]
        self.is_exact &= row not in limits.curved
        sign, multiplier = limits.sign[row], self.problem.level.model[mean]
        model, sd = site.stack.surrogates[mean], np.sqrt(values[variance])
        value, slope = values[mean], gradients[mean]
        rough = model if isinstance(model, Piecewise) and self.purpose != "sketch" else None
        if rough and isinstance(rough.pieces, Trees) and rough.pieces.slopes is None:
            slope = rough.linear
        pull = sign * (slope - limit_gradient) - multiplier * gradients[variance] / sd / 2
        held = self._corner(pull)
        if rough:
            prediction = self._piecewise(rough, held, sign)
        else:
            self.is_exact &= isinstance(model, Quadratic) and not model.hessian.any()
            prediction = terms(self._tangent(value, slope, held))
        own = self._tangent(limit[0, row], limit_gradient, held)
        spread = self._root(variance, sd, gradients[variance], held)
        process = self._process_error(
            gradients[mean] - limit_gradient, limits.batched[row] * limit_gradient
        )
        parts = np.vstack([multiplier * spread, self.problem.level.process * process])
        width = write_length(self.programme, parts, self.near)
        margin = [*scaled([*prediction, *terms(-own)], sign), (width, -1)]
        return margin, parts, sign * (value - limit[0, row])

    def _room(
        self, row: int, margin: Terms, widths: Floats, distance: float, values: Floats
    ) -> list[Terms]:
        """The distance to the limit, in standard deviations: ratio · (1 + margin / half width).

        For a recipe it is taken to first order in the half width. A bound errs towards more room,
        and leaves out a limit for which it cannot.
        """
        level, one = self.problem.level, self.programme.one
        _, width, error = 2 * (level.to_limits @ values).reshape(3, -1)[:, row]
        half_width = float(np.linalg.norm(widths @ self.near))
        spare = max(distance / half_width - 1, 0)
        if self.purpose != "bound":
            process = max(half_width**2 - width, 0) / level.process**2
            ratio = half_width / np.sqrt(max(error + process, 1e-24))
            room = scaled([*margin, (margin[-1][0], -spare)], ratio / half_width)
            return [[*room, (one, ratio * (1 + spare))]]
        ratio = max(level.reach[row] / np.sqrt(self.site.error_scale[row]), level.process)
        least = self._least_length(widths)
        if values[self.site.modelled_limits.noise[row]] or least <= 0:
            return []
        # A length is convex, so it is greatest with no chemical, or with one alone.
        corners = widths[:, -1:] + np.pad(widths[:, :-1], [(0, 0), (0, 1)])
        widest = float(np.linalg.norm(corners, axis=0).max())
        enough = (level.least_log_odds + PAST_COUNTING) / (LOG_ODDS_PER_SD * ratio) - 1
        quotient = write_quotient(self.programme, margin, (least, widest), spare, enough)
        return [[(quotient, ratio), (one, ratio)]]

    def _least_length(self, forms: Floats) -> float:
        """A length is at least its part along any direction, so a few likely ones are tried."""
        near = forms @ self.near
        shortest = forms[:, -1] - forms[:, :-1] @ np.linalg.lstsq(forms[:, :-1], forms[:, -1])[0]
        blends = (share * near + (1 - share) * shortest for share in (1, 0.6, 0.3, 0))
        return max(self.extent(own @ forms / (np.linalg.norm(own) + 1e-300))[0] for own in blends)

    def _region(self, index: int, square: float, gradient: Floats) -> Terms:
        """2 (1 - unusualness), which is never under 1 - its square, and equals it at the edge."""
        held = self._corner(-gradient)
        forms = self._root(index, np.sqrt(max(square, 1e-12)), gradient, held)
        margin = [*terms(2 * held[-1]), (write_length(self.programme, forms, self.near), -2)]
        if self.purpose == "bound":
            return margin
        process = self.problem.level.process * self._process_error(gradient, 0 * gradient)
        return [*margin, (self.programme.one, -float(np.linalg.norm(process @ self.near)))]

    def _corner(self, pull: Floats) -> Floats:
        """Forms of each column and then of the mass, with every dose at the end against `pull`,
        and every bounded error likewise."""
        effect = (self.oxides[CHEMICALS] - self.at) @ pull
        errors = np.diag(-np.sign(effect) * self.site.dosing_tolerance)
        held = self.glass + self.oxides[CHEMICALS].T @ np.pad(errors, [(0, 0), (0, 1)])
        if self.problem.bounded_errors is not None:
            bounded, shares = self.problem.bounded_errors[0], self.shares[WASTE_AND_HEEL]
            harm = (shares @ self.near) @ (
                bounded @ (pull - (pull @ self.at) * self.site.columns.mass)
            )
            held += bounded[:, harm < 0].sum(axis=1).T @ shares
        return np.vstack([held, self.site.columns.mass @ held])

    def _tangent(self, value: float, gradient: Floats, held: Floats) -> Floats:
        form: Floats = np.append(gradient, value - gradient @ self.at) @ held
        return form

    def _root(self, index: int, sd: float, gradient: Floats, held: Floats) -> Floats:
        """Forms whose squares sum to a variance of the site's stack, or to a region's square."""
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
        by_column, waste, heel = effects(gap, each)[:, None], self.shares[WASTE], self.shares[HEEL]
        analysis = by_column * np.sqrt(problem.analysis_variance[0, :, None]) * waste
        amounts = (effects(gap, self.oxides) * np.sqrt(problem.source_variance[0]))[
            :, None
        ] * self.shares
        if errors := problem.heel_errors:
            analysis += by_column * errors.analysis_sd[0, :, None] * heel
            carried = effects(gap, errors.shifts[0])[:, None] * heel
            carried[: len(amounts)] += amounts
            amounts = carried
        else:  # they are all in proportion to the waste
            analysis = np.sqrt(by_column[:, 0] ** 2 @ problem.analysis_variance[0]) * waste
        kept = effects(gap + steady, each) * columns.retention_rsd
        return np.vstack([analysis, amounts, kept[:, None] * self.glass])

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
            if problem.bounded_errors is not None:
                bounded = problem.bounded_errors[0] @ (
                    weights - (weights @ self.at) * self.site.columns.mass
                )
                reach[-1] += np.abs((self.shares[WASTE_AND_HEEL] @ self.near) @ bounded).sum()
        if self.purpose == "wary":
            errors = problem.level.process * self._process_error(weights, 0 * weights)
            reach[-1] += np.linalg.norm(errors @ self.near)
        form, low, high = form + shift * self.one, low + shift, high + shift
        most = reach[:-1].max() + reach[-1]  # the shares sum to 1 at most
        return Input(form - reach, low - most, high), Input(form + reach, low, high + most)
