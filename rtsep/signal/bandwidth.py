"""The telephone's band. What it leaves out says nothing of who is speaking."""

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS, RATE, WINDOW

HZ = np.arange(1, BINS + 1) * RATE / WINDOW
_LOW_HZ, _HIGH_HZ = 300, 3400
PASSED = int(HZ.searchsorted(_LOW_HZ)), int(HZ.searchsorted(_HIGH_HZ, "right"))  # the bins between


def telephone(hz: np.ndarray) -> Floats:
    """Its gain in power at these frequencies."""
    return (1 / ((1 + (_LOW_HZ / hz) ** 12) * (1 + (hz / _HIGH_HZ) ** 24))).astype(np.float32)
