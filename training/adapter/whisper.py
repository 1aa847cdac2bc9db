"""A Whisper in torch, with the weights that rtsep runs. None of them is trained. One sound at a time, a row a frame."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from rtsep.text.whisper.adapter import FIRST_LAYER
from rtsep.text.whisper.weights import Weights
from training.steps import DEVICE, tensor

Change = Callable[[str, Tensor], Tensor | float]  # from a layer's name and input, what is added to its output


def _unchanged(name: str, rows: Tensor) -> float:
    return 0


class Whisper:
    def __init__(self, directory: Path) -> None:
        self.weights = Weights(directory)
        self._tensor = cache(lambda name: tensor(self.weights.floats(name)))
        self._cast = cache(lambda name, kind: self._tensor(name).to(kind))

    def frames(self, features: Tensor, change: Change) -> Tensor:
        """The encoder. Features past its own mels reach it only through the `change`."""
        mels = features[: self.weights.shape(f"{FIRST_LAYER}/weight")[1]]
        signal = functional.conv1d(mels, *self._affine(FIRST_LAYER), padding=1)
        signal = functional.gelu(signal + change(FIRST_LAYER, features))
        rows = functional.gelu(functional.conv1d(signal, *self._affine("encoder/conv2"), stride=2, padding=1)).T
        rows = rows + self._tensor("encoder/position_encodings/encodings")[: len(rows)]
        for layer in self.weights.layers("encoder"):
            rows = self._feed_forward(self._self_attention(rows, layer, change), layer, change)
        return self._norm(rows, "encoder")

    def log_probs(self, frames: Tensor, start: Tensor, text: Tensor) -> Tensor:
        """Of every token, in the place of each of the `text`, and after its last."""
        embeddings, tokens = self._tensor("decoder/embeddings/weight"), torch.cat([start, text])
        rows = embeddings[tokens] + self._tensor("decoder/position_encodings/encodings")[: len(tokens)]
        for layer in self.weights.layers("decoder"):
            rows, name = self._self_attention(rows, layer, _unchanged), f"{layer}/attention"
            queries = self._linear(self._norm(rows, name), f"{name}/linear_0")
            mixed = self._attended(layer, queries, *self._linear(frames, f"{name}/linear_1").chunk(2, dim=1))
            rows = self._feed_forward(rows + self._linear(mixed, f"{name}/linear_2"), layer, _unchanged)
        rows = self._norm(rows[len(start) - 1 :], "decoder")
        return functional.linear(rows, self._factor("decoder/embeddings/weight")).float().log_softmax(dim=1)

    def _self_attention(self, rows: Tensor, layer: str, change: Change) -> Tensor:
        name = f"{layer}/self_attention"
        parts = self._linear(self._norm(rows, name), f"{name}/linear_0", change).chunk(3, dim=1)
        mixed = self._attended(layer, *parts, causal=layer.startswith("decoder"))
        return rows + self._linear(mixed, f"{name}/linear_1", change)

    def _attended(self, layer: str, *parts: Tensor, causal: bool = False) -> Tensor:
        """Spelled out, since on a CPU the gradient of torch's own takes six times as long in bfloat16."""
        heads = int(self._tensor(f"{layer.partition('/')[0]}/num_heads"))
        queries, keys, values = (part.unflatten(1, (heads, -1)).transpose(0, 1) for part in parts)
        scores = (queries / queries.shape[2] ** 0.5) @ keys.mT
        if causal:
            scores = scores + torch.full_like(scores, -torch.inf).triu(1)
        return (scores.softmax(dim=2) @ values).transpose(0, 1).flatten(1)

    def _feed_forward(self, rows: Tensor, layer: str, change: Change) -> Tensor:
        hidden = functional.gelu(self._linear(self._norm(rows, f"{layer}/ffn"), f"{layer}/ffn/linear_0", change))
        return rows + self._linear(hidden, f"{layer}/ffn/linear_1", change)

    def _linear(self, rows: Tensor, name: str, change: Change = _unchanged) -> Tensor:
        return functional.linear(rows, *self._affine(name)) + change(name, rows)

    def _affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self._factor(f"{name}/weight"), self._factor(f"{name}/bias")

    def _factor(self, name: str) -> Tensor:
        """In the precision that products have now, so that it is not cast again for every sound."""
        return self._cast(name, torch.bfloat16 if torch.is_autocast_enabled(DEVICE.type) else torch.float32)

    def _norm(self, rows: Tensor, owner: str) -> Tensor:
        gamma, beta = (self._tensor(f"{owner}/layer_norm/{part}") for part in ("gamma", "beta"))
        return functional.layer_norm(rows, gamma.shape, gamma, beta)
