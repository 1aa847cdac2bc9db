"""Runs the network over a stream, a frame at a time."""

import math
import re
from collections.abc import Sequence
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
from numba import float32, njit, void

from rtsep.arrays import Complexes, Floats
from rtsep.kernels import FAST, ROW, SPECTRA, TABLE
from rtsep.kernels.layers import packed
from rtsep.kernels.records import Record
from rtsep.separation.refiner.features import features, fill_spectra
from rtsep.separation.refiner.layers import MEMORY, WEIGHTS, outputs
from rtsep.separation.refiner.shape import NEIGHBOURS, NOW
from rtsep.separation.separator import Decision
from rtsep.signal.framing import SPECTRUM_BINS

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
_UNHEARD = np.zeros(SPECTRUM_BINS, np.complex64)


@njit(void(WEIGHTS.kind, MEMORY.kind, SPECTRA, float32, TABLE, TABLE, ROW, ROW, SPECTRA), **FAST)
def refine(
    weights: Record, memory: Record, window: Complexes, scale: float, masks: Floats, expected: Floats, noise: Floats,
    hints: Floats, both: Complexes,
) -> None:  # fmt: skip
    """Fills `both` talkers' spectra. `window` holds those of the NEIGHBOURS, and is divided by `scale` in place."""
    parts = window.view(np.float32)
    for row in range(len(parts)):
        for k in range(parts.shape[1]):
            parts[row, k] *= np.float32(1 / scale)
    low, high, model_logits = features(window, masks, expected, noise)
    low, high = outputs(low, high, hints, weights, memory)
    fill_spectra(window, low, high, model_logits, scale, both)


class Refiner:
    """One stream's memory, over weights that all streams share."""

    def __init__(self) -> None:
        self._weights, self._memory, self._before = shipped_weights()[0], MEMORY.new(), _UNHEARD

    def push(self, decision: Decision, tracker_hints: Floats, ahead: Sequence[Complexes]) -> Complexes:
        """(2, SPECTRUM_BINS). `ahead` holds the decided frame's spectrum and those that have come since."""
        frames = self._before, *[ahead[offset] if offset < len(ahead) else _UNHEARD for offset in NEIGHBOURS[NOW:]]
        self._before, frame, both = ahead[0], decision.frame, np.empty((2, SPECTRUM_BINS), np.complex64)
        evidence = decision.band_masks, decision.band_spectra, frame.noise
        hints = np.concatenate([decision.hints, tracker_hints])
        refine(self._weights, self._memory, np.array(frames), math.exp(frame.level_nats / 2), *evidence, hints, both)
        return both


def load_weights(path: Path) -> np.ndarray:
    """Reads the trained network's state dictionary, and lays each layer out for the kernels in one record."""
    with np.load(path) as archive:
        saved = {name: archive[name].astype(np.float32) for name in archive}
    layers = {"places": saved["places"], "hints": saved["hints"]}
    for name, weight in saved.items():
        layer, _, part = name.rpartition(".")
        if part == "weight_ih_l0":
            bias = saved[f"{layer}.bias_ih_l0"] + saved[f"{layer}.bias_hh_l0"]
            layers[layer] = packed(np.hstack([weight, saved[f"{layer}.weight_hh_l0"]]), bias)
        elif part == "weight":
            bias = saved[f"{layer}.bias"]
            layers[layer] = packed(weight, bias) if weight.ndim == 2 else np.stack([weight, bias])
    weights = WEIGHTS.array(1)
    for name, laid_out in layers.items():
        reduce(getitem, re.sub(r"\.(\d)", r"_\1", name).split("."), weights[0])[:] = laid_out
    return weights


@cache
def shipped_weights() -> np.ndarray:
    return load_weights(WEIGHTS_PATH)
