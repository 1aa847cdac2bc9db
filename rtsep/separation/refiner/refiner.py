"""Runs the network over a stream, a frame at a time."""

import math
import re
from collections import deque
from collections.abc import Sequence
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
from numba import float64, intp, void

from rtsep.arrays import Complexes, Floats
from rtsep.kernels import ROW, SPECTRA, SPECTRUM, TABLE
from rtsep.kernels.linking import kernel
from rtsep.kernels.products import byte_scales, packed
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.scratch import scratch
from rtsep.separation.refiner import layers
from rtsep.separation.refiner.features import BINS_OF_FRAME, fill_features, fill_spectra, place_frame
from rtsep.separation.refiner.layers import HIGH_OUT, HINT_INPUTS, LOW_OUT, WEIGHTS, fill_outputs
from rtsep.separation.refiner.shape import NEIGHBOURS, NOW
from rtsep.separation.separator import Decision
from rtsep.signal.framing import SPECTRUM_BINS

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
MEMORY = Layout(bins=BINS_OF_FRAME, layers=layers.MEMORY)


@kernel(void(MEMORY.kind, intp, SPECTRUM, float64))
def hear(memory: Record, place: int, spectrum: Complexes, gain: float) -> None:
    """Sets one of the NEIGHBOURS. The gain brings it to the mixture's level, or is zero if it has not come yet."""
    place_frame(memory.bins, place, spectrum, gain)


@kernel(void(WEIGHTS.kind, MEMORY.kind, float64, TABLE, TABLE, ROW, ROW, SPECTRA))
def refine(
    weights: Record, memory: Record, scale: float, masks: Floats, expected: Floats, noise: Floats, hints: Floats,
    both: Complexes,
) -> None:  # fmt: skip
    """Fills `both` talkers' spectra, once it has heard all the NEIGHBOURS, divided by `scale`."""
    fill_features(memory.bins, masks, expected, noise)
    low, high = scratch(LOW_OUT, np.float32), scratch(HIGH_OUT, np.float32)
    fill_outputs(memory.bins.low, memory.bins.high, hints, weights, memory.layers, low, high)
    fill_spectra(memory.bins, low, high, scale, both)


class Refiner:
    """One stream's memory, over weights that all streams share."""

    def __init__(self) -> None:
        self._weights, self._memory = shipped_weights()[0], MEMORY.new()
        self._before = deque(np.zeros((NOW, SPECTRUM_BINS), np.complex64), NOW)

    def push(self, decision: Decision, tracker_hints: Floats, ahead: Sequence[Complexes]) -> Complexes:
        """(2, SPECTRUM_BINS). `ahead` holds the decided frame's spectrum and those that have come since."""
        frames, scale = [*self._before, *ahead], math.exp(decision.frame.level_nats / 2)
        for place, offset in enumerate(NEIGHBOURS):
            come = offset < len(ahead)
            hear(self._memory, place, frames[NOW + offset * come], come / scale)
        self._before.append(ahead[0])
        evidence = decision.band_masks, decision.band_spectra, decision.frame.noise
        hints, both = np.concatenate([decision.hints, tracker_hints]), np.empty((2, SPECTRUM_BINS), np.complex64)
        refine(self._weights, self._memory, scale, *evidence, hints, both)
        return both


def load_weights(path: Path) -> np.ndarray:
    """Reads the trained network's state dictionary, and lays each layer out for the kernels in one record, as bytes."""
    with np.load(path) as archive:
        saved = {name: archive[name].astype(np.float32) for name in archive}
    hints = np.pad(saved["hints"].T, ((0, 0), (0, HINT_INPUTS - len(saved["hints"]))))
    parts: dict[str, np.ndarray] = {"hints": packed(hints, saved["places"].ravel(), np.int8)}
    for name, weight in saved.items():
        layer, _, part = name.rpartition(".")
        if part == "weight_ih_l0":
            bias = saved[f"{layer}.bias_ih_l0"] + saved[f"{layer}.bias_hh_l0"]
            parts[layer] = packed(np.hstack([weight, saved[f"{layer}.weight_hh_l0"]]), bias, np.int8)
        elif part == "weight":
            bias = saved[f"{layer}.bias"]
            parts[layer] = packed(weight, bias, np.int8) if weight.ndim == 2 else np.stack([weight, bias])
        elif part == "across":
            parts[f"{name}_scales"] = scales = byte_scales(weight)
            parts[name] = np.rint(weight / scales[:, None])
    weights = WEIGHTS.array(1)
    for name, laid_out in parts.items():
        reduce(getitem, re.sub(r"\.(\d)", r"_\1", name).split("."), weights[0])[:] = laid_out
    return weights


@cache
def shipped_weights() -> np.ndarray:
    return load_weights(WEIGHTS_PATH)
