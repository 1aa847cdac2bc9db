"""The online, pruned, fixed-lag 2-D Viterbi search (Iroquois §3.3), with soft output.

It sees only scores. The two chains are independent, so a step is taken one talker at a time. Instead of
tracing back one path, it runs backwards over the lag and weights each surviving pair by the best path through it.
Tables over pairs are CANDIDATES square, with zeros for pairs that were pruned or never proposed.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numba import float32, int32, njit, types, void

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, LIST, LISTS, PART, ROW, TABLE
from rtsep.kernels.scratch import scratch
from rtsep.kernels.simd import LANES, aligned_zeros, at_least, exp, greatest, load, log, maximum, spread, store, total

SURVIVORS = 256
CANDIDATES = 2 * LANES
_SQUARE = CANDIDATES, CANDIDATES
PAIRS_ROOM = CANDIDATES**2 + 1  # listing them writes one past the last
NEGLIGIBLE = 1e-4  # of the best pair's weight
_LEAST_LOG_LIKELIHOOD = -40.0
_UNPROPOSED = -1e30
_BISECTIONS = 12
# What the search keeps of each frame in the lag. Moves lead from the last frame's candidates to this one's.
_FORWARD, _LIKELIHOODS, _MOVES_A, _MOVES_B, _MOVES_B_BACK = _TABLES = tuple(range(5))


class Pairs(NamedTuple):
    """K joint states, as places in a frame's two lists of candidates, with weights that sum to one."""

    rows: Indices
    columns: Indices
    weights: Floats


class Dynamics(Protocol):
    """What ties a band's frames together."""

    candidates: int  # how many of each talker's states it wants scored in pairs
    fewest_candidates: int  # and how many will do when time is short

    def expected(self) -> Floats:
        """(2, D): each state's log probability in the next frame, which guides the choice of candidates."""

    def advance(self, states: Indices, log_likelihoods: Floats) -> Pairs:
        """Takes a frame's (2, C) candidates and their (C, C) scores; decides the frame one lag back, or the first."""


@njit(**PART)
def _best_products(left: Floats, right: Floats, best: Floats) -> None:
    """A matrix product, with the maximum in place of the sum."""
    for i in range(0, CANDIDATES, 2):
        a = b = c = d = spread(0)
        for k in range(CANDIDATES):
            low, high = load(right, (k, 0)), load(right, (k, LANES))
            a, b = maximum(a, low * left[i, k]), maximum(b, high * left[i, k])
            c, d = maximum(c, low * left[i + 1, k]), maximum(d, high * left[i + 1, k])
        store(best, (i, 0), a)
        store(best, (i, LANES), b)
        store(best, (i + 1, 0), c)
        store(best, (i + 1, LANES), d)


@njit(**PART)
def _greatest(table: Floats) -> np.float32:
    best = load(table, (0, 0))
    for k in range(0, table.size, LANES):
        best = maximum(best, load(table, (0, k)))
    return greatest(best)


@njit(**PART)
def _weigh(table: Floats, factors: Floats) -> None:
    """Multiplies in place, and scales the best to one."""
    for k in range(0, table.size, LANES):
        store(table, (0, k), load(table, (0, k)) * load(factors, (0, k)))
    scale = np.float32(1) / _greatest(table)
    for k in range(0, table.size, LANES):
        store(table, (0, k), load(table, (0, k)) * scale)


@njit(**PART)
def _count_from(least: float, table: Floats) -> np.float32:
    count = spread(0)
    for k in range(0, table.size, LANES):
        count += at_least(load(table, (0, k)), least)
    return total(count)


@njit(**PART)
def _threshold(weights: Floats, survivors: int, negligible: float) -> float:
    """Leaves at most `survivors`, unless more are as good as the best."""
    if _count_from(negligible, weights) <= survivors:
        return negligible
    low, high = negligible, 0.999
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low * high)
        low, high = (low, middle) if _count_from(middle, weights) <= survivors else (middle, high)
    return high


@njit(**PART)
def _fill_likelihoods(log_likelihoods: Floats, table: Floats) -> None:
    table[:] = _UNPROPOSED
    for i in range(len(log_likelihoods)):
        for j in range(len(log_likelihoods)):
            table[i, j] = log_likelihoods[i, j]
    best = _greatest(table)
    for k in range(0, table.size, LANES):
        score = load(table, (0, k))
        store(table, (0, k), exp(maximum(score - best, _LEAST_LOG_LIKELIHOOD)) * at_least(score, _UNPROPOSED / 2))


@njit(**PART)
def _list(weights: Floats, least: float, pairs: tuple[np.ndarray, ...]) -> int:
    """Returns how many there are. Each part of `pairs` is PAIRS_ROOM long."""
    (rows, columns, kept), count, bound = pairs, np.uintp(0), np.float32(least)
    for i in range(CANDIDATES):
        for first in range(0, CANDIDATES, LANES):
            for j in range(first, first + LANES * (greatest(load(weights, (i, first))) >= bound)):
                rows[count], columns[count], kept[count] = i, j, weights[i, j]
                count += np.uintp(weights[i, j] >= bound)
    scale = np.float32(1) / kept[:count].sum()
    for k in range(count):
        kept[k] *= scale
    return int(count)


@njit(**PART)
def _expect(transitions: Floats, states: Indices, forward: Floats, expected: Floats) -> None:
    """One talker's, who has the rows of `forward`."""
    ahead, mass = scratch((transitions.shape[1],), np.float32), np.float32(0)
    ahead[:] = 0
    for c in range(len(states)):
        weight = np.float32(0)
        for j in range(CANDIDATES):
            weight += forward[c, j]
        mass += weight
        for d in range(0, len(ahead) if weight else 0, LANES):
            store(ahead, (d,), load(ahead, (d,)) + weight * load(transitions, (states[c], d)))
    for d in range(0, len(ahead), LANES):
        store(ahead, (d,), log(load(ahead, (d,)) / mass))
    for d in range(len(expected)):
        expected[d] = ahead[d]


_PAIRS, FRAMES = types.Tuple((LIST, LIST, ROW)), float32[:, :, :, ::1]


def empty_frames(lag_hops: int) -> Floats:
    """The search's ring. Frames are numbered from the start."""
    return aligned_zeros((lag_hops + 2, len(_TABLES), CANDIDATES, CANDIDATES))


@njit(void(FRAMES, types.intp, TABLE, TABLE, LISTS, LISTS, TABLE, TABLE, float32), **FAST)
def step(
    frames: Floats, number: int, transitions_a: Floats, transitions_b: Floats, last_states: Indices, states: Indices,
    log_likelihoods: Floats, expected: Floats, negligible: float,
) -> None:  # fmt: skip
    """Fills that frame's tables and renews `expected`. With no `last_states`, `expected` holds the priors."""
    frame, last_forward = frames[number % len(frames)], frames[(number - 1) % len(frames), _FORWARD]
    moves_a, moves_b, count = frame[_MOVES_A], frame[_MOVES_B], states.shape[1]
    for i in range(last_states.shape[1]):
        from_a, from_b = np.uintp(last_states[0, i]), np.uintp(last_states[1, i])
        for j in range(count):
            moves_a[i, j] = transitions_a[from_a, np.uintp(states[0, j])]
            moves_b[i, j] = frame[_MOVES_B_BACK, j, i] = transitions_b[from_b, np.uintp(states[1, j])]
    forward, likelihoods = scratch(_SQUARE, np.float32), scratch(_SQUARE, np.float32)
    _best_products(last_forward, moves_b, likelihoods)
    _best_products(moves_a.T, likelihoods, forward)
    if not last_states.size:
        for i in range(count):
            for j in range(count):
                forward[i, j] = np.exp(expected[0, states[0, i]] + expected[1, states[1, j]])
    _fill_likelihoods(log_likelihoods, likelihoods)
    _weigh(forward, likelihoods)
    least = _threshold(forward, SURVIVORS, negligible)
    for k in range(0, forward.size, LANES):
        survives = at_least(load(forward, (0, k)), least)
        store(frame, (_FORWARD, 0, k), load(forward, (0, k)) * survives)
        store(frame, (_LIKELIHOODS, 0, k), load(likelihoods, (0, k)) * survives)
    _expect(transitions_a, states[0], frame[_FORWARD], expected[0])
    _expect(transitions_b, states[1], frame[_FORWARD].T, expected[1])


@njit(types.intp(FRAMES, types.intp, types.intp, float32, _PAIRS), **FAST)
def max_marginals(frames: Floats, newest: int, wanted: int, negligible: float, pairs: tuple[np.ndarray, ...]) -> int:
    """Fills the start of each part of `pairs`, and returns how many there are."""
    weights, half = scratch(_SQUARE, np.float32), scratch(_SQUARE, np.float32)
    weights[:] = 1
    for number in range(newest, wanted, -1):
        frame = frames[number % len(frames)]
        _weigh(weights, frame[_LIKELIHOODS])
        _best_products(frame[_MOVES_A], weights, half)
        _best_products(half, frame[_MOVES_B_BACK], weights)
    _weigh(weights, frames[wanted % len(frames), _FORWARD])
    return _list(weights, negligible, pairs)


@njit(types.intp(TABLE, int32, _PAIRS), **FAST)
def heaviest_pairs(log_posteriors: Floats, survivors: int, pairs: tuple[np.ndarray, ...]) -> int:
    """The same, with no search."""
    weights = scratch(_SQUARE, np.float32)
    _fill_likelihoods(log_posteriors, weights)
    return _list(weights, _threshold(weights, survivors, NEGLIGIBLE), pairs)


def _listed(kernel: Callable[..., int], *arguments: object) -> Pairs:
    pairs: tuple[np.ndarray, ...] = tuple(np.empty(PAIRS_ROOM, kind) for kind in (np.int32, np.int32, np.float32))
    count = kernel(*arguments, pairs)
    return Pairs(*(part[:count] for part in pairs))


def best_pairs(log_posteriors: Floats, survivors: int = SURVIVORS) -> Pairs:
    """Those of a (C, C) table with the most weight."""
    assert len(log_posteriors) <= CANDIDATES
    return _listed(heaviest_pairs, log_posteriors, survivors)


def best_of_each(scores: Floats, count: int) -> Indices:
    """(2, count): the rows and the columns of a square table that hold the best scores, in order of number."""
    return np.sort(np.argsort(-np.stack([scores.max(axis=1), scores.max(axis=0)]))[:, :count]).astype(np.int32)


class Viterbi:
    """Acoustic dynamics (§3.1), from (2, D) priors and each chain's (D, padded D) transitions."""

    candidates, fewest_candidates = CANDIDATES, CANDIDATES // 2

    def __init__(
        self, priors: Floats, transitions: tuple[Floats, Floats], lag_hops: int, negligible: float = NEGLIGIBLE
    ) -> None:
        self._expected, self._transitions = np.log(priors), transitions
        self._lag_hops, self._negligible = lag_hops, negligible
        self._frames = empty_frames(lag_hops)
        self._newest, self._states = -1, np.zeros((2, 0), np.int32)

    def expected(self) -> Floats:
        return self._expected

    def advance(self, states: Indices, log_likelihoods: Floats) -> Pairs:
        self._newest += 1
        step(
            self._frames, self._newest, *self._transitions, self._states, states, log_likelihoods, self._expected,
            self._negligible,
        )  # fmt: skip
        self._states = states
        return self.decide(max(self._newest - self._lag_hops, 0))

    def decide(self, number: int) -> Pairs:
        """Max-marginals of a frame that is still within the lag, given every frame so far."""
        return _listed(max_marginals, self._frames, self._newest, number, self._negligible)


class Memoryless:
    """No dynamics (§3.4): each frame is weighed by the states' priors alone."""

    candidates, fewest_candidates = CANDIDATES, CANDIDATES // 2

    def __init__(self, priors: Floats, lag_hops: int) -> None:
        self._expected = np.log(priors)
        self._decided: deque[Pairs] = deque(maxlen=lag_hops + 1)

    def expected(self) -> Floats:
        return self._expected

    def advance(self, states: Indices, log_likelihoods: Floats) -> Pairs:
        priors_a, priors_b = np.take_along_axis(self._expected, states, axis=1)
        self._decided.append(best_pairs(log_likelihoods + priors_a[:, None] + priors_b))
        return self._decided[0]
