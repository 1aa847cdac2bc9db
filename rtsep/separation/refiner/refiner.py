"""Runs the network over a stream, a frame at a time."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.separation.refiner import features, layers
from rtsep.separation.refiner.shape import LOW_PATCHES, NEIGHBOURS, PATCHES, WHOLE_WIDTH, WIDTH
from rtsep.separation.separator import Decision
from rtsep.signal.framing import SPECTRUM_BINS

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
_BLOCK = ("norms.0", "memory", "recalled", "norms.1", "mixed", "conferred")
_WHOLE = ("norm", "sliced", "memory", "spread", "widened", "shared")
_STACK = (
    (layers.block, _BLOCK, (2, PATCHES, WIDTH)),
    (layers.whole, _WHOLE, (2, 1, WHOLE_WIDTH)),
    (layers.block, _BLOCK, (2, PATCHES, WIDTH)),
)


class RunningNetwork:
    """One stream's memory, over weights that all streams share."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._inlets = [weights[name] for name in ("low_in", "low_wide", "high_in", "places", "hints")]
        self._norm, self._low_out, self._high_out = weights["norm"], weights["low_out"], weights["high_out"]
        self._stack = [
            (layer, np.zeros(state, np.float32), [weights[f"layers.{number}.{name}"] for name in names])
            for number, (layer, names, state) in enumerate(_STACK)
        ]

    def push(self, window: Complexes, masks: Floats, expected: Floats, noise: Floats, hints: Floats) -> Complexes:
        low, high, model_logits = features.features(window, features.log_powers(window), masks, expected, noise)
        patches = layers.embed(low, high, hints, *self._inlets)
        for layer, state, weights in self._stack:
            layer(patches, state, *weights)
        patches = layers.normalised(patches, self._norm, 0)
        low = layers.linear(patches[:LOW_PATCHES], self._low_out)
        high = layers.linear(patches[LOW_PATCHES:], self._high_out)
        return features.spectra(window, low, high, model_logits)


class Refiner:
    def __init__(self) -> None:
        self._network = RunningNetwork(_shipped_weights())
        self._before = np.zeros(SPECTRUM_BINS, np.complex64)

    def push(self, decision: Decision, tracker_hints: Floats, ahead: Sequence[Complexes]) -> Complexes:
        """(2, SPECTRUM_BINS). `ahead` holds the decided frame's spectrum and those that have come since."""
        scale = np.float32(math.exp(decision.frame.level_nats / 2))
        window = np.zeros((len(NEIGHBOURS), SPECTRUM_BINS), np.complex64)
        for row, offset in enumerate(NEIGHBOURS):
            if offset < len(ahead):
                window[row] = ahead[offset] if offset >= 0 else self._before
        self._before = ahead[0]
        window *= 1 / scale
        hints = np.concatenate([decision.hints, tracker_hints])
        evidence = decision.band_masks, decision.band_spectra, decision.frame.noise, hints
        return self._network.push(window, *evidence) * scale


def load_weights(path: Path) -> dict[str, Floats]:
    """Reads the trained network's state dictionary, and lays each layer out for the kernels."""
    with np.load(path) as archive:
        saved = {name: archive[name].astype(np.float32) for name in archive}
    weights = {"places": saved["places"], "hints": saved["hints"]}
    for name, weight in saved.items():
        layer, _, part = name.rpartition(".")
        if part == "weight_ih_l0":
            bias = saved[f"{layer}.bias_ih_l0"] + saved[f"{layer}.bias_hh_l0"]
            weights[layer] = layers.packed(np.hstack([weight, saved[f"{layer}.weight_hh_l0"]]), bias)
        elif part == "weight":
            bias = saved[f"{layer}.bias"]
            weights[layer] = layers.packed(weight, bias) if weight.ndim == 2 else np.stack([weight, bias])
    return weights


@cache
def _shipped_weights() -> dict[str, Floats]:
    return load_weights(WEIGHTS_PATH)
