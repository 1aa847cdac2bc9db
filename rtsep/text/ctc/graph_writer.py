"""Writes ONNX graphs one operator at a time, with matrices in int8."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

from rtsep.arrays import Floats

_RUNTIME_DOMAIN = "com.microsoft"
_ROTATION_CHANNELS = 32
# Without VNNI, x86 adds two byte products in 16 bits, and weights beyond 7 bits would overflow that.
_LARGEST_WEIGHT = np.float32(63)
_TINY = np.array(1e-20, np.float32)
Operand = str | np.ndarray | int | Sequence[int]


class GraphWriter:
    """A string operand names an earlier result; any other becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        return self.apply_many(operator, 1, *operands, **attributes)[0]

    def apply_many(self, operator: str, count: int, *operands: Operand, **attributes: Any) -> list[str]:
        """For an operator with `count` results."""
        results = [f"{operator}_{len(self._nodes)}_{index}" for index in range(count)]
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        self._nodes.append(helper.make_node(operator, inputs, results, **attributes))
        return results

    def linear(self, rows: str, weight: Floats, bias: Floats, gathered: str | None = None) -> str:
        """rows · weightᵀ + bias in int8. `weight` is (outputs, channels).

        With `gathered`, a (T, taps) table of row numbers, it convolves, and `weight` is (outputs, taps, channels).

        wav2vec2 has a few channels and frames far louder than the rest, which would leave those no bits. So both
        sides are turned by one orthogonal matrix that spreads each channel over many, and each row has its own scale.
        """
        channels = weight.shape[-1]
        block = math.gcd(channels, _ROTATION_CHANNELS)
        rotation = (hadamard(block) / np.sqrt(block)).astype(np.float32)
        turned = (weight.reshape(-1, block) @ rotation).reshape(len(weight), -1)
        steps = (np.abs(turned).max(axis=1) + _TINY) / _LARGEST_WEIGHT
        integers = np.round(turned.T / steps).astype(np.int8)

        rows = self.apply("MatMul", self.apply("Reshape", rows, [-1, block]), rotation)
        rows = self.apply("Reshape", rows, [-1, channels])
        if gathered:
            rows = self.apply("Flatten", self.apply("Gather", rows, gathered))
        peaks = self.apply("Add", self.apply("ReduceMax", self.apply("Abs", rows), [1]), _TINY)
        scaled = self.apply("Div", rows, peaks)
        product = self.apply("DynamicQuantizeMatMul", scaled, integers, steps, domain=_RUNTIME_DOMAIN)
        return self.apply("Add", self.apply("Mul", product, peaks), bias)

    def finish(self, input_shapes: Mapping[str, Sequence[int | str]], result: str) -> bytes:
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in input_shapes.items()]
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "rtsep", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: Operand) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
