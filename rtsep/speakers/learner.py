"""Learns separation voices from solo speech, away from the audio path. What it learns lives in memory only."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.hmm import Hmm
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.voices.adaptation import adapted
from rtsep.voices.enrolment import fit_voice
from rtsep.voices.voice import Voice

LEARNED = "/learned"  # no enrolled voice can have this name
# A voice is learned anew each time that the speech has doubled, and from then on after every 72 s of it.
FIRST_HOPS, MOST_HOPS = 300, 4800


@dataclass
class SoloSpeech:
    """One person's latest log spectra against their own level, as enrolment takes them: at most 3 MB."""

    frames: deque[Floats] = field(default_factory=lambda: deque(maxlen=MOST_HOPS))
    learned_hops: int = 0  # how many there were when the voice was last learned
    fresh_hops: int = 0

    def add(self, spectra: Floats) -> None:
        self.frames += [row.astype(np.float16) for row in spectra]
        self.fresh_hops += len(spectra)

    def take(self) -> list[Floats] | None:
        """The frames to learn from, if it is time."""
        if self.fresh_hops < max(self.learned_hops, FIRST_HOPS):
            return None
        self.learned_hops, self.fresh_hops = len(self.frames), 0
        return list(self.frames)


def learned_voice(frames: Sequence[Floats] | Floats, channel: Floats | float, base: Voice | None) -> Voice:
    """Ready to be seated. `channel` is what the talker's gain will add to it."""
    spectra = np.array(frames, np.float32) - channel
    voice = adapted(base, spectra) if base else fit_voice(LEARNED, spectra, len(frames) / HOPS_PER_SECOND, None)
    for band in voice.bands:
        Hmm.of(band).warm()
    return voice
