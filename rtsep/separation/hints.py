"""What the two talkers' signatures say about who has the floor. It does not depend on their gains."""

import math

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.front_end import Frame
from rtsep.voices.frame_scores import SignatureScores, signature_tables
from rtsep.voices.voice import OTHERS, Voice

SIGNATURE_HINTS = 5
_SURE_NATS = 8.0
_MEMORIES_FRAMES = (4, 24, 150)
_BOTH = np.arange(2)


class Hints:
    """Each hint runs from 1, for the first talker, to −1, for the second."""

    def __init__(self) -> None:
        self._signatures = SignatureScores()
        self._averages = [0.0] * len(_MEMORIES_FRAMES)

    def seat(self, voices: tuple[Voice, Voice], same_people: bool) -> None:
        """What was said of two other people says nothing of these."""
        self._voices, self._tables = voices, signature_tables(voices)
        if not same_people:
            self._averages = [0.0] * len(_MEMORIES_FRAMES)

    def push(self, frame: Frame, channel: Floats) -> float:
        """The frame's own vote. `channel` (BINS,) is what the microphone and the room add to every voice."""
        self._signatures.push(frame.log_powers - channel, frame.narrow)
        first, second = self._signatures.scores(self._tables, _BOTH).tolist()
        vote = math.tanh((first - second) / _SURE_NATS)
        if frame.loud:
            self._averages = [
                mean + (vote - mean) / memory for mean, memory in zip(self._averages, _MEMORIES_FRAMES, strict=True)
            ]
        return vote

    def around(self, vote: float) -> Floats:
        """(SIGNATURE_HINTS,): an earlier frame's vote, the averages now, and which talker alone is enrolled."""
        first, second = (voice.name != OTHERS for voice in self._voices)
        return np.array([vote, *self._averages, first - second], np.float32)
