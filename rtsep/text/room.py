"""All the streams added up again, which is nearly what the microphone heard."""

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Audio
from rtsep.signal.framing import HOP, RATE

_KEPT_SAMPLES = 36 * RATE  # more than the longest utterance, with its lead and its endpoint


class RoomSound:
    def __init__(self) -> None:
        self._hops: dict[int, Floats] = {}

    def push(self, audio: Audio) -> None:
        if audio.start_sample not in self._hops:
            self._hops[audio.start_sample] = np.zeros(max(len(audio.samples), HOP), np.float32)
        self._hops[audio.start_sample][: len(audio.samples)] += audio.samples
        while (oldest := next(iter(self._hops))) < audio.start_sample - _KEPT_SAMPLES:
            del self._hops[oldest]

    def between(self, start_sample: int, end_sample: int) -> Floats:
        """Hops that never came are silence."""
        samples = np.zeros(end_sample - start_sample, np.float32)
        for at, hop in self._hops.items():
            if start_sample - len(hop) < at < end_sample:
                part = hop[max(start_sample - at, 0) : end_sample - at]
                samples[max(at - start_sample, 0) :][: len(part)] = part
        return samples
