"""Learns separation voices from solo speech, away from the audio path. What it learns lives in memory only."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.hmm import Hmm
from rtsep.signal.framing import HOPS_PER_SECOND
from rtsep.signal.front_end import Frame
from rtsep.voices.enrolment import fit_voice
from rtsep.voices.voice import Voice

LEARNED = "/learned"  # no enrolled voice can have this name
# A stranger's voice is learned anew each time that their speech has doubled, up to 72 s.
FIRST_HOPS, MOST_HOPS = 300, 4800


@dataclass
class SoloSpeech:
    """One person's frames, less their gain: at most 3 MB."""

    frames: list[Floats] = field(default_factory=list)
    due_hops: int = FIRST_HOPS

    def add(self, frames: Sequence[Frame], offsets: Floats) -> None:
        if self.due_hops <= MOST_HOPS:
            self.frames += [(frame.log_powers - offsets).astype(np.float16) for frame in frames]

    def take(self, extending: bool) -> list[Floats] | None:
        """The frames to learn from, if there are enough: those since the last time if `extending`, or else all."""
        if len(self.frames) < self.due_hops:
            return None
        taken, self.due_hops = list(self.frames), FIRST_HOPS if extending else 2 * self.due_hops
        if extending or self.due_hops > MOST_HOPS:
            self.frames = []
        return taken


def learned_voice(frames: Sequence[Floats] | Floats, base: Voice | None) -> Voice:
    """Ready to be seated."""
    voice = fit_voice(LEARNED, np.array(frames, np.float32), len(frames) / HOPS_PER_SECOND, base)
    for band in voice.bands:
        Hmm.of(band).warm()
    return replace(voice, name=base.name) if base else voice
