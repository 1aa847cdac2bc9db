"""The sparse, beam-pruned 2-D Viterbi search over two talkers' grammar states (Iroquois §3.3).

It sees only scores. A step is taken one talker at a time. Each frame is settled a fixed number of hops later, and
paths that disagree with what was settled are dropped: memory is bounded, and the settled states form one legal path.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import float32, int64, njit, types

from rtsep.arrays import Floats, Indices
from rtsep.grammar.network import IDLE, StateNetwork
from rtsep.kernels import EXACT, FAST, LIST, LISTS, ROW

SETTLING_HOPS = 54
SURVIVORS = 1500
BEAM = 45.0
_MOST_ARCS = 30_000  # for each talker and hop; more than can leave any one state

# Given both talkers' units in each of P proposed pairs, their (P,) log-likelihoods.
Scorer = Callable[[Indices, Indices], Floats]


class Survivors(NamedTuple):
    """The K pairs of states that a frame keeps."""

    states: tuple[Indices, Indices]
    scores: Floats  # the best is zero

    def weights(self) -> Floats:
        weights = np.exp(self.scores)
        return weights / weights.sum()


class Settled(NamedTuple):
    """A frame, and the place among its survivors that the best path passes through."""

    survivors: Survivors
    place: int


@njit(types.Tuple((LIST, LIST, ROW))(LIST, LIST, ROW, LIST, LIST, ROW, float32, int64), **EXACT)
def _move(
    movers: Indices,
    stayers: Indices,
    scores: Floats,
    first_arcs: Indices,
    targets: Indices,
    costs: Floats,
    beam: float,
    most_arcs: int,
) -> tuple[Indices, Indices, Floats]:
    """Moves one talker of every pair along every arc, and keeps the best way into each new pair.

    Returns the movers' new states, the places of the pairs that they came from, and the scores.
    """
    ends = np.empty(len(movers), np.int32)
    best = np.float32(-np.inf)
    for k in range(len(movers)):
        best = max(best, scores[k] - costs[first_arcs[movers[k]]])
    while True:
        arcs = 0
        for k in range(len(movers)):
            first, end = first_arcs[movers[k]], first_arcs[movers[k] + 1]
            while end > first and scores[k] - costs[end - 1] < best - beam:
                end = first + (end - first) * 7 // 8
            ends[k] = end
            arcs += end - first
        if arcs <= most_arcs or beam < 1:
            break
        beam *= 0.8

    # Pairs that share the talker who stays are chained together: only they can meet.
    heads, links = np.full(stayers.max() + 1, -1, np.int32), np.empty(len(stayers), np.int32)
    for k in range(len(stayers)):
        links[k], heads[stayers[k]] = heads[stayers[k]], k
    states, origins, moved = np.empty(arcs, np.int32), np.empty(arcs, np.int32), np.empty(arcs, np.float32)
    places = np.full(len(first_arcs), -1, np.int32)
    count = 0
    for k in heads:
        group_start = count
        while k >= 0:
            for arc in range(first_arcs[movers[k]], ends[k]):
                target, score = targets[arc], scores[k] - costs[arc]
                if places[target] < group_start:
                    places[target] = count
                    states[count], origins[count], moved[count] = target, k, score
                    count += 1
                elif score > moved[places[target]]:
                    origins[places[target]], moved[places[target]] = k, score
            k = links[k]
    return states[:count], origins[:count], moved[:count]


@njit(LIST(LISTS, int64, int64, int64), **FAST)
def _ancestors(origins: Indices, newest: int, hops: int, count: int) -> Indices:
    """Where each of the newest frame's `count` survivors was `hops` before. `origins` is a ring of frames."""
    places = np.arange(count).astype(np.int32)
    for number in range(newest, newest - hops, -1):
        frame = origins[number % len(origins)]
        for k in range(count):
            places[k] = frame[np.uint32(places[k])]
    return places


class JointSearch:
    def __init__(
        self,
        networks: tuple[StateNetwork, StateNetwork],
        settling_hops: int = SETTLING_HOPS,
        survivors: int = SURVIVORS,
        beam: float = BEAM,
    ) -> None:
        self._networks = list(networks)
        self._settling_hops, self._survivors, self._beam = settling_hops, survivors, beam
        idle = np.full(1, IDLE, np.int32)
        self.latest = Survivors((idle, idle), np.zeros(1, np.float32))
        self._origins, self._newest = np.zeros((settling_hops + 1, survivors), np.int32), 0
        self._unsettled: deque[Survivors] = deque()

    def restart(self, side: int, network: StateNetwork, below: float = np.inf) -> None:
        """From the next frame on, talker 0 or 1 walks `network`; those of its states `below` a number become IDLE."""
        self._networks[side] = network
        states = list(self.latest.states)
        states[side] = np.where(states[side] < below, np.int32(IDLE), states[side])
        self.latest = self.latest._replace(states=(states[0], states[1]))

    def advance(self, scorer: Scorer) -> list[Settled]:
        """Takes one frame. Returns the frame that this settles, once there is one."""
        (a, b), (states_a, states_b) = self._networks, self.latest.states
        states_a, origins, scores = self._move(a, states_a, states_b, self.latest.scores)
        states_b, halfway, scores = self._move(b, states_b[origins], states_a, scores)
        states_a, origins = states_a[halfway], origins[halfway]
        scores += scorer(a.units[states_a], b.units[states_b])
        scores -= scores.max()
        kept = np.flatnonzero(scores >= -self._beam).astype(np.int32)
        if len(kept) > self._survivors:
            kept = kept[np.argpartition(-scores[kept], self._survivors)[: self._survivors]]
        self.latest = Survivors((states_a[kept], states_b[kept]), scores[kept])
        self._newest += 1
        self._origins[self._newest % len(self._origins), : len(kept)] = origins[kept]
        self._unsettled.append(self.latest)
        return [self._settle()] if len(self._unsettled) > self._settling_hops else []

    def finish(self) -> list[Settled]:
        """Settles every frame that is left."""
        return [self._settle() for _ in range(len(self._unsettled))]

    def _move(
        self, net: StateNetwork, movers: Indices, stayers: Indices, scores: Floats
    ) -> tuple[Indices, Indices, Floats]:
        return _move(movers, stayers, scores, net.first_arcs, net.targets, net.costs, self._beam, _MOST_ARCS)

    def _settle(self) -> Settled:
        oldest = self._unsettled.popleft()
        ancestors = _ancestors(self._origins, self._newest, len(self._unsettled), len(self.latest.scores))
        place = ancestors[self.latest.scores.argmax()]
        self.latest.scores[ancestors != place] = -np.inf
        return Settled(oldest, int(place))
