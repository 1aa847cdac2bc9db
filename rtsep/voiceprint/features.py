"""The network's input: band powers against a falling peak of loudness, so that gain does not matter."""

import math

import numpy as np

from rtsep.arrays import Floats
from rtsep.voiceprint.shape import FILTERBANK, FLOOR_NATS, PEAK_FALL_NATS


def band_features(powers: Floats) -> Floats:
    """(T, BINS) powers → (T, BANDS), in nats from `FLOOR_NATS` to 0."""
    bands = powers @ FILTERBANK
    fallen = PEAK_FALL_NATS * np.arange(len(bands))
    peaks = np.maximum.accumulate(np.log(bands.sum(axis=1)) + fallen) - fallen
    return np.maximum(np.log(bands) - peaks[:, None], FLOOR_NATS).astype(np.float32)


class FeatureStream:
    """`band_features`, a frame at a time."""

    def __init__(self) -> None:
        self._peak_nats = -math.inf

    def push(self, powers: Floats) -> Floats:
        bands = powers @ FILTERBANK
        self._peak_nats = max(self._peak_nats - PEAK_FALL_NATS, math.log(bands.sum()))
        return np.maximum(np.log(bands) - self._peak_nats, FLOOR_NATS)
