"""The network's input: band powers against a falling peak of loudness, so that gain does not matter."""

import math

import numpy as np
from numba import float32, njit

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LISTS, ROW, TABLE
from rtsep.kernels.simd import LANES, load, log, maximum, store
from rtsep.signal.bandwidth import HZ, MISSING, telephone
from rtsep.voiceprint.shape import BANDS, FILTERBANK, FLOOR_NATS, PEAK_FALL_NATS

_FILTERS = FILTERBANK.T.copy()
_SPANS = np.array([(bins[0], bins[-1] + 1) for bins in map(np.flatnonzero, _FILTERS)], np.int32)
_TELEPHONE = telephone(HZ) @ FILTERBANK / FILTERBANK.sum(axis=0)
# Telephones differ at their edges, so each missing band is made up from the nearest one that they all pass.
_PASSED = np.arange(BANDS).clip(*np.flatnonzero(~MISSING[_FILTERS.argmax(axis=1)])[[0, -1]] + (0, -1))
_NARROW = _FILTERS[_PASSED] * _TELEPHONE[:, None], _SPANS[_PASSED]


def band_features(powers: Floats) -> Floats:
    """(T, BINS) powers → (T, BANDS), in nats from `FLOOR_NATS` to 0."""
    return _against_peak(powers @ FILTERBANK)


def narrowed(features: Floats) -> Floats:
    """The `band_features` of the same sound through a telephone."""
    return _against_peak(np.exp(features[:, _PASSED]) * _TELEPHONE)


def _against_peak(bands: Floats) -> Floats:
    fallen = PEAK_FALL_NATS * np.arange(len(bands))
    peaks = np.maximum.accumulate(np.log(bands.sum(axis=1)) + fallen) - fallen
    return np.maximum(np.log(bands) - peaks[:, None], FLOOR_NATS).astype(np.float32)


@njit(float32(ROW, TABLE, LISTS, float32, ROW), **FAST)
def _frame_features(powers: Floats, filters: Floats, spans: Indices, peak_nats: float, features: Floats) -> float:
    """Fills `features`, and returns the new peak."""
    for band in range(BANDS):
        total = np.float32(0)
        for f in range(np.uintp(spans[band, 0]), np.uintp(spans[band, 1])):
            total += filters[band, f] * powers[f]
        features[band] = total
    peak_nats = max(peak_nats - PEAK_FALL_NATS, math.log(features.sum()))
    for band in range(0, BANDS, LANES):
        store(features, (band,), maximum(log(load(features, (band,))) - peak_nats, FLOOR_NATS))
    return peak_nats


class FeatureStream:
    """`band_features`, a frame at a time."""

    def __init__(self) -> None:
        self._peak_nats = -1e30

    def push(self, powers: Floats, narrow: bool = False, drop_nats: float = 0.0) -> Floats:
        features = np.empty(BANDS, np.float32)
        filters, spans = _NARROW if narrow else (_FILTERS, _SPANS)
        self._peak_nats = _frame_features(powers, filters, spans, self._peak_nats + drop_nats, features) - drop_nats
        return features
