"""The recogniser's 39 features (Iroquois §5.1): 13 mel cepstra with their slopes and curvatures."""

from collections import deque

import numpy as np
from scipy.fft import dct

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS, RATE, WINDOW

CEPSTRA = 13
FEATURES = 3 * CEPSTRA
CONTEXT_HOPS = 2  # on each side of a frame
MEL_BANDS = 32
# Against the voice's level. Room noise, digital silence and a separated stream's residue all look alike below it.
_FLOOR = np.float32(3e-7)


def _mel_filters() -> Floats:
    """(BINS, MEL_BANDS) triangles, each of which takes a mean."""
    mels = np.log1p(np.arange(1, BINS + 1) * RATE / WINDOW / 700)
    centres, step = np.linspace(mels[1], mels[-1], MEL_BANDS + 2, retstep=True)
    triangles = np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / step, 0)
    return (triangles / triangles.sum(axis=0)).astype(np.float32)


_FILTERS = _mel_filters()
_COSINES = dct(np.eye(MEL_BANDS, dtype=np.float32), norm="ortho")[:, :CEPSTRA]
_DERIVATIVES = np.array([[0, 0, 1, 0, 0], [-2, -1, 0, 1, 2], [2, -1, -2, -1, 2]], np.float32)


def envelopes(powers: Floats) -> Floats:
    """(..., BINS) powers at the voice's level → (..., MEL_BANDS) log powers."""
    return np.log(powers @ _FILTERS + _FLOOR)


def features(powers: Floats) -> Floats:
    """(T, BINS) → (T, FEATURES), as if silence came before and after."""
    cepstra = envelopes(np.pad(powers, ((CONTEXT_HOPS, CONTEXT_HOPS), (0, 0)))) @ _COSINES
    windows = np.lib.stride_tricks.sliding_window_view(cepstra, 2 * CONTEXT_HOPS + 1, axis=0)
    return (_DERIVATIVES @ windows.transpose(0, 2, 1)).reshape(len(powers), FEATURES)


class FeatureStream:
    """`features`, a frame at a time and CONTEXT_HOPS late."""

    def __init__(self) -> None:
        silence = envelopes(np.zeros(BINS, np.float32)) @ _COSINES
        self._cepstra = deque([silence] * (2 * CONTEXT_HOPS + 1), maxlen=2 * CONTEXT_HOPS + 1)

    def push(self, power: Floats) -> Floats:
        self._cepstra.append(envelopes(power) @ _COSINES)
        return (_DERIVATIVES @ np.array(self._cepstra)).ravel()
