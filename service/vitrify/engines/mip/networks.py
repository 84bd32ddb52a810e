"""ReLU networks as rows of a programme, in OMLT's formulations.

OMLT bounds each unit by interval arithmetic, which forgets that fractions sum to 1. So it is given
the first layer's sums, or their partitions, as its inputs, each with its true extent.
"""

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
    import pyomo.environ as pyomo
    from omlt import OmltBlock
    from omlt.neuralnet import NetworkDefinition, ReluBigMFormulation, ReluPartitionFormulation
    from omlt.neuralnet.layer import DenseLayer, InputLayer
    from pyomo.repn import generate_standard_repn

    # In each hidden layer, one more unit hands the last input on.
    matrices = [np.vstack(layer) for layer in zip(network.weights, network.biases, strict=True)]
    matrices[:-1] = [np.column_stack([m, np.eye(len(m))[-1]]) for m in matrices[:-1]]
    count = PARTITIONS if relu == "partition" else 1
    parts = [
        (unit, weights[rows] @ inputs[rows])
        for unit, weights in enumerate(matrices[0].T)
        for rows in _partitions(weights, count)
    ]
    matrices[0] = np.eye(matrices[0].shape[1])[[unit for unit, _ in parts]]

    bounds = {index: extent(form) for index, (_, form) in enumerate(parts)}
    definition = NetworkDefinition(scaled_input_bounds=bounds)
    definition.add_layer(previous := InputLayer([len(parts)]))
    for depth, matrix in enumerate(matrices, 1):
        size, units = matrix.shape
        activation = "relu" if depth < len(matrices) else "linear"
        layer = DenseLayer([size], [units], matrix, np.zeros(units), activation=activation)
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
        programme.require([*terms(form), (column(model.network.inputs[index]), -1)], 0, 0)
    return [(column(model.network.outputs[0]), 1)]


def _partitions(weights: Floats, count: int) -> list[Integers]:
    """Inputs of like weight go together (Tsay et al., 2021)."""
    order = np.argsort(weights, kind="stable")
    used = order[weights[order] != 0] if weights.any() else order
    return np.array_split(used, min(count, len(used)))


def _sides(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -np.inf if lower is None else lower, np.inf if upper is None else upper
