"""Networks from ONNX files, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.surrogates.samples import COMPONENTS, glasses, simulated
from vitrify.errors import InvalidInputError
from vitrify.learning.importing import import_network
from vitrify.surrogates.onnx_networks import read_network

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NEW = glasses(50, 4).astype(np.float32)
SHAPES = {"w": (4, 6), "wt": (6, 4), "b": (6,), "v": (6, 1), "vt": (1, 6), "c": (1,), "s": (1, 4)}
GEMM = [("Gemm", "wt", "b"), ("Relu",), ("Gemm", "vt", "c")]
MATMUL = [("Sub", "s"), ("MatMul", "w"), ("Add", "b"), ("Tanh",), ("MatMul", "v"), ("Add", "c")]


def chain(steps):
    random, nodes = np.random.default_rng(0), []
    weights = [
        numpy_helper.from_array(random.normal(size=shape).astype(np.float32), name)
        for name, shape in SHAPES.items()
    ]
    for at, (kind, *given) in enumerate(steps):
        settings = {"transB": 1, "alpha": 0.5, "beta": 2.0} if kind == "Gemm" else {}
        nodes.append(helper.make_node(kind, [f"h{at}", *given], [f"h{at + 1}"], **settings))
    ends = [
        [helper.make_tensor_value_info(f"h{at}", TensorProto.FLOAT, [None, size])]
        for at, size in ((0, 4), (len(steps), 1))
    ]
    graph = helper.make_graph(nodes, "network", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def exported(activation):
    sample = simulated()
    network = MLPRegressor(hidden_layer_sizes=(7, 5), activation=activation, max_iter=20)
    return to_onnx(make_pipeline(StandardScaler(), network).fit(sample.glasses, sample.values), NEW)


def run(model, inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {session.get_inputs()[0].name: inputs})[0].ravel()


@pytest.mark.parametrize(
    "source",
    [GEMM, MATMUL, [("MatMul", "w"), ("MatMul", "v")], "relu", "tanh", "logistic"],
)
def test_a_network_predicts_what_the_runtime_does(source):
    model = exported(source) if isinstance(source, str) else chain(source)
    network, size = read_network(model.SerializeToString())
    assert size == 4
    np.testing.assert_allclose(network.predict(NEW.astype(float)), run(model, NEW), atol=3e-6)


@pytest.mark.parametrize("steps", [GEMM, MATMUL])
def test_an_import_takes_the_order_and_unit_of_its_inputs(steps):
    model = import_network(
        chain(steps).SerializeToString(),
        simulated(),
        COMPONENTS[::-1],
        unit="1",
        scale="linear",
        origin="simulated",
        data={},
        input_unit="wt%",
    )
    expected = run(chain(steps), 100 * NEW[:, ::-1])
    np.testing.assert_allclose(model.predictor.mean.predict(NEW), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([*GEMM, ("Softmax",)], "Softmax"),
        ([*GEMM, ("Sigmoid",)], "same activation"),
        ([*GEMM, ("Add", "h3")], "branches"),
        (GEMM[:2], "one property"),
        ([("MatMul", "v")], "do not agree"),
    ],
)
def test_other_graphs_are_refused(steps, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_network(chain(steps).SerializeToString())


def test_weights_in_another_file_are_refused():
    model = chain(GEMM)
    model.graph.initializer[0].external_data.add(key="location", value="weights.bin")
    with pytest.raises(InvalidInputError, match="another file"):
        read_network(model.SerializeToString())


@pytest.mark.parametrize("content", [b"", b"SiO2,Na2O\n", chain(GEMM).SerializeToString()[:90]])
def test_what_is_not_a_network_is_refused(content):
    with pytest.raises(InvalidInputError, match="file"):
        read_network(content)
