"""A kernel bound to stored points: the functions k(·, z), and derivatives of sums of them.

The gradient of a leaf's argument is a part that depends on the glass plus a part that depends on
the point. So every sum over points is a matrix product.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vitrify.arrays import Floats
from vitrify.surrogates.algebra import Algebra
from vitrify.surrogates.inner_kernels import InnerLeaf
from vitrify.surrogates.kernels import Kernel, Leaf

# With fewer glasses than this, a table of each point's outer products costs more than it saves.
_GLASSES_WORTH_A_TABLE = 24
_BAND = 4  # rows of that table made at once, so that it stays in the cache


class Argument(NamedTuple):
    """A leaf's argument for n glasses and m points."""

    value: Floats
    """(n, m)"""
    glass_slope: Floats
    """(n, d)"""
    point_slope: Floats
    """(m, d). The gradient is the sum of the two slopes."""
    curvature: Floats
    """(d,): the diagonal of the Hessian."""


class Block:
    """A kernel at n glasses and m points, ready to be differentiated up to `order`."""

    def __init__(
        self, kernel: Kernel, arguments: dict[Leaf, Argument], shape: Sequence[int], order: int
    ) -> None:
        self._arguments = arguments
        self._count, self._points, self._size = shape
        self.jet = kernel.jet(lambda leaf: arguments[leaf].value, order)
        self.value = self._full(self.jet.value)

    def _full(self, values: Floats) -> Floats:
        shape = (self._count, self._points)
        return values if values.shape == shape else np.broadcast_to(values, shape)

    def gradient(self, weights: Floats) -> Floats:
        """(n, d): Σ weights ∇k over the points, for weights of shape (m,) or (n, m)."""
        total = np.zeros((self._count, self._size))
        for leaf, derivative in self.jet.first:
            argument, share = self._arguments[leaf], self._full(derivative * weights)
            total += share.sum(1)[:, None] * argument.glass_slope + share @ argument.point_slope
        return total

    def jacobian(self) -> Floats:
        """(n, d, m): ∇k for each point."""
        total = np.zeros((self._count, self._size, self._points))
        for leaf, derivative in self.jet.first:
            argument = self._arguments[leaf]
            slope = argument.point_slope.T
            if argument.glass_slope.any():
                slope = slope + argument.glass_slope[:, :, None]
            total += slope * derivative[:, None, :] if derivative.ndim else slope * derivative
        return total

    def hessian(self, weights: Floats) -> Floats:
        """(n, d, d): Σ weights ∇²k over the points."""
        total = np.zeros((self._count, self._size, self._size))
        diagonal = np.arange(self._size)
        for leaf, derivative in self.jet.first:
            curvature = self._arguments[leaf].curvature
            if curvature.any():
                share = self._full(derivative * weights)
                total[:, diagonal, diagonal] += share.sum(1)[:, None] * curvature
        for left, right, derivative in self.jet.second:
            a, b = self._arguments[left], self._arguments[right]
            share = self._full(derivative * weights)
            summed = share.sum(1)[:, None] * b.glass_slope + share @ b.point_slope
            lefts = np.stack([a.glass_slope, share @ a.point_slope], axis=2)
            total += lefts @ np.stack([summed, b.glass_slope], axis=1)
            _add_outer_products(total, share, a.point_slope.T, b.point_slope.T, left is right)
        return (total + total.mT) / 2


def _add_outer_products(total: Floats, share: Floats, a: Floats, b: Floats, same: bool) -> None:
    """Add a matrix whose symmetric part is that of Σ share · a b', over the columns of a and b."""
    if len(share) < _GLASSES_WORTH_A_TABLE:
        total += (share[:, None, :] * a) @ b.T
        return
    for start in range(0, len(a), _BAND):
        end = start + _BAND
        table = a[start:end, None] * b[start:]
        if not same:
            table += b[start:end, None] * a[start:]
        band = (share @ table.reshape(-1, a.shape[1]).T).reshape(len(share), *table.shape[:2])
        band[:, :, :_BAND] /= 2  # on the diagonal both triangles are there
        total[:, start:end, start:] += 2 * band if same else band


class Basis:
    """The functions k(·, z) for each row z of `points`."""

    def __init__(self, kernel: Kernel, points: Floats) -> None:
        self.kernel = kernel
        self.points = points
        self._middle = points.mean(0) if len(points) else points.sum(0)
        self._sides = {leaf: self._point_side(leaf) for leaf in kernel.leaves()}

    def _point_side(self, leaf: Leaf) -> tuple[Floats, Floats]:
        if isinstance(leaf, InnerLeaf):
            slope = np.asfortranarray((self.points - leaf.centre) * leaf.weights)
            return slope, np.asarray(leaf.offset, float)
        shifted = self.points - self._middle  # distances lose fewer digits about the middle
        return np.asfortranarray(-2 * shifted * leaf.weights), shifted**2 @ leaf.weights

    def _argument(self, leaf: Leaf, glasses: Floats) -> Argument:
        point_slope, constant = self._sides[leaf]
        if isinstance(leaf, InnerLeaf):
            value = (glasses - leaf.centre) @ point_slope.T
            value += constant
            return Argument(value, np.zeros(glasses.shape), point_slope, 0 * leaf.weights)
        shifted = glasses - self._middle
        value = shifted @ point_slope.T
        value += constant
        value += (shifted**2 @ leaf.weights)[:, None]
        np.maximum(value, 0, out=value)
        return Argument(value, 2 * shifted * leaf.weights, point_slope, 2 * leaf.weights)

    def at(self, glasses: Floats, order: int = 0) -> Block:
        """k(g, z) for each glass and point."""
        arguments = {leaf: self._argument(leaf, glasses) for leaf in self._sides}
        return Block(self.kernel, arguments, (len(glasses), *self.points.shape), order)

    def write(self, algebra: Algebra, glass: Sequence[str]) -> list[str]:
        """k(g, z) as an expression for each point. A squared distance becomes a linear form.

        Its overall length scale is kept outside, so that models of the same glasses can share it.
        """
        squares = [f"{name}^2" for name in glass]
        radial = [leaf for leaf in self._sides if not isinstance(leaf, InnerLeaf)]
        scales = {leaf: float(leaf.weights.max()) or 1.0 for leaf in radial}
        shapes = {leaf: leaf.weights / scales[leaf] for leaf in radial}
        norms = {leaf: algebra.linear(shapes[leaf], squares) for leaf in radial}

        def write_point(point: Floats) -> str:
            def leaf_text(leaf: Leaf) -> str:
                if isinstance(leaf, InnerLeaf):
                    slope = (point - leaf.centre) * leaf.weights
                    name = algebra.linear(slope, glass, leaf.offset - float(slope @ leaf.centre))
                else:
                    slope = np.append(-2 * point * shapes[leaf], 1)
                    constant = float(point**2 @ shapes[leaf])
                    distance = algebra.linear(slope, [*glass, norms[leaf]], constant)
                    name = f"({scales[leaf]!r}*{distance})"
                return leaf.curve_text(name, algebra.define)

            return self.kernel.text(leaf_text)

        return [write_point(point) for point in self.points]


def own_block(kernel: Kernel, glasses: Floats, order: int = 0) -> Block:
    """k(g, g) as a function of g, in a block of one column."""
    count, size = glasses.shape
    no_slope = np.zeros((1, size))

    def argument(leaf: Leaf) -> Argument:
        if not isinstance(leaf, InnerLeaf):
            return Argument(np.zeros((count, 1)), np.zeros((count, size)), no_slope, no_slope[0])
        shifted = glasses - leaf.centre
        value = leaf.offset + shifted**2 @ leaf.weights
        return Argument(value[:, None], 2 * shifted * leaf.weights, no_slope, 2 * leaf.weights)

    return Block(
        kernel, {leaf: argument(leaf) for leaf in kernel.leaves()}, (count, 1, size), order
    )


def write_own(kernel: Kernel, algebra: Algebra, glass: Sequence[str]) -> str:
    """k(g, g) as an expression."""

    def leaf_text(leaf: Leaf) -> str:
        if not isinstance(leaf, InnerLeaf):
            return "1"
        squares = [f"({name}-({c:.17g}))^2" for name, c in zip(glass, leaf.centre, strict=True)]
        return leaf.curve_text(algebra.linear(leaf.weights, squares, leaf.offset), algebra.define)

    return kernel.text(leaf_text)
