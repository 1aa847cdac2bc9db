"""Which stretches are parted again, and among whom.

The diariser misses many overlaps, and has no clean embedding of someone who speaks wholly under another. The tracker
knows both better, so its chances decide, and the diariser's turns add to them.
"""

import bisect
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats
from rtsep.diarisation.diariser import Diarisation
from rtsep.events import NOBODY, Turn
from rtsep.signal.framing import HOP
from rtsep.speakers.informed_tracker import MARGIN_HOPS

_REACH_HOPS = 200  # further than a hearing goes past either end, and than any of the diariser's turns lasts
_THIRD_HOPS = 20
_TRACKER_LATE_HOPS, _SMOOTHED_HOPS = 3, 21
_TURN_WORTH = 0.3  # as a chance


class Overlap(NamedTuple):
    """`turns` are those in and around it. In a `crowded` one, nobody is heard alone."""

    first_hop: int
    end_hop: int
    turns: Sequence[Turn]
    crowded: bool

    def people(self) -> list[int]:
        """The two or three who say the most in it."""
        hops = Counter[int]()
        for person, start_sample, end_sample in self.turns:
            hops[person] += max(min(end_sample // HOP, self.end_hop) - max(start_sample // HOP, self.first_hop), 0)
        return [who for place, (who, count) in enumerate(hops.most_common(3)) if count > _THIRD_HOPS * (place == 2)]

    def speaking(self, people: Sequence[int], first_hop: int, end_hop: int) -> Floats:
        """(T, people): 1 in their turns, and −1 elsewhere."""
        speaking = -np.ones((end_hop - first_hop, len(people)), np.float32)
        for person, *samples in self.turns:
            if person in people:
                start, end = (max(sample // HOP - first_hop, 0) for sample in samples)
                speaking[start:end, people.index(person)] = 1
        return speaking


class OverlapFinder:
    """It is told of every hop up to `end_hop`. The diariser's word, `found`, may be renewed at any time."""

    def __init__(self, longest_hops: int) -> None:
        self.found: Diarisation | None = None
        self.end_hop = self._done_hop = 0
        self._longest_hops = longest_hops
        self._chances: deque[Mapping[int, float]] = deque(maxlen=longest_hops + 2 * _REACH_HOPS)

    def push(self, hop: int, chances: Mapping[int, float]) -> None:
        """Takes the tracker's chance that each person is speaking. What came before a gap is left as it is."""
        if hop > self.end_hop:
            self._chances.clear()
            self._done_hop = hop
        self._chances.append(chances)
        self.end_hop = hop + 1

    def take(self, end_hop: int) -> list[Overlap]:
        """Those that have ended by then, in order, and as much of the next as fills the longest stretch."""
        first_hop = max(self._done_hop - _REACH_HOPS, self.end_hop - len(self._chances), 0)
        if end_hop <= self._done_hop or first_hop >= self.end_hop:
            return []
        speaking, crowded = self._speaking(first_hop)
        turns = [
            Turn(who, start * HOP, end * HOP) for who in speaking for start, end in _runs(speaking[who], first_hop)
        ]
        counts = sum(speaking.values(), np.zeros(len(crowded), int))
        overlaps, done_hop, self._done_hop = [], self._done_hop, end_hop
        for run_hop, end in _runs(ndimage.maximum_filter1d(counts > 1, 2 * MARGIN_HOPS + 1), first_hop):
            for start in range(max(run_hop, done_hop), end, self._longest_hops):
                if (stop := min(start + self._longest_hops, end)) > end_hop:
                    self._done_hop = min(start, self._done_hop)
                    break
                is_crowded = crowded[start - first_hop : stop - first_hop].mean() > 0.5
                overlaps.append(Overlap(start, stop, turns, bool(is_crowded)))
        return overlaps

    def _speaking(self, first_hop: int) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """For each hop from there on: whether each person speaks, and whether it is crowded."""
        chances = [*self._chances, *[self._chances[-1]] * _TRACKER_LATE_HOPS][first_hop - self.end_hop :]
        turns, crowded_turns = (self.found.turns, self.found.crowded) if self.found else ([], set())
        samples = (first_hop - _REACH_HOPS) * HOP, self.end_hop * HOP
        turns = turns[slice(*(bisect.bisect(turns, each, key=attrgetter("start_sample")) for each in samples))]
        people = sorted({turn.person for turn in turns}.union(*chances) - {NOBODY})
        table = np.array([[each.get(person, 0.0) for person in people] for each in chances])
        told, (counts, crowded) = np.zeros_like(table), np.zeros((2, len(chances)), int)
        for turn in turns:
            hops = slice(*(max(sample // HOP - first_hop, 0) for sample in turn[1:]))
            told[hops, np.equal(people, turn.person)] = _TURN_WORTH
            counts[hops] += 1
            crowded[hops] |= turn in crowded_turns
        scores = ndimage.uniform_filter1d(table, _SMOOTHED_HOPS, axis=0) + told
        is_counted = (-scores).argsort().argsort() < counts[:, None]  # the diariser is believed on how many speak
        return dict(zip(people, (scores > np.where(is_counted, _TURN_WORTH / 2, 0.5)).T, strict=True)), crowded


def _runs(flags: np.ndarray, first_hop: int) -> list[list[int]]:
    edges = first_hop + np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges.reshape(-1, 2).tolist()
