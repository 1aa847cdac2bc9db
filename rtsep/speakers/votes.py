"""Who is present: confidence-weighted votes (Iroquois §4), averaged by the SDL recursion (§5.1)."""

import math
from collections.abc import Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.room import Frame
from rtsep.speakers import sdl
from rtsep.voices.frame_scores import FrameScores
from rtsep.voices.signature import SPEECH_OVER_LEVEL
from rtsep.voices.voice import OTHERS, Voice

# Each frame scores the leading voices and, in turn, some of the rest: so its cost is bounded however many there are.
_LEADERS, _IN_TURN = 12, 28
_CONFIDENT = 0.9  # γ of equation 6
_DOUBT_NATS = 2.0  # a stranger fits some enrolled voice by chance, so `others` gets the benefit of the doubt


class Votes:
    """`shares` (one for each of `voices`) starts at zero, and comes to sum to one as speech is heard."""

    def __init__(self, plain: bool) -> None:
        self.voices: list[Voice] = []
        self.shares: Floats = np.zeros(0, np.float32)
        self._scores = FrameScores(plain)
        self._turn = 0

    def offer(self, voices: Sequence[Voice]) -> None:
        known = {voice.name: share for voice, share in zip(self.voices, self.shares, strict=True)}
        self.voices = list(voices)
        self.shares = np.array([known.get(voice.name, 0) for voice in voices], np.float32)
        self._bonuses = np.array([_DOUBT_NATS * (voice.name == OTHERS) for voice in voices], np.float32)
        self._scores.prepare(voices)

    def push(self, frame: Frame) -> bool:
        """Returns whether the frame was speech."""
        if not frame.sounding or frame.powers.sum() < SPEECH_OVER_LEVEL * math.exp(frame.level_nats):
            self._scores.push(frame, ())
            return False
        polled = self._polled()
        scores = self._scores.push(frame, [self.voices[number] for number in polled]) + self._bonuses[polled]
        odds = np.exp(scores - scores.max())
        ballot = np.zeros_like(self.shares)
        ballot[polled] = odds / odds.sum()  # equation 4
        self.shares = sdl.smoothed(self.shares, ballot, confidence=float(ballot.max() > _CONFIDENT))
        return True

    def _polled(self) -> np.ndarray:
        count = len(self.voices)
        if count <= _LEADERS + _IN_TURN:
            return np.arange(count)
        self._turn = (self._turn + _IN_TURN) % count
        leaders = np.argpartition(self.shares, -_LEADERS)[-_LEADERS:]
        return np.union1d(leaders, (self._turn + np.arange(_IN_TURN)) % count)
