"""Hears a stretch with two people fixed in the separator's seats, for the hindsight refiner."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.engine.model import Model
from rtsep.engine.ring import FrameRing
from rtsep.engine.stages import CompiledStages
from rtsep.kernels.records import Record
from rtsep.separation.refiner.hindsight import Evidence, refined
from rtsep.separation.refiner.shape import NEIGHBOURS
from rtsep.signal.framing import SPECTRUM_BINS
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker
from rtsep.voices.voice import Voice

_LAG_HOPS = NEIGHBOURS[-1]  # as in the network's training


class Talker(NamedTuple):
    slot: Slot  # a copy, since hearing changes its gain
    voice: Voice


class _PairTracker(SpeakerTracker):
    """It only says which of the two is speaking."""

    def __init__(self, model: Model, slots: Sequence[Slot]) -> None:
        voices = {slot.name: model.enrolled.voices[slot.name] for slot in slots if slot.name}
        self._pair: list[Slot] = []
        super().__init__(Enrolled(voices, tuple(voices), closed=len(voices) == 2), model.tracker_networks, 2)
        for slot in slots:
            if slot.name:
                own = self.people.named[slot.name]
            else:
                own = self.people.new_slot() if slot.steps else self.people.newcomer
            own.local_print, own.steps = slot.local_print, slot.steps
            if own.steps:
                self.people.admit(own)
            self._pair.append(own)
        self._line_up()

    def _seat_anew(self, pinned: list[int]) -> None:
        super()._seat_anew([self._places[slot] for slot in self._pair] or pinned)


class PairHearing:
    """Each hearing goes on from the last, so the second knows the room's noise and both gains from its first hop."""

    def __init__(self, model: Model, first: Talker, second: Talker) -> None:
        self._tracker, self._ring = _PairTracker(model, (first.slot, second.slot)), FrameRing(_LAG_HOPS)
        self._stages = CompiledStages(model, self._ring, self._tracker)
        self._stages.refined = False
        self._stages.seat((first.voice, second.voice), (first.slot.gain, second.slot.gain))
        self._rows: dict[int, tuple[Record, ...]] = {}

    def hear(self, hops: Floats) -> np.ndarray:
        """(T, HOP) → (T,): whether the tracker took each for an overlap."""
        self._rows, overlapped, tracker, made = {}, np.zeros(len(hops), bool), self._tracker, self._stages.memory
        for number, samples in enumerate(hops):
            separated = self._stages.push(number, samples, tracker.seats, False)
            for due in self._ring.due():
                if separated is not None and due.start_sample <= number:
                    heard = due.spectrum, due.frame["level_nats"], due.frame["noise"]
                    row = *heard, made["band_masks"], made["band_spectra"], made["hints"]
                    self._rows[due.start_sample] = tuple(each.copy() for each in row)
                    overlapped[due.start_sample] = tracker.floor.second_share > 0
        return overlapped

    def parted(self, turns: Floats, *, crossed: bool = False) -> Complexes:
        """(T, 2, SPECTRUM_BINS) of the last hearing, and zero where the room was quiet. `turns` is as in `refined`.

        If `crossed`, the network has the two in each other's seats.
        """
        both = np.zeros((len(turns), 2, SPECTRUM_BINS), np.complex64)
        if numbers := list(self._rows):
            evidence, order = Evidence(*map(np.array, zip(*self._rows.values(), strict=True))), 1 - 2 * crossed
            both[numbers] = refined(evidence.crossed() if crossed else evidence, turns[numbers, ::order])[:, ::order]
        return both
