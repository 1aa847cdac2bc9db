"""For named talkers, who have no diariser: the last two seconds, whose speech may still change hands."""

import itertools
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from rtsep.arrays import Floats
from rtsep.speakers.slot import Slot

UNSETTLED_STEPS = 64
_PAUSE_STEPS = 5
_FALSE_START_STEPS = 20  # for this long after a pause, even a sure guess may be habit
_UNNOTICED_OVERLAP_STEPS = 6


class Observation(NamedTuple):
    """One step of the voiceprint network."""

    start_sample: int
    local_print: Floats
    spectra: Floats  # (frames, BINS) log powers, as they would be with no sudden drop in level
    fits: dict[str, float]  # as from `signature_fits`


@dataclass(slots=True)
class Moment:
    """One step, and whose it was taken to be."""

    observation: Observation
    slot: Slot
    speech: bool
    overlapped: bool
    sure: bool


class RecentSpeech:
    def __init__(self) -> None:
        self._moments: deque[Moment] = deque()

    def push(self, moment: Moment) -> Moment | None:
        """Returns the moment that has settled."""
        if moment.overlapped:
            for earlier in itertools.islice(reversed(self._moments), _UNNOTICED_OVERLAP_STEPS):
                earlier.overlapped = True
        self._moments.append(moment)
        return self._moments.popleft() if len(self._moments) > UNSETTLED_STEPS else None

    def solo_of(self, slot: Slot) -> list[Moment]:
        return [each for each in self._moments if each.speech and not each.overlapped and each.slot.current is slot]

    def hand_over(self, giver: Slot, taker: Slot) -> None:
        """Gives `taker` the speech since the last pause or overlap, or since `giver` was last sure to be speaking."""
        run, paused = [], 0
        for moment in reversed(self._moments):
            paused = 0 if moment.speech else paused + 1
            if moment.slot.current is not giver or moment.overlapped or paused > _PAUSE_STEPS:
                break
            run.append(moment)
        doubtful = list(itertools.takewhile(lambda moment: not moment.sure, run))
        moved = run if paused > _PAUSE_STEPS and len(run) - len(doubtful) < _FALSE_START_STEPS else doubtful
        for moment in moved:
            moment.slot, moment.sure = taker, False
