"""The recogniser's 39 features (Iroquois §5.1): 13 mel cepstra with their slopes and curvatures.

The differences look backwards only, so a frame's features are ready when the frame is.
"""

from collections import deque

import numpy as np
from scipy.fft import dct

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS, RATE, WINDOW

CEPSTRA = 13
FEATURES = 3 * CEPSTRA
FEATURE_WEIGHT = 0.3  # overlapping frames and their differences say the same thing several times
LEAST_VARIANCE = 0.02  # of each feature's variance over all frames
MEL_BANDS = 32
# Against the voice's level. Room noise, digital silence and a separated stream's residue all look alike below it.
_FLOOR = np.float32(3e-7)
_DIFFERENCES = np.array([[0, 0, 0, 0, 1], [0, 0, -1, 0, 1], [1, 0, -2, 0, 1]], np.float32)
_SPAN_HOPS = _DIFFERENCES.shape[1]


def _mel_filters() -> Floats:
    """(BINS, bands) triangles, each of which takes a mean."""
    mels = np.log1p(np.arange(1, BINS + 1) * RATE / WINDOW / 700)
    centres, step = np.linspace(mels[1], mels[-1], MEL_BANDS + 2, retstep=True)
    triangles = np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / step, 0)
    return (triangles / triangles.sum(axis=0)).astype(np.float32)


_FILTERS = _mel_filters()
_COSINES = dct(np.eye(MEL_BANDS, dtype=np.float32), norm="ortho")[:, :CEPSTRA]


def mel_features(powers: Floats) -> Floats:
    """(T, BINS) powers at the voice's level → (T, 3, MEL_BANDS) logs, slopes and curvatures, as if after silence."""
    logs = _log_mels(np.pad(powers, ((_SPAN_HOPS - 1, 0), (0, 0))))
    return _DIFFERENCES @ np.lib.stride_tricks.sliding_window_view(logs, _SPAN_HOPS, axis=0).transpose(0, 2, 1)


def cepstral(mels: Floats) -> Floats:
    """(..., 3, MEL_BANDS) → (..., FEATURES)."""
    return (mels @ _COSINES).reshape(*mels.shape[:-2], FEATURES)


def features(powers: Floats) -> Floats:
    return cepstral(mel_features(powers))


class MelStream:
    """`mel_features`, a frame at a time."""

    def __init__(self) -> None:
        self._window = deque([_log_mels(np.zeros(BINS, np.float32))] * _SPAN_HOPS, maxlen=_SPAN_HOPS)

    def push(self, powers: Floats) -> Floats:
        self._window.append(_log_mels(powers))
        return _DIFFERENCES @ np.array(self._window)


def _log_mels(powers: Floats) -> Floats:
    return np.log(powers @ _FILTERS + _FLOOR)
