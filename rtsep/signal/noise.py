"""The room's steady noise, by minimum statistics, and whether anything stands out from it."""

import numpy as np
from numba import boolean, float32, njit

from rtsep.arrays import Floats
from rtsep.kernels import FAST, ROW
from rtsep.signal.framing import BINS, LEAD_HOPS

_SMOOTHING = 0.25
_STRETCH_HOPS = 40
_STRETCHES = 6  # the minimum is taken over the last 3 to 3.6 s
_MINIMUM_TO_MEAN = np.float32(3.2)
_UNHEARD = 1e30
# Bins are judged in groups of 400 Hz: one group 7 dB over the floor is a sound.
_GROUP_BINS = 16
_SOUND_OVER_FLOOR = 5.0
_HANGOVER_HOPS = 80


@njit(boolean(ROW, ROW, ROW, ROW, float32), **FAST)
def _stands_out(powers: Floats, smoothed: Floats, stretch: Floats, floor: Floats, smoothing: float) -> bool:
    """Takes a frame into the other three rows."""
    for f in range(len(powers)):
        smoothed[f] += (powers[f] - smoothed[f]) * smoothing
        stretch[f] = min(stretch[f], smoothed[f] * _MINIMUM_TO_MEAN)
        floor[f] = min(floor[f], stretch[f])
    for first in range(0, len(powers), _GROUP_BINS):
        if powers[first : first + _GROUP_BINS].sum() > _SOUND_OVER_FLOOR * floor[first : first + _GROUP_BINS].sum():
            return True
    return False


class NoiseFloor:
    """`powers` (F,) is the floor; `quiet` says that nothing has stood out from it for over a second."""

    def __init__(self) -> None:
        self.powers = np.zeros(BINS, np.float32)
        self._smoothed = np.zeros(BINS, np.float32)
        self._minima = np.full((_STRETCHES, BINS), _UNHEARD, np.float32)
        self._hops = self._quiet_hops = 0

    @property
    def measured(self) -> bool:
        return (self._hops - LEAD_HOPS) * _SMOOTHING >= 1

    @property
    def quiet(self) -> bool:
        return self._quiet_hops > _HANGOVER_HOPS

    @property
    def sounding(self) -> bool:
        """Whether the newest frame stands out."""
        return self._quiet_hops == 0

    def push(self, powers: Floats) -> None:
        self._hops += 1
        whole_frames = self._hops - LEAD_HOPS  # the first frames reach back before the stream began
        if not self.measured:
            self._smoothed += (powers - self._smoothed) / max(whole_frames, 1)
            return
        stretch = self._minima[self._hops // _STRETCH_HOPS % _STRETCHES]
        if self._hops % _STRETCH_HOPS == 0 or whole_frames * _SMOOTHING == 1:
            stretch[:] = _UNHEARD
            self.powers = self._minima.min(axis=0)
        sounding = _stands_out(powers, self._smoothed, stretch, self.powers, _SMOOTHING)
        self._quiet_hops = 0 if sounding else self._quiet_hops + 1
