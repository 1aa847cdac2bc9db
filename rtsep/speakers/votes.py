"""Who is present: confidence-weighted votes (Iroquois §4), averaged by the SDL recursion (§5.1)."""

from collections.abc import Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.front_end import Frame
from rtsep.speakers import sdl
from rtsep.voices.frame_scores import GainMixtureScores, SignatureScores
from rtsep.voices.voice import OTHERS, Voice

# Each frame scores the leading voices and, in turn, some of the rest: so its cost is bounded however many there are.
_LEADERS, _IN_TURN, _TURN_FRAMES = 12, 24, 3
_CONFIDENT = 0.7  # γ of equation 6
_DOUBT_NATS = 2.0  # a stranger fits some enrolled voice by chance, so `others` gets the benefit of the doubt


class Votes:
    """`shares` (one for each of `voices`) starts at zero, and comes to sum to one as speech is heard."""

    def __init__(self, plain: bool) -> None:
        self.voices: list[Voice] = []
        self.shares: Floats = np.zeros(0, np.float32)
        self._scores = GainMixtureScores() if plain else SignatureScores()
        self._frames = 0

    def offer(self, voices: Sequence[Voice]) -> None:
        known = {voice.name: share for voice, share in zip(self.voices, self.shares, strict=True)}
        self.voices = list(voices)
        self.shares = np.array([known.get(voice.name, 0) for voice in voices], np.float32)
        self._bonuses = np.array([_DOUBT_NATS * (voice.name == OTHERS) for voice in voices], np.float32)
        self._scores.prepare(voices)
        self._polled = np.arange(0)

    def push(self, frame: Frame) -> bool:
        """Returns whether the frame was speech."""
        if not frame.loud:
            self._scores.push(frame.log_powers, np.arange(0))
            return False
        if not len(self._polled) or (len(self.voices) > _LEADERS + _IN_TURN and self._frames % _TURN_FRAMES == 0):
            self._polled = self._next_polled()
        self._frames += 1
        scores = self._scores.push(frame.log_powers, self._polled) + self._bonuses[self._polled]
        odds = np.exp(scores - scores.max())
        ballot, total = np.zeros_like(self.shares), odds.sum()
        ballot[self._polled] = odds / total  # equation 4
        self.shares = sdl.smoothed(self.shares, ballot, confidence=float(1 / total > _CONFIDENT))
        return True

    def _next_polled(self) -> np.ndarray:
        """`others` comes last, and is always among them."""
        count = len(self.voices)
        if count <= _LEADERS + _IN_TURN:
            return np.arange(count)
        in_turn = (self._frames // _TURN_FRAMES * _IN_TURN + np.arange(_IN_TURN)) % count
        return np.unique(np.concatenate([np.argpartition(self.shares, -_LEADERS)[-_LEADERS:], in_turn, [count - 1]]))
