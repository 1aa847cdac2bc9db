"""Whether the sound has come through a telephone, whose missing bands say nothing of who is speaking."""

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS, RATE, WINDOW

HZ = np.arange(1, BINS + 1) * RATE / WINDOW
_LOW_HZ, _HIGH_HZ = 300, 3400
MISSING = (HZ < _LOW_HZ) | (HZ > _HIGH_HZ)
# A dull voice fades towards the treble, but a telephone's band ends in a cliff.
_BASS, _TOP, _TREBLE = (slice(*HZ.searchsorted(band)) for band in ((75, 175), (2400, 3300), (4600, 7500)))
_TREBLE_OVER_TOP, _BASS_SHARE = 3e-4, 0.01
# The share of loud frames that have treble or bass: under the first the band is narrow, and over the second wide.
_NARROW, _WIDE = 0.05, 0.15
_LEAST_HOPS, _MEMORY_HOPS = 12, 40


def telephone(hz: np.ndarray) -> Floats:
    """Its gain in power at these frequencies."""
    return (1 / ((1 + (_LOW_HZ / hz) ** 12) * (1 + (hz / _HIGH_HZ) ** 24))).astype(np.float32)


class Bandwidth:
    def __init__(self) -> None:
        self.narrow = False
        self._wide_share, self._hops = 0.0, 0

    def push(self, powers: Floats, power: float) -> None:
        """Takes the loud frames only."""
        self._hops += 1
        wide = (
            powers[_TREBLE].sum() > _TREBLE_OVER_TOP * powers[_TOP].sum() or powers[_BASS].sum() > _BASS_SHARE * power
        )
        self._wide_share += (float(wide) - self._wide_share) / min(self._hops, _MEMORY_HOPS)
        self.narrow = self._hops >= _LEAST_HOPS and self._wide_share < (_WIDE if self.narrow else _NARROW)
