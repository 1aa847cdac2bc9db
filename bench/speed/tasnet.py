"""A peer for speed: a causal Conv-TasNet (Luo and Mesgarani, 2019) of 5.1 M weights, in ONNX Runtime.

The weights are random, so only its speed means anything. It takes one 15 ms hop at a time and keeps its state.
Two choices favour it: its frames are the paper's 2 ms, not the same number of samples at twice the rate, and it
normalises each frame alone rather than cumulatively.
"""

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rtsep.arrays import Floats
from rtsep.signal.framing import HOP

_FILTERS, _LENGTH, _BOTTLENECK, _HIDDEN = 512, 32, 128, 512
_DILATIONS = [2**n for n in range(8)] * 3
_STRIDE = _LENGTH // 2
_FRAMES = HOP // _STRIDE


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.weights = 0
        self._random = np.random.default_rng(0)

    def apply(self, operator: str, *operands: str) -> str:
        self.nodes.append(helper.make_node(operator, operands, [result := f"r{len(self.nodes)}"]))
        return result

    def learned(self, *shape: int) -> str:
        values = self._random.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        self.constants.append(numpy_helper.from_array(values, name := f"w{len(self.constants)}"))
        self.weights += values.size
        return name

    def linear(self, rows: str, inputs: int, outputs: int) -> str:
        return self.apply("Gemm", rows, self.learned(inputs, outputs), self.learned(outputs))

    def normalised(self, rows: str, width: int) -> str:
        return self.apply("LayerNormalization", rows, self.learned(width), self.learned(width))

    def activated(self, rows: str) -> str:
        return self.normalised(self.apply("LeakyRelu", rows), _HIDDEN)


class TasNet:
    """Each block's past lies in a ring outside the graph, so that a hop copies only the frames that it reads."""

    def __init__(self) -> None:
        graph = _Graph()
        encoded = graph.apply("Relu", graph.linear("frames", _LENGTH, _FILTERS))
        residual, skips = graph.linear(graph.normalised(encoded, _FILTERS), _FILTERS, _BOTTLENECK), []
        shapes, results = {"frames": (_FRAMES, _LENGTH)}, []
        for number, dilation in enumerate(_DILATIONS):
            results.append(hidden := graph.activated(graph.linear(residual, _BOTTLENECK, _HIDDEN)))
            taps = [hidden]
            for delay in (dilation, 2 * dilation):
                shapes[past := f"past{number}_{delay}"] = (min(delay, _FRAMES), _HIDDEN)
                taps.append(past if delay >= _FRAMES else _delayed(graph, past, hidden, delay))
            mixed = graph.apply("Sum", *(graph.apply("Mul", tap, graph.learned(_HIDDEN)) for tap in taps))
            mixed = graph.activated(mixed)
            residual = graph.apply("Add", residual, graph.linear(mixed, _HIDDEN, _BOTTLENECK))
            skips.append(graph.linear(mixed, _HIDDEN, _BOTTLENECK))
        total = graph.apply("LeakyRelu", graph.apply("Sum", *skips))
        for _ in range(2):
            masked = graph.apply("Mul", encoded, graph.apply("Sigmoid", graph.linear(total, _BOTTLENECK, _FILTERS)))
            results.append(graph.linear(masked, _FILTERS, _LENGTH))
        self.weights, self._session = graph.weights, _session(graph, shapes, results)
        self._rings = [np.zeros((2 * dilation + _FRAMES, _HIDDEN), np.float32) for dilation in _DILATIONS]
        self._frames_seen, self._tail = 0, np.zeros(_STRIDE, np.float32)

    def push(self, hop: Floats) -> Floats:
        """(HOP,) → (2, frames, length): both talkers' frames, before overlap-add."""
        samples, self._tail = np.concatenate([self._tail, hop]), hop[-_STRIDE:]
        places = self._frames_seen + np.arange(_FRAMES)
        inputs = {"frames": np.lib.stride_tricks.sliding_window_view(samples, _LENGTH)[::_STRIDE].copy()}
        for number, (dilation, ring) in enumerate(zip(_DILATIONS, self._rings, strict=True)):
            for delay in (dilation, 2 * dilation):
                inputs[f"past{number}_{delay}"] = ring.take(places[:delay] - delay, axis=0, mode="wrap")
        *hidden, first, second = self._session.run(None, inputs)
        for ring, frames in zip(self._rings, hidden, strict=True):
            ring[places % len(ring)] = frames
        self._frames_seen += _FRAMES
        return np.stack([first, second])


def _delayed(graph: _Graph, past: str, now: str, delay: int) -> str:
    bounds = [numpy_helper.from_array(np.array([n]), f"{past}_{n}") for n in (0, _FRAMES - delay)]
    graph.constants += bounds
    head = graph.apply("Slice", now, *(bound.name for bound in bounds))
    graph.nodes.append(helper.make_node("Concat", [past, head], [result := f"{past}_joined"], axis=0))
    return result


def _session(graph: _Graph, shapes: dict[str, tuple[int, int]], results: list[str]) -> onnxruntime.InferenceSession:
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in results]
    whole = helper.make_graph(graph.nodes, "tasnet", inputs, outputs, graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
