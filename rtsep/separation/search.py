"""The online, pruned, fixed-lag 2-D Viterbi search (Iroquois §3.3), with soft output.

It sees only scores. The two chains are independent, so a step is taken one talker at a time. Instead of
tracing back one path, it runs backwards over the lag and weights each surviving pair by the best path through it.
"""

from collections import deque
from typing import NamedTuple, Protocol

import numpy as np
from numba import float32, int32, njit, types

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LIST, ROW, TABLE

SURVIVORS = 256
CANDIDATES = 32
_NEGLIGIBLE = 1e-4
_LEAST_LOG_LIKELIHOOD = np.float32(-40)


class Pairs(NamedTuple):
    """K joint states, as places in a frame's two lists of candidates, with weights that sum to one."""

    rows: Indices
    columns: Indices
    weights: Floats


class Dynamics(Protocol):
    """What ties a band's frames together."""

    candidates: int  # how many of each talker's states it wants scored in pairs

    def expected(self) -> tuple[Floats, Floats]:
        """How likely each talker's states (D + 1,) are in the next frame; it guides the choice of candidates."""

    def advance(self, states_a: Indices, states_b: Indices, log_likelihoods: Floats) -> Pairs:
        """Takes a frame's candidates and their (Ca, Cb) scores; decides the frame one lag back, or else the first."""


@njit(TABLE(TABLE, LIST, LIST), **FAST)
def _between(transitions: Floats, sources: Indices, targets: Indices) -> Floats:
    chosen = np.empty((len(sources), len(targets)), np.float32)
    for i in range(len(sources)):
        row = transitions[sources[i]]
        for j in range(len(targets)):
            chosen[i, j] = row[np.uint32(targets[j])]
    return chosen


@njit(TABLE(LIST, LIST, ROW, TABLE, TABLE), **FAST)
def _step(rows: Indices, columns: Indices, weights: Floats, moves_a: Floats, moves_b: Floats) -> Floats:
    """(Ca', Cb'): the best way from the given pairs, sorted by row, into each pair of the neighbouring frame."""
    best = np.zeros((moves_a.shape[1], moves_b.shape[1]), np.float32)
    inner = np.zeros(moves_b.shape[1], np.float32)
    for k in range(len(rows)):
        weight, column = weights[k], columns[k]
        for j in range(len(inner)):
            inner[j] = max(inner[j], weight * moves_b[column, j])
        if k + 1 == len(rows) or rows[k + 1] != rows[k]:
            for i in range(best.shape[0]):
                move = moves_a[rows[k], i]
                for j in range(len(inner)):
                    best[i, j] = max(best[i, j], move * inner[j])
            inner[:] = 0
    return best


@njit(ROW(LIST, LIST, ROW, TABLE, TABLE, LIST, LIST, ROW), **FAST)
def _step_back(
    rows: Indices, columns: Indices, weights: Floats, moves_a: Floats, moves_b: Floats,
    earlier_rows: Indices, earlier_columns: Indices, earlier_weights: Floats,
) -> Floats:  # fmt: skip
    """(K,): `earlier_weights` times the best way on from each earlier pair, summing to one."""
    best = _step(rows, columns, weights, np.ascontiguousarray(moves_a.T), np.ascontiguousarray(moves_b.T))
    onward = np.empty(len(earlier_rows), np.float32)
    for k in range(len(onward)):
        onward[k] = best[earlier_rows[k], earlier_columns[k]] * earlier_weights[k]
    return onward / onward.sum()


@njit(types.Tuple((LIST, LIST, ROW, ROW))(TABLE, TABLE, int32, float32), **FAST)
def _prune(
    predicted: Floats, likelihoods: Floats, survivors: int, negligible: float
) -> tuple[Indices, Indices, Floats, Floats]:
    """The best pairs, sorted by row: their rows, columns, forward weights and likelihoods."""
    forward = (predicted * likelihoods).ravel()
    kept = np.flatnonzero(forward >= forward.max() * negligible)
    if len(kept) > survivors:
        least = np.partition(forward[kept], len(kept) - survivors)[len(kept) - survivors]
        kept = kept[forward[kept] >= least]
    rows, columns = np.divmod(kept, predicted.shape[1])
    weights = forward[kept]
    return rows.astype(np.int32), columns.astype(np.int32), weights / weights.sum(), likelihoods.ravel()[kept]


@njit(ROW(TABLE, LIST, LIST, ROW), **FAST)
def _ahead(transitions: Floats, states: Indices, places: Indices, weights: Floats) -> Floats:
    marginals = np.zeros(len(states), np.float32)
    for k in range(len(places)):
        marginals[places[k]] += weights[k]
    ahead = np.zeros(transitions.shape[1], np.float32)
    for c in np.flatnonzero(marginals):
        weight, state = marginals[c], states[c]
        for j in range(len(ahead)):
            ahead[j] += weight * transitions[state, j]
    return ahead


def best_pairs(priors: Floats, log_likelihoods: Floats, survivors: int = SURVIVORS) -> tuple[Pairs, Floats]:
    """The pairs with the most posterior weight, and their (K,) likelihoods against the frame's best."""
    likelihoods = np.exp(np.maximum(log_likelihoods - log_likelihoods.max(), _LEAST_LOG_LIKELIHOOD))
    negligible = _NEGLIGIBLE if survivors < priors.size else 0
    rows, columns, weights, kept = _prune(priors, likelihoods, survivors, negligible)
    return Pairs(rows, columns, weights), kept


class _Frame(NamedTuple):
    states: tuple[Indices, Indices]
    forward: Pairs
    likelihoods: Floats  # (K,)
    moves: tuple[Floats, Floats]  # each talker's transitions from the last frame's candidates to this one's


class Viterbi:
    """Acoustic dynamics (§3.1). Each chain is a prior (D,) and a transition matrix (D, D)."""

    candidates = CANDIDATES

    def __init__(
        self,
        priors: tuple[Floats, Floats],
        transitions: tuple[Floats, Floats],
        lag_hops: int,
        survivors: int = SURVIVORS,
    ) -> None:
        self._priors, self._transitions, self._survivors = priors, transitions, survivors
        self._frames: deque[_Frame] = deque(maxlen=lag_hops + 1)

    def expected(self) -> tuple[Floats, Floats]:
        if not self._frames:
            return self._priors
        (states_a, states_b), (rows, columns, weights), *_ = self._frames[-1]
        return _ahead(self._transitions[0], states_a, rows, weights), _ahead(
            self._transitions[1], states_b, columns, weights
        )

    def advance(self, states_a: Indices, states_b: Indices, log_likelihoods: Floats) -> Pairs:
        if self._frames:
            last = self._frames[-1]
            moves = (
                _between(self._transitions[0], last.states[0], states_a),
                _between(self._transitions[1], last.states[1], states_b),
            )
            predicted = _step(*last.forward, *moves)
        else:
            moves = self._priors[0][None, states_a], self._priors[1][None, states_b]
            predicted = np.outer(*moves)
        self._frames.append(
            _Frame((states_a, states_b), *best_pairs(predicted, log_likelihoods, self._survivors), moves)
        )
        return self.decide(0)

    def decide(self, place: int) -> Pairs:
        """Max-marginals of the frame at `place` in the lag window, given every frame so far."""
        later = self._frames[-1]
        weights = later.likelihoods if place < len(self._frames) - 1 else later.forward.weights
        for earlier_place in range(len(self._frames) - 2, place - 1, -1):
            earlier = self._frames[earlier_place]
            own = earlier.likelihoods if earlier_place > place else earlier.forward.weights
            weights = _step_back(*later.forward[:2], weights, *later.moves, *earlier.forward[:2], own)
            later = earlier
        return later.forward._replace(weights=weights)


class Memoryless:
    """No dynamics (§3.4): each frame is weighed by the states' priors alone."""

    candidates = CANDIDATES

    def __init__(self, priors: tuple[Floats, Floats], lag_hops: int) -> None:
        self._priors = priors
        self._decided: deque[Pairs] = deque(maxlen=lag_hops + 1)

    def expected(self) -> tuple[Floats, Floats]:
        return self._priors

    def advance(self, states_a: Indices, states_b: Indices, log_likelihoods: Floats) -> Pairs:
        priors = np.outer(self._priors[0][states_a], self._priors[1][states_b])
        self._decided.append(best_pairs(priors, log_likelihoods)[0])
        return self._decided[0]
