"""Dense networks from ONNX files. The graph is read as a list of layers, and is never run."""

from typing import TYPE_CHECKING

import numpy as np

from vitrify.arrays import Floats
from vitrify.errors import InvalidInputError, TooLargeError
from vitrify.extras import require
from vitrify.surrogates.base import Surrogate
from vitrify.surrogates.network import AnyActivation, dense_network
from vitrify.surrogates.quadratic import Quadratic

if TYPE_CHECKING:
    from onnx import GraphProto, NodeProto, TensorProto

MOST_BYTES = 64 << 20
MOST_NODES = 500
MOST_UNITS = 2048

_ACTIVATIONS: dict[str, AnyActivation] = {"Relu": "relu", "Tanh": "tanh", "Sigmoid": "logistic"}
# None of these changes a row of numbers. A change of its length would fail at the next layer.
_NEUTRAL = ("Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze")
_FLOAT, _DOUBLE = 1, 11
_SUPPORTED = "Supported is one chain of dense layers with Relu, Tanh or Sigmoid between them"


def read_network(content: bytes) -> tuple[Surrogate, int]:
    """The network as a function of its inputs, and how many those are."""
    require("onnx", "onnx")
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    if len(content) > MOST_BYTES:
        raise TooLargeError(f"an ONNX file holds at most {MOST_BYTES >> 20} MB", "file")
    try:
        graph = onnx.load_model_from_string(content).graph
    except DecodeError as error:
        raise InvalidInputError("it is not an ONNX file", "file") from error
    try:
        with np.errstate(all="ignore"):
            return _Chain(graph).network()
    except (LookupError, TypeError, ValueError) as error:
        raise InvalidInputError(f"{error}. {_SUPPORTED}", "file") from error


def _array(tensor: "TensorProto") -> Floats:
    from onnx import numpy_helper

    if tensor.external_data or tensor.data_location:
        raise InvalidInputError(
            "its weights are in another file; export it as one (external_data=False)", "file"
        )
    return numpy_helper.to_array(tensor).astype(float)


class _Chain:
    """The layers so far, and the affine map since the last activation."""

    def __init__(self, graph: "GraphProto") -> None:
        if len(graph.node) > MOST_NODES:
            raise TooLargeError(f"a network has at most {MOST_NODES} nodes", "file")
        self.constants = {tensor.name: _array(tensor) for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in self.constants]
        if len(inputs) != 1 or len(graph.output) != 1:
            raise ValueError("it must have one input and one output")
        self.graph, self.head = graph, inputs[0].name
        self.size = inputs[0].type.tensor_type.shape.dim[-1].dim_value
        self.layers: list[tuple[Floats, Floats]] = []
        self.activations: set[AnyActivation] = set()
        self._begin(self.size)

    def _begin(self, size: int) -> None:
        if not 0 < size <= MOST_UNITS:
            raise ValueError(f"each layer must have 1 to {MOST_UNITS} units")
        self.weights: Floats = np.eye(size)
        self.biases: Floats = np.zeros(size)

    def network(self) -> tuple[Surrogate, int]:
        for node in self.graph.node:
            if node.op_type == "Constant":
                self.constants[node.output[0]] = _array(node.attribute[0].t)
            else:
                self._follow(node)
                self.head = node.output[0]
        if self.head != self.graph.output[0].name or len(self.biases) != 1:
            raise ValueError("it must predict one property")
        weights, biases = zip(*self.layers, (self.weights, self.biases), strict=True)
        if not all(np.isfinite(array).all() for array in (*weights, *biases)):
            raise ValueError("its weights are not finite")
        if len(self.activations) > 1:
            raise ValueError("its layers must all have the same activation")
        if not self.activations:
            flat = np.zeros((self.size, self.size))
            return Quadratic(float(self.biases[0]), self.weights[:, 0], flat), self.size
        return dense_network(weights, biases, self.activations.pop()), self.size

    def _follow(self, node: "NodeProto") -> None:
        from onnx.helper import get_attribute_value

        kind, names = node.op_type, [name for name in node.input if name]
        if kind in ("Add", "Mul") and names[0] in self.constants:
            names.reverse()
        if names[:1] != [self.head] or not set(names[1:]) <= set(self.constants):
            raise ValueError(f"it branches at a node of type {kind[:40]!r}")
        given = [self.constants[name] for name in names[1:]]
        settings = {entry.name: get_attribute_value(entry) for entry in node.attribute}
        match kind:
            case "MatMul" | "Gemm" if not settings.get("transA"):
                matrix = given[0].T if settings.get("transB") else given[0]
                if matrix.ndim != 2 or len(matrix) != len(self.biases):
                    raise ValueError("the sizes of its layers do not agree")
                self.weights, self.biases = self.weights @ matrix, self.biases @ matrix
                shift = settings.get("beta", 1.0) * given[1] if given[1:] else 0.0
                self._scale(settings.get("alpha", 1.0), shift)
            case "Add" | "Sub":
                self._scale(1.0, given[0] if kind == "Add" else -given[0])
            case "Mul" | "Div":
                self._scale(given[0] if kind == "Mul" else 1 / given[0], 0.0)
            case "Scaler":
                self._scale(1.0, -np.array(settings.get("offset", 0.0)))
                self._scale(np.array(settings.get("scale", 1.0)), 0.0)
            case "BatchNormalization" if not settings.get("training_mode"):
                scale, shift, mean, variance = given
                factor = scale / np.sqrt(variance + settings.get("epsilon", 1e-5))
                self._scale(factor, shift - factor * mean)
            case "Relu" | "Tanh" | "Sigmoid":
                self.layers.append((self.weights, self.biases))
                self.activations.add(_ACTIVATIONS[kind])
                self._begin(len(self.biases))
            case "Cast" if settings.get("to") in (_FLOAT, _DOUBLE):
                pass
            case _ if kind not in _NEUTRAL:
                raise ValueError(f"it has a node of type {kind[:40]!r}")

    def _scale(self, factor: Floats | float, shift: Floats | float) -> None:
        row = (1, len(self.biases))
        factor, shift = (np.broadcast_to(part, row)[0] for part in (factor, shift))
        self.weights, self.biases = self.weights * factor, self.biases * factor + shift
