"""The network's sizes, which training and running share.

The spectrum is cut into patches, narrow below 2 kHz and wide above, which share their recurrent weights.
"""

import numpy as np

from rtsep.signal.framing import BINS, HOP, WINDOW

# The frames that it sees, counted from the one decided. Those that the lag has not paid for are zeros.
NEIGHBOURS = (-2, -1, 0, 1, 2, 4)
NOW = NEIGHBOURS.index(0)
WIDTH, WHOLE_WIDTH, SLICE = 64, 128, 8
LOW_BINS, LOW_PATCH, HIGH_PATCH = 80, 4, 40
HIGH_BINS = BINS + 1 - LOW_BINS
LOW_PATCHES, HIGH_PATCHES = LOW_BINS // LOW_PATCH, HIGH_BINS // HIGH_PATCH
PATCHES = LOW_PATCHES + HIGH_PATCHES
SIGNATURE_HINTS, TRACKER_HINTS = 5, 10
HINTS = SIGNATURE_HINTS + TRACKER_HINTS
UNSIGNED_HINTS = 2  # these come last, and the rest change sign with the seats

# Below 2 kHz a filter's taps are the nearest frames, and then the bins on either side.
NEAR = 2 * NOW + 1
TAPS = NEAR + 2
_HOPS_AWAY = np.array(NEIGHBOURS[:NEAR])


def _parts(turns: np.ndarray) -> np.ndarray:
    return np.stack([turns.real, turns.imag], axis=-2).astype(np.float32)


# (NEAR, 2, LOW_BINS): turns those frames, so that a steady tone at a bin's centre keeps its phase.
TURNS = _parts(np.exp(-2j * np.pi * HOP / WINDOW * np.outer(_HOPS_AWAY, np.arange(1, LOW_BINS + 1))))
# (thirds, 2, NEAR): sums them into one long frame, which parts the harmonics of two men, at each third of a bin.
_TAPER = np.cos(np.pi * _HOPS_AWAY / (NEAR + 1))
SHARPENERS = _parts(_TAPER / _TAPER.sum() * np.exp(-2j * np.pi * HOP / WINDOW * np.outer([-1, 0, 1], _HOPS_AWAY) / 3))

# Every bin has the frames' loudness and the full band's evidence.
HIGH_FEATURES = len(NEIGHBOURS) + 1 + 4
LOW_FEATURES = HIGH_FEATURES + 2 * 4 + 1 + len(SHARPENERS) + 2 * (TAPS - 1)
HIGH_OUTPUTS, LOW_OUTPUTS = 2, 2 + 2 * TAPS
