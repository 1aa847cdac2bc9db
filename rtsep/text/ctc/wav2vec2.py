"""A wav2vec2 CTC checkpoint (Baevski and others, 2020) as two ONNX graphs: the front end and the encoder.

They are apart so that partials can keep the front end's features, which depend on only 25 ms of sound each.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import safe_open

from rtsep.arrays import Floats
from rtsep.text.ctc.graph_writer import GraphWriter


class Wav2Vec2Writer:
    """`config` is the checkpoint's config.json, and `weights` its open safetensors file."""

    def __init__(self, config: Mapping[str, Any], weights: safe_open) -> None:
        self._config = config
        self._weights = weights

    def front_end(self) -> bytes:
        """`patches` (N, taps) of samples, one for each step of the first convolution → features (T, channels).

        The first layer is linear, so the statistics that group norm takes over a whole utterance follow from the
        patches' `mean` and `covariance`. Given those, an utterance can go through in pieces that fit the cache.
        """
        graph = GraphWriter()
        taps = self._config["conv_kernel"][0]
        for index, stride in enumerate(self._config["conv_stride"]):
            layer = f"wav2vec2.feature_extractor.conv_layers.{index}"
            weight = self._tensor(f"{layer}.conv.weight")
            outputs, _, kernel = weight.shape
            bias = self._tensor(f"{layer}.conv.bias") if self._config["conv_bias"] else np.zeros(outputs, np.float32)
            if index == 0 and self._config["feat_extract_norm"] == "group":
                rows = self._group_normed(graph, weight[:, 0].T, f"{layer}.layer_norm")
            elif index == 0:
                rows = graph.apply("Gemm", "patches", weight[:, 0].T, bias)
            else:
                gathered = _convolution_rows(graph, rows, kernel, stride)
                rows = graph.linear(rows, weight.transpose(0, 2, 1), bias, gathered)
            if self._config["feat_extract_norm"] == "layer":
                rows = self._layer_norm(graph, rows, f"{layer}.layer_norm")
            rows = graph.apply("Gelu", rows)
        return graph.finish({"patches": ("N", taps), "mean": (1, taps), "covariance": (taps, taps)}, rows)

    def encoder(self) -> bytes:
        """`features` (T, channels) → log probabilities (T, tokens)."""
        graph = GraphWriter()
        norm_first = self._config["do_stable_layer_norm"]
        rows = self._layer_norm(graph, "features", "wav2vec2.feature_projection.layer_norm")
        rows = self._exact_linear(graph, rows, "wav2vec2.feature_projection.projection")
        rows = graph.apply("Add", rows, self._positions(graph, rows))
        if not norm_first:
            rows = self._layer_norm(graph, rows, "wav2vec2.encoder.layer_norm")
        for index in range(self._config["num_hidden_layers"]):
            layer = f"wav2vec2.encoder.layers.{index}"
            for block, norm in ((self._attention, "layer_norm"), (self._feed_forward, "final_layer_norm")):
                given = self._layer_norm(graph, rows, f"{layer}.{norm}") if norm_first else rows
                rows = graph.apply("Add", rows, block(graph, given, layer))
                if not norm_first:
                    rows = self._layer_norm(graph, rows, f"{layer}.{norm}")
        if norm_first:
            rows = self._layer_norm(graph, rows, "wav2vec2.encoder.layer_norm")
        log_probs = graph.apply("LogSoftmax", self._exact_linear(graph, rows, "lm_head"))
        return graph.finish({"features": ("T", self._config["conv_dim"][-1])}, log_probs)

    def _group_normed(self, graph: GraphWriter, filters: Floats, norm: str) -> str:
        """The first convolution with its group norm folded in. `filters` is (taps, channels)."""
        gain, shift = self._weight_and_bias(norm)
        variance = graph.apply(
            "ReduceSum", graph.apply("Mul", graph.apply("MatMul", "covariance", filters), filters), [0]
        )
        deviation = graph.apply("Sqrt", graph.apply("Add", variance, np.array(1e-5, np.float32)))
        scaled = graph.apply("Div", filters * gain, deviation)
        return graph.apply("Gemm", graph.apply("Sub", "patches", "mean"), scaled, shift)

    def _positions(self, graph: GraphWriter, rows: str) -> str:
        layer = "wav2vec2.encoder.pos_conv_embed.conv"
        older = f"{layer}.weight_g" in self._weights.keys()  # noqa: SIM118 (not a mapping)
        names = ("weight_g", "weight_v") if older else (f"parametrizations.weight.original{i}" for i in (0, 1))
        length, direction = (self._tensor(f"{layer}.{name}") for name in names)
        weight = length * direction / np.sqrt(np.sum(direction**2, axis=(0, 1), keepdims=True))
        kernel = weight.shape[2]
        convolved = graph.apply(
            "Conv",
            graph.apply("Unsqueeze", graph.apply("Transpose", rows), [0, 2]),
            weight[:, :, None],
            self._tensor(f"{layer}.bias"),
            group=self._config["num_conv_pos_embedding_groups"],
            pads=[0, kernel // 2, 0, (kernel - 1) // 2],
        )
        return graph.apply("Gelu", graph.apply("Transpose", graph.apply("Squeeze", convolved, [0, 2])))

    def _attention(self, graph: GraphWriter, rows: str, layer: str) -> str:
        heads = self._config["num_attention_heads"]
        weights, biases = zip(*(self._weight_and_bias(f"{layer}.attention.{kind}_proj") for kind in "qkv"), strict=True)
        projected = graph.linear(rows, np.concatenate(weights), np.concatenate(biases))
        by_head = graph.apply("Transpose", graph.apply("Reshape", projected, [0, 3 * heads, -1]), perm=[1, 0, 2])
        queries, keys, values = graph.apply_many("Split", 3, by_head, num_outputs=3)
        scale = np.array((self._config["hidden_size"] / heads) ** -0.5, np.float32)
        scores = graph.apply(
            "Mul", graph.apply("MatMul", queries, graph.apply("Transpose", keys, perm=[0, 2, 1])), scale
        )
        attended = graph.apply("MatMul", graph.apply("Softmax", scores), values)
        joined = graph.apply("Flatten", graph.apply("Transpose", attended, perm=[1, 0, 2]))
        return graph.linear(joined, *self._weight_and_bias(f"{layer}.attention.out_proj"))

    def _feed_forward(self, graph: GraphWriter, rows: str, layer: str) -> str:
        wide = graph.linear(rows, *self._weight_and_bias(f"{layer}.feed_forward.intermediate_dense"))
        return graph.linear(graph.apply("Gelu", wide), *self._weight_and_bias(f"{layer}.feed_forward.output_dense"))

    def _exact_linear(self, graph: GraphWriter, rows: str, layer: str) -> str:
        return graph.apply("Gemm", rows, *self._weight_and_bias(layer), transB=1)

    def _layer_norm(self, graph: GraphWriter, rows: str, layer: str) -> str:
        epsilon = self._config["layer_norm_eps"]
        return graph.apply("LayerNormalization", rows, *self._weight_and_bias(layer), epsilon=epsilon)

    def _weight_and_bias(self, layer: str) -> tuple[Floats, Floats]:
        return self._tensor(f"{layer}.weight"), self._tensor(f"{layer}.bias")

    def _tensor(self, name: str) -> Floats:
        return self._weights.get_tensor(name).astype(np.float32, copy=False)


def _convolution_rows(graph: GraphWriter, rows: str, kernel: int, stride: int) -> str:
    """(T, kernel): the rows that each output of a convolution reads."""
    count = graph.apply("Squeeze", graph.apply("Shape", rows, end=1))
    starts = graph.apply("Range", 0, graph.apply("Sub", count, kernel - 1), stride)
    return graph.apply("Add", graph.apply("Unsqueeze", starts, [1]), np.arange(kernel))
