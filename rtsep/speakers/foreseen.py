"""The tracker for a recording that has been heard once already."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats, Indices
from rtsep.speakers.clustering import BLOCK_STEPS
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.floor import NOBODY
from rtsep.speakers.networks import LOOK_AHEAD_STEPS, Networks
from rtsep.speakers.people import People
from rtsep.speakers.recent import Moment
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker

_SMOOTHED_BLOCKS, _LEAST_OVERLAP, _MARGIN_BLOCKS = 5, 0.2, 3


class Turns(NamedTuple):
    """For each block."""

    holders: Indices  # who has the floor
    partners: Indices  # who is on the other side of the nearest change of turn
    cutting_in: np.ndarray  # whether that change is an overlap, and this block is in it


def turns_of(holders: Indices, both: Floats) -> Turns:
    """`both` is the probability that two are speaking."""
    changes, blocks = np.flatnonzero(np.diff(holders)) + 1, np.arange(len(holders))
    if not len(changes):
        return Turns(holders, holders, np.zeros(len(holders), bool))
    nearest = changes[np.searchsorted((changes[:-1] + changes[1:]) / 2, blocks, "right")]
    likely = ndimage.uniform_filter1d(both, _SMOOTHED_BLOCKS) > _LEAST_OVERLAP
    overlaps = ndimage.label(ndimage.maximum_filter1d(likely, 2 * _MARGIN_BLOCKS + 1))[0]
    return Turns(holders, holders[nearest - (blocks >= nearest)], (overlaps > 0) & (overlaps == overlaps[nearest]))


class ForeseenTracker(SpeakerTracker):
    """`turns` are by the numbers of `slots`. Only who speaks in the middle of another's turn is left to decide."""

    def __init__(
        self, enrolled: Enrolled, networks: Networks, people: People, slots: Sequence[Slot], turns: Turns
    ) -> None:
        self._slots, self._turns = slots, turns
        super().__init__(enrolled, networks, people)

    def _newcomer_odds(self) -> tuple[float, float]:
        return 0.0, 0.0

    def _seat_anew(self, pinned: list[int]) -> None:
        super()._seat_anew(pinned)
        self._foresee(self._steps)

    def _hand_over(self, holder: Slot, taker: Slot, start_sample: int, overlap: float) -> None:
        """Nothing that went before was wrong."""

    def _learn(self, moment: Moment) -> None:
        """There is nothing left to learn."""
        self._foresee(self._steps + 1)

    def _foresee(self, step: int) -> None:
        block = min(max(step - LOOK_AHEAD_STEPS, 0) // BLOCK_STEPS, len(self._turns.holders) - 1)
        holder, partner = (self._places[self._slots[each[block]].current] for each in self._turns[:2])
        self._rules["foreseen"], self._rules["partner"] = holder, NOBODY if partner == holder else partner
        self._rules["cutting_in"] = self._turns.cutting_in[block] and partner != holder
