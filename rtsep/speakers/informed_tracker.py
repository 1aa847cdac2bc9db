"""The tracker for a recording whose turns are known already."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtsep.arrays import Indices
from rtsep.events import NOBODY, Turn
from rtsep.signal.framing import HOP
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.networks import Networks
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import FoundPerson, Slot
from rtsep.speakers.tracker import SpeakerTracker

_ALONE_HOPS = 10
MARGIN_HOPS = 10  # the segmentation misses the soft edges of an overlap


class Schedule(NamedTuple):
    """For each hop. People go by the diariser's numbers, and NOBODY leaves the choice to the tracker."""

    holders: Indices  # who has the floor
    partners: Indices  # who speaks over them, or else is on the other side of the nearest change of turn
    counts: Indices  # how many are speaking
    overlapped: np.ndarray

    @classmethod
    def of(cls, turns: Sequence[Turn], crowded: Container[Turn]) -> "Schedule":
        length = max((turn.end_sample // HOP for turn in turns), default=0) + 1
        speaking, counts = np.full((2, length), NOBODY), np.zeros(length, int)
        free = np.zeros(length, bool)
        hops = {turn: np.arange(turn.start_sample // HOP, turn.end_sample // HOP) for turn in turns}
        for turn, own in hops.items():
            free[own] |= turn in crowded
            counts[own] += 1
        for person in {turn.person for turn in turns} - {NOBODY}:
            active = np.zeros(length, bool)
            active[np.concatenate([own for turn, own in hops.items() if turn.person == person])] = True
            # Of a voice that is never heard alone, the diariser's guess is no better than the tracker's.
            runs = ndimage.label(active)[0]
            own = np.flatnonzero(active & (np.bincount(runs, counts == 1)[runs] >= _ALONE_HOPS))
            speaking[(speaking[0, own] != NOBODY).astype(int), own] = person
        holders = _nearest(speaking[0])
        changes = np.flatnonzero(np.diff(holders)) + 1
        across = np.full(length, NOBODY)
        across[changes - 1], across[changes] = holders[changes], holders[changes - 1]
        overlapped = ndimage.maximum_filter1d(speaking[1] != NOBODY, 2 * MARGIN_HOPS + 1)
        first, second = (_nearest(np.where(speaking[1] != NOBODY, each, NOBODY)) for each in speaking)
        partners = np.where(overlapped, np.where(second == holders, first, second), _nearest(across))
        holders[free] = partners[free] = NOBODY
        return cls(holders, partners, counts, overlapped & ~free)

    def soloist(self, sample: int) -> int:
        hop = sample // HOP
        return int(self.holders[hop]) if 0 <= hop < len(self.counts) and self.counts[hop] == 1 else NOBODY


class InformedTracker(SpeakerTracker):
    """It is left to find only the overlaps that the diariser missed, and who speaks in the long ones.

    If the talkers are `all_named`, it can name by elimination, since nobody is still to come.
    """

    def __init__(
        self, enrolled: Enrolled, networks: Networks, most_people: int, schedule: Schedule, lag_hops: int,
        all_named: bool,
    ) -> None:  # fmt: skip
        self._schedule, self._lag_hops, self._hop, self._all_named = schedule, lag_hops, 0, all_named
        super().__init__(enrolled, networks, most_people)
        self.people.context_steps = 0  # each who was found counts, however little they say

    def adopt(self, persons: Mapping[int, FoundPerson], merged: Mapping[int, int]) -> None:
        super().adopt(persons, merged)
        if self._all_named:
            self.people.name_the_rest()
            self._line_up()

    def chance(self, slot: Slot) -> float:
        return 1.0  # the diariser has decided

    def _chances(self) -> dict[Slot, float] | None:
        chances, rules = super()._chances(), self._rules
        if chances is None or rules["foreseen"] == NOBODY:
            return chances
        return chances | {self._candidates[rules["foreseen"]]: 1.0}

    def _newcomer_odds(self) -> tuple[float, float]:
        return (0.0, 0.0) if self.people.heard else (1.0, 1.0)

    def _seat_anew(self, pinned: list[int]) -> None:
        super()._seat_anew(pinned)
        self._foresee()

    def _step(self, observation: Observation, holder: Slot, overlap: float, overlapped: bool, sure: bool) -> None:
        """The next step's verdict routes the hops that are then a lag old."""
        self._hop = observation.start_sample // HOP + 3 - self._lag_hops
        super()._step(observation, holder, overlap, overlapped, sure)
        self._foresee()

    def _foresee(self) -> None:
        hop, found = min(max(self._hop, 0), len(self._schedule.holders) - 1), self.people.found
        holder, partner = (
            self._places[found[n]] if (n := each[hop]) in found else NOBODY for each in self._schedule[:2]
        )
        self._rules["foreseen"], self._rules["partner"] = holder, NOBODY if partner == holder else partner
        self._rules["cutting_in"] = self._schedule.overlapped[hop] and partner != holder


def _nearest(people: Indices) -> Indices:
    """Each NOBODY becomes the nearest person, if there is any."""
    missing = people == NOBODY
    if missing.all():
        return people.copy()
    return people[ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)[0]]
