"""A ReLU network as an ONNX model."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    import onnx
except ImportError as error:
    raise ImportError("to_onnx needs the onnx package: pip install 'hullscope[onnx]'") from error

from . import _core
from ._network import Layer, Network

_OPSET = 14
# Protocol buffers hold 2 GiB, of which the nodes take a little.
_MOST_BYTES = 2**31 - 2**20
# The size of the largest tensor that a group of queries makes, if one query's is smaller.
_GROUP_VALUES = 2**20


class _Graph:
    """Nodes in order. An array among a node's inputs becomes a constant."""

    def __init__(self, name: str) -> None:
        self.proto = onnx.GraphProto(name=name)

    def __call__(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        output = attributes.pop("output", f"{self.proto.name}_{len(self.proto.node)}")
        names = []
        for place, given in enumerate(inputs):
            names.append(given if isinstance(given, str) else f"{output}_constant_{place}")
            if not isinstance(given, str):
                self.proto.initializer.append(onnx.numpy_helper.from_array(given, names[-1]))
        self.proto.node.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return str(output)

    def finish(self, network: Network, given: str, result: str, rows: str) -> onnx.GraphProto:
        outputs = [] if network.scalar else [len(network.layers[-1].biases)]
        describe, double = onnx.helper.make_tensor_value_info, onnx.TensorProto.DOUBLE
        self.proto.input.append(describe(given, double, [rows, network.inputs]))
        self.proto.output.append(describe(result, double, [rows, *outputs]))
        return self.proto


def _integers(*values: int) -> NDArray[np.int64]:
    return np.array(values, dtype=np.int64)


def _apply(node: _Graph, layer: Layer, values: str) -> str:
    """Queries are columns, so that Gather copies whole rows. onnxruntime would make a sparse
    constant dense."""
    if layer.sources is None:
        sums = node("MatMul", layer.weights, values)
    else:
        terms = node("Mul", node("Gather", values, layer.sources.T), layer.weights.T[..., None])
        sums = node("ReduceSum", terms, _integers(0), keepdims=0)
    if layer.biases.any():
        sums = node("Add", sums, layer.biases[:, None])
    return node("Relu", sums) if layer.relu else sums


def _layers(network: Network, given: str, result: str, rows: str) -> onnx.GraphProto:
    node = _Graph("layers")
    values = node("Transpose", given, perm=[1, 0])
    for layer in network.layers:
        values = _apply(node, layer, values)
    if network.scalar:
        node("Reshape", values, _integers(-1), output=result)
    else:
        node("Transpose", values, perm=[1, 0], output=result)
    return node.finish(network, given, result, rows)


def _in_groups(network: Network) -> onnx.GraphProto:
    """Pads the queries to equal groups, and runs the layers on one group after another."""
    widest = max((a.biases if a.sources is None else a.sources).size for a in network.layers)
    node = _Graph("groups")
    rows = node("Gather", node("Shape", "x"), _integers(0))
    one = _integers(1)
    groups = node("Add", node("Div", rows, _integers(max(1, _GROUP_VALUES // widest))), one)
    size = node("Add", node("Div", rows, groups), one)
    padding = node("Sub", node("Mul", groups, size), rows)
    padded = node("Pad", "x", node("Concat", _integers(0, 0), padding, _integers(0), axis=0))
    grouped = node("Reshape", padded, node("Concat", groups, size, _integers(-1), axis=0))
    body = _layers(network, "group_x", "group_y", "group_rows")
    results = node("Scan", grouped, body=body, num_scan_inputs=1)
    outputs = [] if network.scalar else [len(network.layers[-1].biases)]
    joined = node("Reshape", results, _integers(-1, *outputs))
    node("Slice", joined, _integers(0), rows, output="y")
    return node.finish(network, "x", "y", "rows")


def write(network: Network, path: str | os.PathLike[str], grouped: bool) -> None:
    arrays = [array for a in network.layers for array in (a.weights, a.sources, a.biases)]
    size = sum(array.nbytes for array in arrays if array is not None)
    if size > _MOST_BYTES:
        raise ValueError(f"the network takes {size / 2**30:.1f} GiB, and an ONNX file holds 2")
    model = onnx.helper.make_model_gen_version(
        _in_groups(network) if grouped else _layers(network, "x", "y", "rows"),
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
        producer_name="hullscope",
        producer_version=_core.version(),
    )
    _core.write_file(os.fsencode(path), model.SerializeToString())
