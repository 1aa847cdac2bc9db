"""Checks each sentence that the search finds, so that the search itself can be lenient with overlapped speech.

Under someone else's speech any sentence fits about as well as silence, and one of them will fit better by chance.
"""

from collections import deque

import numpy as np

from rtsep.arrays import Floats
from rtsep.grammar.decoder import Heard
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.signal.room import Frame
from rtsep.voices.frame_scores import SignatureScores
from rtsep.voices.store import background_voice
from rtsep.voices.voice import Voice

_MEMORY_HOPS = round(30 * HOPS_PER_SECOND)
_CLEAR_NATS = 3.0  # by which a signature must beat that of `others`
_LEAST_SHARE = 0.12  # a command under a stranger as loud has about three times this
_MOST_MISFIT_NATS = 3.8


class Witness:
    def __init__(self) -> None:
        self._signatures = SignatureScores()
        self._recognised: deque[tuple[int, tuple[str, ...]]] = deque(maxlen=_MEMORY_HOPS)

    def seat(self, voices: tuple[Voice, Voice]) -> None:
        self._names = [voice.name for voice in voices]
        self._signatures.prepare([*voices, background_voice()])

    def observe(self, start_sample: int, frame: Frame, offsets: Floats) -> None:
        *own, others = self._signatures.push(frame.log_powers - offsets.mean(axis=0), np.arange(3)).tolist()
        if frame.speech:
            clear = tuple(name for name, score in zip(self._names, own, strict=True) if score > others + _CLEAR_NATS)
            self._recognised.append((start_sample, clear))

    def confirms(self, heard: Heard) -> bool:
        """Whether enough of its speech is clearly in its talker's voice, and the words fit that speech."""
        during = [(start, names) for start, names in self._recognised if start in heard.misfits]
        misfits = [heard.misfits[start] for start, names in during if heard.final.talker in names]
        return len(misfits) > _LEAST_SHARE * len(during) and sum(misfits) < _MOST_MISFIT_NATS * len(misfits)
