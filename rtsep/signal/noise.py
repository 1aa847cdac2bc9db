"""The room's steady noise, by minimum statistics, and whether anything stands out from it."""

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS, LEAD_HOPS

_SMOOTHING = np.float32(0.25)
_STRETCH_HOPS = 40
_STRETCHES = 6  # the minimum is taken over the last 3 to 3.6 s
_MINIMUM_TO_MEAN = np.float32(3.2)
# Bins are judged in groups of 400 Hz: one group 7 dB over the floor is a sound.
_GROUPS = np.arange(0, BINS, 16)
_SOUND_OVER_FLOOR = 5.0
_HANGOVER_HOPS = 80


class NoiseFloor:
    """`powers` (F,) is the floor; `quiet` says that nothing has stood out from it for over a second."""

    def __init__(self) -> None:
        self.powers = np.zeros(BINS, np.float32)
        self._smoothed = np.zeros(BINS, np.float32)
        self._minima = np.full((_STRETCHES, BINS), np.inf, np.float32)
        self._lowest = self._minima[0].copy()
        self._hops = self._quiet_hops = 0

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
        self._smoothed += (powers - self._smoothed) * max(_SMOOTHING, np.float32(1 / max(whole_frames, 1)))
        stretch = self._minima[self._hops // _STRETCH_HOPS % _STRETCHES]
        if self._hops % _STRETCH_HOPS == 0:
            stretch[:] = np.inf
            self._lowest = self._minima.min(axis=0)
        if whole_frames * _SMOOTHING < 1:
            return
        np.minimum(stretch, self._smoothed, out=stretch)
        np.minimum(self._lowest, stretch, out=self._lowest)
        self.powers = self._lowest * _MINIMUM_TO_MEAN
        over = np.add.reduceat(powers, _GROUPS) > _SOUND_OVER_FLOOR * np.add.reduceat(self.powers, _GROUPS)
        self._quiet_hops = 0 if over.any() else self._quiet_hops + 1
