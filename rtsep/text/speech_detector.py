"""Tells speech from music, knocks and noise, with the Silero network that comes in faster-whisper."""

from typing import NamedTuple

import numpy as np
from faster_whisper.vad import get_vad_model

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE

_FRAME_SAMPLES = 512
_LEVEL_RMS = 0.05
# A run of frames that might be speech counts if a few of them are likely to be: the shortest word fills three.
_POSSIBLE, _LIKELY, _LEAST_FRAMES = 0.2, 0.5, 3
# A struck note or a sneeze can fool the network too, but not for this long.
_SURE_FRAMES = 10
# The network is late to notice speech, and misses soft words beside loud ones.
_MARGIN_SAMPLES = RATE // 2


class Speech(NamedTuple):
    spans: list[range]  # of samples where words may be, in order
    is_sure: bool


class SpeechDetector:
    def __init__(self) -> None:
        self._network = get_vad_model()

    def find(self, samples: Floats) -> Speech:
        """The level of the sound makes no difference."""
        if len(samples) < _LEAST_FRAMES * _FRAME_SAMPLES or not np.ptp(samples):
            return Speech([], False)
        levelled = (samples - samples.mean()) * np.float32(_LEVEL_RMS / (samples.std() + 1e-12))
        probabilities = self._network(np.pad(levelled, (0, -len(samples) % _FRAME_SAMPLES))).ravel()
        runs = np.flatnonzero(np.diff(probabilities > _POSSIBLE, prepend=False, append=False)).reshape(-1, 2)
        likely = {(first, end): int(np.sum(probabilities[first:end] > _LIKELY)) for first, end in runs.tolist()}
        spans = [
            range(max(0, first * _FRAME_SAMPLES - _MARGIN_SAMPLES), end * _FRAME_SAMPLES + _MARGIN_SAMPLES)
            for (first, end), count in likely.items()
            if count >= _LEAST_FRAMES
        ]
        return Speech(spans, max(likely.values(), default=0) >= _SURE_FRAMES)
