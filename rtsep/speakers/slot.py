"""One person in this room, whatever their name turns out to be."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.kernels.records import Record
from rtsep.separation.gains import new_gain
from rtsep.speakers.learner import SoloSpeech
from rtsep.speakers.local_print import SIZE
from rtsep.speakers.stretches import Stretches
from rtsep.voices.voice import Voice


@dataclass(eq=False)
class Slot:
    """Until `steps` is above zero it only stands for someone who may speak: an enrolled person, or a newcomer."""

    number: int
    name: str | None = None  # of the enrolled voice that it is taken for
    told: str | None = None  # the name that a user has given them
    refused: frozenset[str] = frozenset()  # those that a user has taken back
    local_print: Floats = field(default_factory=lambda: np.zeros(SIZE, np.float32))  # summed over `steps`
    steps: int = 0  # of solo speech
    stretches: Stretches = field(default_factory=Stretches)  # of all but the latest of those
    signature_sums: dict[str, tuple[float, int]] = field(default_factory=dict)  # of `signature_fits`, and how many
    gain: Record = field(default_factory=new_gain)
    solo: SoloSpeech = field(default_factory=SoloSpeech)
    learned: Voice | None = None  # from `solo`
    last_sample: int = 0  # when they last had the floor
    merged_into: "Slot | None" = None

    def call(self, name: str | None) -> None:
        """What was learned under another name is let go."""
        if name != self.name:
            self.name, self.learned = name, None
            self.solo = SoloSpeech(self.solo.frames, fresh_hops=len(self.solo.frames))

    def forget(self) -> None:
        """As if they had never spoken."""
        vars(self).update(vars(Slot(self.number, self.name)))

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


class Handover(NamedTuple):
    """What went to `giver` from `start_sample` on was `taker`'s. They are one slot if only its name has changed."""

    giver: Slot
    taker: Slot
    start_sample: int
