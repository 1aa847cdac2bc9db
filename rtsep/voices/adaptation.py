"""Goes on learning a voice while its owner speaks alone. What it learns lives in memory only."""

import dataclasses
from collections import deque

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.voices.training import extend_band
from rtsep.voices.voice import Voice

_MARGIN_HOPS = 30  # the other talker must be silent for this long on both sides of a frame
_BATCH_HOPS = 150


class Adaptation:
    """`voice` starts as `stored` and improves."""

    def __init__(self, stored: Voice) -> None:
        self.stored = self.voice = stored
        self._alone: deque[Floats] = deque(maxlen=2 * _MARGIN_HOPS + 1)
        self._batch: list[Floats] = []

    def interrupt(self) -> None:
        """The other talker is speaking, or it is unsure who is."""
        self._alone.clear()

    def push(self, observed: Floats) -> None:
        """Takes a frame (BINS,), less this talker's gain, in which nobody else speaks."""
        self._alone.append(observed)
        if len(self._alone) == self._alone.maxlen:
            self._batch.append(self._alone[_MARGIN_HOPS])
        if len(self._batch) == _BATCH_HOPS:
            frames, self._batch = np.array(self._batch), []
            # One iteration keeps this within a hop.
            bands = tuple(extend_band(band, frames[:, band.bins], iterations=1) for band in self.voice.bands)
            seconds = self.voice.speech_seconds + _BATCH_HOPS / HOPS_PER_SECOND
            self.voice = dataclasses.replace(self.voice, bands=bands, speech_seconds=seconds)
