"""ReLU networks as rows of a programme, in OMLT's formulations.

OMLT bounds each unit by interval arithmetic, which forgets that fractions sum to 1. So it is given
the first layer's sums, or their partitions, as its inputs, each with its true extent.
"""

# mypy: disable-error-code="import-untyped, no-untyped-call"

from typing import TYPE_CHECKING, Literal

import numpy as np

from vitrify.arrays import Floats, Integers
from vitrify.engines.mip.programme import Extent, Programme, Terms, terms
from vitrify.surrogates.rectifiers import Rectifiers

if TYPE_CHECKING:
    from pyomo.core.base.var import VarData

ReluFormulation = Literal["big-m", "partition"]
PARTITIONS = 2


def write_network(
    programme: Programme, extent: Extent, network: Rectifiers, inputs: Floats, relu: ReluFormulation
) -> Terms:
    """The output, at the forms `inputs`. The last is positive, and multiplies every bias."""
    # In each hidden layer, one more unit hands the last input on.
    matrices = [np.vstack(layer) for layer in zip(network.weights, network.biases, strict=True)]
    matrices[:-1] = [np.column_stack([m, np.eye(len(m))[-1]]) for m in matrices[:-1]]
    # Units that are always off are left out, and so are those whose output is simply linear.
    sums = matrices[0].T @ inputs
    low, high = np.array([extent(form) for form in sums]).T
    linear = (low >= 0) & (len(matrices) == 2)
    output = terms(matrices[1][linear, 0] @ sums[linear])
    if not (kept := (high > 0) & ~linear).any():
        return output
    matrices[:2] = matrices[0][:, kept], matrices[1][kept]
    return [*output, (_write_layers(programme, extent, matrices, inputs, relu), 1)]


def _write_layers(
    programme: Programme,
    extent: Extent,
    matrices: list[Floats],
    inputs: Floats,
    relu: ReluFormulation,
) -> int:
    import pyomo.environ as pyomo
    from omlt import OmltBlock
    from omlt.neuralnet import NetworkDefinition, ReluBigMFormulation, ReluPartitionFormulation
    from omlt.neuralnet.layer import DenseLayer, InputLayer
    from pyomo.repn import generate_standard_repn

    count = PARTITIONS if relu == "partition" else 1
    parts = [
        (unit, weights[rows] @ inputs[rows])
        for unit, weights in enumerate(matrices[0].T)
        for rows in _partitions(weights, count)
    ]
    matrices[0] = np.eye(matrices[0].shape[1])[[unit for unit, _ in parts]]

    # OMLT starts each input at 0, and Pyomo warns if that is out of bounds. So they are centred.
    extents = np.array([extent(form) for _, form in parts])
    middles = extents.mean(axis=1)
    halves = np.abs(extents[:, 1] - middles).tolist()
    bounds = {index: (-half, half) for index, half in enumerate(halves)}
    definition = NetworkDefinition(scaled_input_bounds=bounds)
    previous: InputLayer | DenseLayer = InputLayer([len(parts)])
    definition.add_layer(previous)
    for depth, matrix in enumerate(matrices, 1):
        size, units = matrix.shape
        activation = "relu" if depth < len(matrices) else "linear"
        biases = middles @ matrix if depth == 1 else np.zeros(units)
        layer = DenseLayer([size], [units], matrix, biases, activation=activation)
        definition.add_layer(layer)
        definition.add_edge(previous, layer)
        previous = layer
    model = pyomo.ConcreteModel()
    model.network = OmltBlock()
    model.network.build_formulation(
        ReluPartitionFormulation(definition, lambda weights: _partitions(weights, count))
        if relu == "partition"
        else ReluBigMFormulation(definition)
    )

    columns: dict[int, int] = {}

    def column(variable: "VarData") -> int:
        if id(variable) not in columns:
            columns[id(variable)] = programme.variable(
                *_sides(variable.lb, variable.ub), whole=variable.is_binary()
            )
        return columns[id(variable)]

    for row in model.component_data_objects(pyomo.Constraint, active=True):
        body = generate_standard_repn(row.body, quadratic=False)
        weighted = zip(map(column, body.linear_vars), body.linear_coefs, strict=True)
        programme.require([*weighted, (programme.one, body.constant)], *_sides(row.lb, row.ub))
    for index, (_, form) in enumerate(parts):
        offset = [*terms(form), (column(model.network.inputs[index]), -1)]
        programme.require(offset, middles[index], middles[index])
    return column(model.network.outputs[0])


def _partitions(weights: Floats, count: int) -> list[Integers]:
    """Inputs of like weight go together (Tsay et al., 2021)."""
    order = np.argsort(weights, kind="stable")
    used = order[weights[order] != 0] if weights.any() else order
    return np.array_split(used, min(count, len(used)))


def _sides(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -np.inf if lower is None else lower, np.inf if upper is None else upper
