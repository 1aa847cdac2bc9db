"""Keeps a stream's latest sound, and makes each overlap in it a job for another thread."""

import copy
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.engine.mending.overlaps import Overlap, OverlapFinder
from rtsep.engine.mending.pair import Talker
from rtsep.engine.mending.parting import parted
from rtsep.engine.model import Model
from rtsep.separation.gains import new_gain
from rtsep.signal.framing import HOP
from rtsep.speakers.slot import Slot
from rtsep_clients.systems import release_free_memory

if TYPE_CHECKING:
    from rtsep.engine.stream import Stream

_LEAD_HOPS, _TRAIL_HOPS = 80, 60  # heard before an overlap, and after it
_LOOK_HOPS = 32
WAITED_HOPS = _TRAIL_HOPS + _LOOK_HOPS  # at most, from an overlap's end to its job


def can_mend(model: Model) -> bool:
    """The hindsight refiner has learned only the default way of separating, and no voice over itself."""
    return model.settings.usual and not (model.settings.low_latency or model.hedge)


def mended_share(model: Model) -> float:
    """The rest is the live sound. Beside a stranger the two refiners err differently, so a blend is best."""
    return 0.75 if model.among_strangers else 1.0


class Job(NamedTuple):
    """`work` gives what `parted` does, for those `slots`, from `first_hop` on. That is earlier than the overlap."""

    overlap: Overlap
    first_hop: int
    slots: list[Slot]
    work: Callable[[], Complexes]


class Mender:
    def __init__(self, stream: "Stream", longest_hops: int) -> None:
        self._stream, self.finder = stream, OverlapFinder(longest_hops)
        self._sound: deque[Floats] = deque(maxlen=_LEAD_HOPS + longest_hops + WAITED_HOPS)

    def push(self, start_sample: int, samples: Floats, chances: Mapping[int, float]) -> list[Job]:
        """Takes what `Stream.hop` does, and keeps the `samples`. `chances` are as the finder wants them."""
        if (hop := start_sample // HOP) > self.finder.end_hop:
            self._sound.clear()
        self._sound.append(samples)
        self.finder.push(hop, chances)
        return [] if hop % _LOOK_HOPS else self._jobs(hop - _TRAIL_HOPS)

    def flush(self) -> list[Job]:
        return self._jobs(self.finder.end_hop)

    def _jobs(self, end_hop: int) -> list[Job]:
        return [job for overlap in self.finder.take(end_hop) if len((job := self._job(overlap)).slots) > 1]

    def _job(self, overlap: Overlap) -> Job:
        model, kept_hop = self._stream.model, self.finder.end_hop - len(self._sound)
        first_hop = max(overlap.first_hop - _LEAD_HOPS, kept_hop)
        hops = np.array(list(islice(self._sound, first_hop - kept_hop, overlap.end_hop + _TRAIL_HOPS - kept_hop)))
        slots, turns = self._cast(overlap, first_hop, len(hops))
        talkers = [self._talker(slot) for slot in slots]

        def work() -> Complexes:
            spectra = parted(model, talkers, hops, turns)
            release_free_memory()  # or this thread would keep the network's 100 MB while the recogniser needs its own
            return spectra

        return Job(overlap, first_hop, slots, work)

    def _cast(self, overlap: Overlap, first_hop: int, hops: int) -> tuple[list[Slot], Floats]:
        """Who is to be parted, and their turns."""
        model, people = self._stream.model, self._stream.people
        if model.among_strangers:  # copies, since the tracker may yet move the name to another slot
            slots = [copy.copy(slot) for slot in self._stream.tracker.seats]
            return slots, overlap.speaking([0, 1], first_hop, first_hop + hops)
        if not (model.enrolled.closed or (overlap.crowded and people.named)):
            numbers = [number for number in overlap.people() if number in people.found]
            turns = overlap.speaking(numbers, first_hop, first_hop + hops)
            if overlap.crowded and len(numbers) == 3:  # all three may be speaking, and the turns show two at most
                turns[:] = 0
            return [people.found[number] for number in numbers], turns
        # Where nobody is heard alone, the diariser cannot tell enrolled voices apart.
        slots = [people.named[name] for name in model.talkers if model.all_named and len(model.talkers) <= 3]
        return slots, np.zeros((hops, len(slots)), np.float32)

    def _talker(self, slot: Slot) -> Talker:
        (own := copy.copy(slot)).gain = new_gain()
        own.gain.base[:] = slot.gain.base
        return Talker(own, self._stream.voices.voice(slot))
