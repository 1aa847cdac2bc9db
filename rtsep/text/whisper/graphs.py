"""Writes a Whisper as the four ONNX graphs that `OnnxNetwork` runs, with the same int8 weights."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from rtsep.text.ctc.graph_writer import GraphWriter
from rtsep.text.whisper.weights import Weights

_RUNTIME_DOMAIN = "com.microsoft"
_TINY, _ONE, _PEAK = (np.array(each, np.float32) for each in (1e-20, 1, 127))
_ZERO = np.array(128, np.uint8)


def write_graphs(directory: Path, destination: Path) -> None:
    weights, config = Weights(directory), json.loads((directory / "config.json").read_text())
    write_encoder(weights, destination)
    _Writer(weights, "decoder").memory(destination / "memory.onnx")
    _Writer(weights, "decoder").decoder(destination / "decoder.onnx", config["alignment_heads"])
    _Writer(weights, "decoder").vocabulary(destination / "vocabulary.onnx")
    embeddings, scales = weights.int8("decoder/embeddings/weight")
    np.save(destination / "embeddings.npy", embeddings)
    np.savez(
        destination / "tables.npz", scales=scales, positions=weights.floats("decoder/position_encodings/encodings")
    )


def write_encoder(weights: Weights, destination: Path) -> None:
    _Writer(weights, "encoder").encoder(destination / "encoder.onnx")


class _Writer(GraphWriter):
    """For one graph. A row is a frame or a token. Keys are (heads, channels, rows), values (heads, rows, channels)."""

    def __init__(self, weights: Weights, side: str) -> None:
        super().__init__()
        self._weights, self._heads = weights, int(weights.stored(f"{side}/num_heads"))
        (self._width,) = weights.shape(f"{side}/layer_norm/gamma")
        self._layers = weights.layers(side)

    def encoder(self, path: Path) -> None:
        """Features → frames."""
        signal = "features"
        for stride, name in enumerate(("encoder/conv1", "encoder/conv2"), 1):
            kernel, bias = self._weights.floats(f"{name}/weight"), self._weights.floats(f"{name}/bias")
            signal = self._gelu(self.apply("Conv", signal, kernel, bias, pads=[1, 1], strides=[stride]))
        rows = self.apply("Transpose", signal, perm=[0, 2, 1])
        positions = self._weights.floats("encoder/position_encodings/encodings")
        rows = self.apply("Add", rows, self.apply("Slice", positions, [0], self.apply("Shape", rows, start=1, end=2)))
        for layer in self._layers:
            name = f"{layer}/self_attention"
            parts = self._split(self._linear(self._norm(rows, name), f"{name}/linear_0"), 3)
            mixed = self.apply("MultiHeadAttention", *parts, num_heads=self._heads, domain=_RUNTIME_DOMAIN)
            rows = self._feed_forward(self.apply("Add", rows, self._linear(mixed, f"{name}/linear_1")), layer)
        self._save(path, {"features": 3}, [self._norm(rows, "encoder")])

    def memory(self, path: Path) -> None:
        """Frames → each layer's keys and values."""
        results = []
        for layer in self._layers:
            keys, values = self._split(self._linear("frames", f"{layer}/attention/linear_1"), 2)
            results += [self._by_head(keys, keys=True), self._by_head(values)]
        self._save(path, {"frames": 2}, results)

    def decoder(self, path: Path, alignment_heads: Sequence[Sequence[int]]) -> None:
        """New tokens → their rows, the alignment heads' scores for each frame, and `past` with them added.

        `mask` is added to the scores that the new tokens give to all tokens.
        """
        rows, inputs, aligning, past = "tokens", {"tokens": 2, "mask": 2}, [], []
        for index, layer in enumerate(self._layers):
            inputs |= {f"{kind}{2 * index + part}": 3 for kind in ("memory", "past") for part in (0, 1)}
            name = f"{layer}/self_attention"
            queries, keys, values = self._split(self._linear(self._norm(rows, name), f"{name}/linear_0"), 3)
            keys = self.apply("Concat", f"past{2 * index}", self._by_head(keys, keys=True), axis=2)
            values = self.apply("Concat", f"past{2 * index + 1}", self._by_head(values), axis=1)
            past += [keys, values]
            mixed = self._mixed(self.apply("Add", self._scores(queries, keys), "mask"), values)
            rows = self.apply("Add", rows, self._linear(mixed, f"{name}/linear_1"))

            name = f"{layer}/attention"
            scores = self._scores(self._linear(self._norm(rows, name), f"{name}/linear_0"), f"memory{2 * index}")
            if heads := [head for own, head in alignment_heads if own == index]:
                aligning.append(self.apply("Gather", scores, heads))
            mixed = self._mixed(scores, f"memory{2 * index + 1}")
            rows = self._feed_forward(self.apply("Add", rows, self._linear(mixed, f"{name}/linear_2")), layer)
        self._save(path, inputs, [self._norm(rows, "decoder"), self.apply("Concat", *aligning, axis=0), *past])

    def vocabulary(self, path: Path) -> None:
        """The decoder's rows → the next tokens' log probabilities, with a `bias` on each token."""
        logits = self.apply("Add", self._linear("rows", "decoder/projection"), "bias")
        self._save(path, {"rows": 2, "bias": 1}, [self.apply("LogSoftmax", logits)])

    def _scores(self, queries: str, keys: str) -> str:
        scale = np.array((self._width // self._heads) ** -0.5, np.float32)
        return self.apply("MatMul", self._by_head(self.apply("Mul", queries, scale)), keys)

    def _mixed(self, scores: str, values: str) -> str:
        by_head = self.apply("MatMul", self.apply("Softmax", scores), values)
        return self.apply("Reshape", self.apply("Transpose", by_head, perm=[1, 0, 2]), [-1, self._width])

    def _by_head(self, rows: str, *, keys: bool = False) -> str:
        parted = self.apply("Reshape", rows, [0, self._heads, -1])
        return self.apply("Transpose", parted, perm=[1, 2, 0] if keys else [1, 0, 2])

    def _split(self, rows: str, count: int) -> list[str]:
        return self.apply_many("Split", count, rows, axis=-1, num_outputs=count)

    def _feed_forward(self, rows: str, layer: str) -> str:
        hidden = self._gelu(self._linear(self._norm(rows, f"{layer}/ffn"), f"{layer}/ffn/linear_0"))
        return self.apply("Add", rows, self._linear(hidden, f"{layer}/ffn/linear_1"))

    def _gelu(self, rows: str) -> str:
        return self.apply("Gelu", rows, domain=_RUNTIME_DOMAIN)

    def _norm(self, rows: str, owner: str) -> str:
        gamma, beta = (self._weights.floats(f"{owner}/layer_norm/{part}") for part in ("gamma", "beta"))
        return self.apply("LayerNormalization", rows, gamma, beta)

    def _linear(self, rows: str, name: str) -> str:
        """Each row has its own scale, or a few loud ones would leave the others no bits.

        Zero is at 128: without VNNI, x86 adds two byte products in 16 bits, which a higher zero would overflow.
        """
        integers, scales = self._weights.int8(f"{name}/weight")
        lowest, highest = (self.apply(kind, rows, [-1]) for kind in ("ReduceMin", "ReduceMax"))
        steps = self.apply("Div", self.apply("Max", self.apply("Neg", lowest), highest, _TINY), _PEAK)
        flat = self.apply("Reshape", steps, [-1])
        rounded = self.apply(
            "QuantizeLinear", rows, flat, self.apply("Expand", _ZERO, self.apply("Shape", flat)), axis=-2
        )
        operands = rounded, integers.T, _ONE, 1 / scales, _ZERO
        product = self.apply("Mul", self.apply("MatMulIntegerToFloat", *operands, domain=_RUNTIME_DOMAIN), steps)
        has_bias = f"{name}/bias" in self._weights
        return self.apply("Add", product, self._weights.floats(f"{name}/bias")) if has_bias else product

    def _save(self, path: Path, input_ranks: Mapping[str, int], results: Sequence[str]) -> None:
        """With the weights in a file of their own, the runtime never holds them twice."""
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * n) for name, n in input_ranks.items()]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in results]
        graph = helper.make_graph(self._nodes, "rtsep", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
