"""Decides who sits in the separator's two seats."""

from collections.abc import Mapping, Sequence

import numpy as np

from rtsep.separation.gains import Gain
from rtsep.signal.room import Frame
from rtsep.speakers import sdl
from rtsep.voices.store import background_voice
from rtsep.voices.training import log_densities
from rtsep.voices.voice import OTHERS, Voice


class Roster:
    def __init__(self, voices: Mapping[str, Voice], talkers: Sequence[str]) -> None:
        self.named = tuple(talkers)
        self.gains = (Gain(), Gain())
        self.offer(voices)
        self._posterior = np.full(2, 0.5, np.float32)

    def offer(self, voices: Mapping[str, Voice]) -> None:
        self.talkers = self.named or tuple(voices)[:2]
        a, b = (background_voice() if name == OTHERS else voices[name] for name in (*self.talkers, OTHERS)[:2])
        self.voices = (a, b)

    def push(self, frame: Frame) -> None:
        if frame.sounding:
            scores = np.array(
                [
                    log_densities(frame.log_powers[None, :32], v.bands[2].means, v.bands[2].variances).max()
                    for v in self.voices
                ]
            )
            odds = np.exp(scores - scores.max())
            self._posterior = sdl.smoothed(self._posterior, odds / odds.sum())

    def posterior(self) -> dict[str, float]:
        return {voice.name: float(p) for voice, p in zip(self.voices, self._posterior, strict=True)}
