"""The tracker for a recording that has been heard once already."""

from collections.abc import Sequence

from rtsep.arrays import Floats, Indices
from rtsep.speakers.clustering import BLOCK_STEPS
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.networks import LOOK_AHEAD_STEPS, Activity, Networks
from rtsep.speakers.people import People
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker


class ForeseenTracker(SpeakerTracker):
    """`holders` says for each block which of `slots` has the floor. Only who speaks over them is left to decide."""

    def __init__(
        self, enrolled: Enrolled, networks: Networks, people: People, slots: Sequence[Slot], holders: Indices
    ) -> None:
        super().__init__(enrolled, networks, people)
        self._slots, self._holders = slots, holders

    def _newcomer_odds(self) -> float:
        return 0.0

    def _first(self, speaking: Floats, speech: bool) -> Slot:
        block = max(self._steps - LOOK_AHEAD_STEPS, 0) // BLOCK_STEPS
        return self._slots[self._holders[min(block, len(self._holders) - 1)]].current

    def _hand_over(self, holder: Slot, taker: Slot, start_sample: int, activity: Activity) -> None:
        """Nothing that went before was wrong."""

    def _learn(self, start_sample: int, activity: Activity) -> None:
        """There is nothing left to learn."""
