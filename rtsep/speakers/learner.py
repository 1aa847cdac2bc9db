"""Learns separation voices from speech, away from the audio path. What it learns lives in memory only."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.hmm import Hmm
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.signal.level import FLOOR_NATS, speech_level
from rtsep.voiceprint.shape import STEP_HOPS
from rtsep.voices.adaptation import adapted
from rtsep.voices.enrolment import fit_voice
from rtsep.voices.voice import Voice

LEARNED = "/learned"  # no enrolled voice can have this name
# A voice is learned anew each time that the speech has doubled, and from then on after every 72 s of it.
FIRST_HOPS, MOST_HOPS = 300, 4800
_KEPT_SHARE = 0.75


@dataclass
class LatestSpeech:
    """One person's latest log spectra, in blocks of (frames, BINS): at most 3 MB."""

    blocks: deque[Floats] = field(default_factory=lambda: deque(maxlen=MOST_HOPS // STEP_HOPS))
    heard_hops: int = 0  # in all
    learned_hops: int = 0  # how many of those had been heard when the voice was last learned
    first_hops: int = FIRST_HOPS

    def add(self, step: Floats) -> None:
        self.blocks.append(step.astype(np.float16))
        self.heard_hops += len(step)

    def replace(self, blocks: Sequence[Floats], heard_hops: int) -> None:
        """With the diariser's present opinion. If it has taken much of their speech away, they are learned anew."""
        self.blocks, self.heard_hops = deque(blocks), heard_hops
        self.learned_hops *= heard_hops > _KEPT_SHARE * self.learned_hops

    def take(self) -> bool:
        """Whether it is time to learn from the blocks. If so, they count as learned."""
        if self.heard_hops - self.learned_hops < min(max(self.learned_hops, self.first_hops), MOST_HOPS):
            return False
        if sum(map(len, self.blocks)) < self.first_hops:
            return False
        self.learned_hops = self.heard_hops
        return True


def overlapped_speech() -> LatestSpeech:
    """It has only the frames that they won, which are about a third."""
    return LatestSpeech(first_hops=FIRST_HOPS // 3)


def levelled(blocks: Sequence[Floats]) -> Floats:
    """(T, BINS), against their own level, as enrolment takes them."""
    spectra = np.concatenate(blocks, dtype=np.float32)
    return np.maximum(spectra - np.float32(speech_level(np.exp(spectra).sum(axis=1))), FLOOR_NATS)


def learned_voice(blocks: Sequence[Floats], channel: Floats | float, base: Voice | None) -> Voice:
    """Ready to be seated. `channel` is what the talker's gain will add to it."""
    spectra = levelled(blocks) - channel
    voice = adapted(base, spectra) if base else fit_voice(LEARNED, spectra, len(spectra) / HOPS_PER_SECOND, None)
    for band in voice.bands:
        Hmm.of(band).warm()
    return voice
