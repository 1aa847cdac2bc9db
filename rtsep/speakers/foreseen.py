"""The tracker for a recording that has been heard once already."""

from collections.abc import Sequence

from rtsep.arrays import Indices
from rtsep.speakers.clustering import BLOCK_STEPS
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.networks import LOOK_AHEAD_STEPS, Networks
from rtsep.speakers.people import People
from rtsep.speakers.recent import Moment
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker


class ForeseenTracker(SpeakerTracker):
    """`holders` says for each block which of `slots` has the floor. Only who speaks over them is left to decide."""

    def __init__(
        self, enrolled: Enrolled, networks: Networks, people: People, slots: Sequence[Slot], holders: Indices
    ) -> None:
        self._slots, self._holders = slots, holders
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
        block = min(max(step - LOOK_AHEAD_STEPS, 0) // BLOCK_STEPS, len(self._holders) - 1)
        self._rules["foreseen"] = self._places[self._slots[self._holders[block]].current]
