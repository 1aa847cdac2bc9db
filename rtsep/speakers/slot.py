"""One person in this room, whatever their name turns out to be."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.kernels.records import Record
from rtsep.separation.gains import new_gain
from rtsep.speakers.learner import LatestSpeech, overlapped_speech
from rtsep.speakers.local_print import SIZE
from rtsep.voiceprint.shape import STEP_HOPS, STEP_SECONDS
from rtsep.voices.voice import Voice

_NOTED_STEPS = 64
Fits = dict[str, tuple[float, int]]  # sums of `signature_fits`, and how many


def summed_fits(many: Iterable[Fits]) -> Fits:
    sums: Fits = {}
    for fits in many:
        for name, (fit, count) in fits.items():
            total, steps = sums.get(name, (0.0, 0))
            sums[name] = total + fit, steps + count
    return sums


class FoundPerson(NamedTuple):
    """Someone whom the diariser has found, as sums over their solo speech."""

    seconds: float
    local_print: Floats
    embedding: Floats  # by the speaker model, if there is one
    fits: Fits
    spectra: list[Floats]  # the latest


@dataclass(eq=False)
class Slot:
    """Until `steps` is above zero it only stands for someone who may speak: an enrolled person, or a newcomer."""

    number: int
    name: str | None = None  # of the enrolled voice that it is taken for
    told: str | None = None  # the name that a user has given them
    refused: frozenset[str] = frozenset()  # those that a user has taken back
    local_print: Floats = field(default_factory=lambda: np.zeros(SIZE, np.float32))  # summed over `steps`
    steps: int = 0  # of solo speech
    embedding: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # as a `FoundPerson`'s
    gmm_fits: Fits = field(default_factory=dict)
    gain: Record = field(default_factory=new_gain)
    solo: LatestSpeech = field(default_factory=LatestSpeech)
    overlapped: LatestSpeech = field(default_factory=overlapped_speech)  # as the separator gave it
    learned: Voice | None = None  # from those
    merged_into: "Slot | None" = None
    # Where the latest steps of speech began that the tracker gave them.
    spoken_samples: deque[int] = field(default_factory=lambda: deque(maxlen=_NOTED_STEPS))

    def stand_for(self, person: FoundPerson) -> None:
        self.steps = max(round(person.seconds / STEP_SECONDS), 1)
        self.local_print, self.embedding, self.gmm_fits = person.local_print, person.embedding, person.fits
        self.solo.replace(person.spectra, self.steps * STEP_HOPS)

    def call(self, name: str | None) -> None:
        """What was learned under another name is let go."""
        if name != self.name:
            self.name, self.learned = name, None
            self.solo, self.overlapped = LatestSpeech(self.solo.blocks, self.solo.heard_hops), overlapped_speech()

    def forget(self) -> None:
        """As if they had never spoken."""
        vars(self).update(vars(Slot(self.number, self.name)))

    @property
    def last_sample(self) -> int:
        return self.spoken_samples[-1] if self.spoken_samples else 0

    @property
    def current(self) -> "Slot":
        return self.merged_into.current if self.merged_into else self


class Floor(NamedTuple):
    """Who is speaking now. Whatever is not the second talker's belongs to the first."""

    first: Slot
    second: Slot
    second_share: float  # how much of what the separator gives the second is left with them
    speech: bool
    both: bool  # whether two have lately been speaking at once
    favour: float = 0.0  # how much of what the separator takes from the first seat is given back to it
    chances: Mapping[Slot, float] | None = None  # that each is speaking, in an overlap where three or more are known
